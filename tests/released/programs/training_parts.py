from reid_bench import contracts, registry


@registry.SAMPLERS.register_module()
class Neighbours(contracts.Sampler):
    def plan(self, pool, rng, embed):
        size = pool.people_per_batch
        starts = rng.permutation(pool.people)
        return [pool.batch([(start + n) % pool.people for n in range(size)], rng) for start in starts]


@registry.AUGMENTATIONS.register_module()
class Invert(contracts.Augmentation):
    def __init__(self, *, probability: float = 0.5):
        self.probability = probability

    def __call__(self, batch):  # `painted` changes colours; `moved` moves images with their contours
        return batch.painted(1 - batch.images, batch.chosen(self.probability, "infrared"))
