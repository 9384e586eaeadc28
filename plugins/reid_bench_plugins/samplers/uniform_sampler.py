import numpy as np

from reid_bench.contracts import Embed, Indices, Pool, Sampler
from reid_bench.registry import SAMPLERS


@SAMPLERS.register_module()
class UniformSampler(Sampler):
    """Visits every person equally often: each batch takes those seen least so far."""

    def plan(self, pool: Pool, rng: np.random.Generator, embed: Embed) -> list[Indices]:
        visits = np.zeros(pool.people)
        batches = []
        for _ in range(pool.people):
            people = np.argpartition(visits + rng.random(pool.people), pool.people_per_batch - 1)
            visits[people[: pool.people_per_batch]] += 1
            batches.append(pool.batch(people[: pool.people_per_batch], rng))
        return batches
