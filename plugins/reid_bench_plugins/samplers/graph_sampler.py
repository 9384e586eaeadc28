import numpy as np
import torch

from reid_bench.contracts import Embed, Indices, Modality, Pool, Sampler
from reid_bench.registry import SAMPLERS


@SAMPLERS.register_module()
class GraphSampler(Sampler):
    """CGS: one batch per person, with their nearest people over both modalities (GSMEN Eq. 6 to 8)."""

    def plan(self, pool: Pool, rng: np.random.Generator, embed: Embed) -> list[Indices]:
        picks = np.array([rng.choice(images[modality]) for modality in Modality for images in pool.images])
        visible, infrared = torch.from_numpy(embed(picks)).chunk(2)
        neighbours = []
        for anchors in torch.arange(pool.people).split(1024):
            distances = torch.cdist(visible[anchors], visible) + torch.cdist(infrared[anchors], infrared)
            distances[torch.arange(len(anchors)), anchors] = -1  # the anchor comes first
            neighbours += distances.topk(pool.people_per_batch, largest=False).indices.tolist()
        return [pool.batch(neighbours[anchor], rng) for anchor in rng.permutation(pool.people)]
