"""Whether a dataset can serve a config, and what follows from the two together."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from reid_bench.config.build import build_part
from reid_bench.config.sections import Config
from reid_bench.contracts import Context, Pool, Sample, Sampler, Split, Unavailable, UserError
from reid_bench.contracts.scores import Condition, mirrored

_ATTRIBUTES_REMEDY = "Put attributes.csv in the dataset's folder, or pass --attributes."


def training_pool(config: Config, split: Split) -> Pool:
    """People are numbered in sorted order. Those seen in one modality only are left out."""
    images: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for position, sample in enumerate(split.train):
        images[sample.identity][sample.modality].append(position)
    both = [(np.array(v), np.array(i)) for _, (v, i) in sorted(images.items()) if v and i]
    return Pool(tuple(both), config.batch.people, config.batch.images)


def epoch_steps(config: Config, split: Split) -> int:
    """Returns the sampler's length of an epoch, or else the batches that hold the larger modality once."""
    if config.classes()["sampler"].epoch_steps is not Sampler.epoch_steps:
        sampler = build_part(config, "sampler", context_for(config, split, "cpu"))
        if (steps := sampler.epoch_steps(training_pool(config, split))) is not None:
            return max(1, int(steps))
    larger = np.bincount([sample.modality for sample in split.train], minlength=2).max()
    return max(1, int(larger) // (config.batch.people * config.batch.images))


def training_steps(config: Config, split: Split) -> int:
    if not config.losses:
        return 0
    if config.train.steps is not None:
        return config.train.steps
    return config.train.epochs * epoch_steps(config, split)


def context_for(config: Config, split: Split, device: str) -> Context:
    people = training_pool(config, split).people
    pretrained = config.train.start_from is None
    return Context(config.image_size, people, len(split.attribute_names), device, pretrained)


def conditions(config: Config) -> list[Condition]:
    """Those that a run is scored under. The first is its model's own, without re-ranking or mirroring."""
    needs = config.needs()
    unmirrored: list[Condition] = ["plain", "reranked"]
    if "true-attributes" in needs:
        unmirrored = ["oracle-attributes"]
    elif "attributes" in needs:
        unmirrored.append("oracle-attributes")
    return [*unmirrored, *map(mirrored, unmirrored)] if config.test.flip else unmirrored


def feature_condition(config: Config) -> Condition:
    """The condition of the features that `embed` gives, which have the config's flip averaging."""
    first = conditions(config)[0]
    return mirrored(first) if config.test.flip else first


def marks(config: Config) -> list[str]:
    return ["dataset masks"] if "masks" in config.needs() else []


def lacking_attributes(samples: Sequence[Sample], side: str) -> str:
    """Why these images' true attributes cannot be read; empty if they can."""
    people = sorted({sample.identity for sample in samples if sample.attributes is None})
    if not people:
        return ""
    return f"{len(people)} {side} people have no attributes, such as '{people[0]}'. Add them to the table."


def check_requirements(config: Config, split: Split) -> None:
    """Raises `Unavailable` if the row must be skipped on this data, or `UserError` if it is mistaken."""
    needs, trains = config.needs(), training_steps(config, split) > 0
    train = split.train if trains else ()
    if needs.keys() & {"attribute-labels", "true-attributes"}:
        if not split.attribute_names:
            raise Unavailable(f"The dataset has no attributes. {split.attributes_hint or _ATTRIBUTES_REMEDY}")
        test = split.test if "true-attributes" in needs else ()
        if reason := lacking_attributes(train, "training") or lacking_attributes(test, "test"):
            raise Unavailable(reason)
    if "masks" in needs and (bare := [s.path for s in (*split.train, *split.test) if s.mask is None]):
        raise Unavailable(
            f"{len(bare)} images have no mask, such as {bare[0]}. Pass --masks FOLDER, or change contour."
        )
    if trains and config.batch.people > (people := training_pool(config, split).people):
        remedy = (
            f"Use --set batch.people={people} or fewer." if people > 1 else "Training needs at least two."
        )
        raise UserError(
            f"batch.people: {config.batch.people} people per batch, but only {people} training people "
            f"were seen in both modalities. {remedy}"
        )
