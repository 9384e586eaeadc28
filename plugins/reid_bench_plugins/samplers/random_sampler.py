import numpy as np

from reid_bench.contracts import Embed, Indices, Pool, Sampler
from reid_bench.registry import SAMPLERS


@SAMPLERS.register_module()
class RandomSampler(Sampler):
    """Draws the people of each batch anew."""

    def plan(self, pool: Pool, rng: np.random.Generator, embed: Embed) -> list[Indices]:
        groups = [rng.choice(pool.people, pool.people_per_batch, replace=False) for _ in range(pool.people)]
        return [pool.batch(people, rng) for people in groups]
