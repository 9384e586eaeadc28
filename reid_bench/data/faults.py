"""What makes a split unfit to score, and what is merely worth knowing about it."""

from collections import Counter

from reid_bench.contracts import Modality, Split
from reid_bench.data.people import seen_in, some


def leaks(split: Split) -> list[str]:
    """People or images on both sides of the split, and images listed twice."""
    faults = []
    if people := {sample.identity for sample in split.train} & {sample.identity for sample in split.test}:
        faults.append(
            f"person {some(people)}: in both training and test, which would inflate every score. "
            "Keep each person on one side."
        )
    train, test = (Counter(sample.path for sample in side) for side in (split.train, split.test))
    if images := train.keys() & test.keys():
        faults.append(f"image {some(images)}: in both training and test. List each image once.")
    if images := {path for side in (train, test) for path, count in side.items() if count > 1}:
        faults.append(f"image {some(images)}: listed more than once. List each image once.")
    return faults


def unscorable(split: Split) -> list[str]:
    visible, infrared = (seen_in(split.test, modality) for modality in Modality)
    if visible & infrared:
        return []
    return [
        f"no test person is seen in both modalities ({len(visible)} visible, {len(infrared)} infrared), "
        "so nothing can be scored. Add test images of the same people in both."
    ]


def one_modality(split: Split) -> list[str]:
    notes = []
    for side, samples in (("training", split.train), ("test", split.test)):
        for modality in Modality:
            if people := seen_in(samples, modality) - seen_in(samples, Modality(1 - modality)):
                notes.append(f"{side} people seen only in {modality.name.lower()}: {some(people)}.")
    return notes
