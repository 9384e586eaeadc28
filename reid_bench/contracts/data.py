"""What a dataset gives: samples and protocols as plain data. Imports no torch."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]
Pixels = NDArray[np.uint8]
Features = NDArray[np.float32]


class Modality(IntEnum):
    VISIBLE = 0
    INFRARED = 1


@dataclass(frozen=True, slots=True)
class Sample:
    """One image, without its pixels. `path` and `mask` are relative to the root, with forward slashes."""

    path: str
    identity: str
    camera: str
    modality: Modality
    attributes: tuple[int, ...] | None = None  # 0 or 1 for each of the split's attribute names
    mask: str | None = None


@dataclass(frozen=True)
class Draw:
    """The queries and the gallery of one of a protocol's trials, as positions in the test samples."""

    queries: Indices
    gallery: Indices


@dataclass(frozen=True)
class Protocol:
    """How a test set is scored. Scores are averaged over the draws."""

    name: str
    draws: tuple[Draw, ...]
    cmc: Literal["images", "identities"] = "images"
    excluded_cameras: frozenset[tuple[str, str]] = frozenset()  # (query camera, gallery camera)
    exclude_same_person_and_camera: bool = False


@dataclass(frozen=True)
class Split:
    """The people that one model trains on, and those it is scored on."""

    root: Path
    train: tuple[Sample, ...]
    test: tuple[Sample, ...]
    protocols: tuple[Protocol, ...]
    attribute_names: tuple[str, ...] = ()
    note: str = ""  # printed with every score, such as that the data is generated
    attributes_hint: str = ""  # how to get attributes, told to a row that is skipped for lack of them


@dataclass(frozen=True)
class DataSpec:
    """A user's choice of data: all that is needed to load the same splits again."""

    name: str = "synthetic"
    root: Path | None = None
    split: Literal["test", "val"] = "test"
    attributes: Path | None = None  # an attribute table, or a folder in the dataset's own format
    masks: Path | None = None  # a folder that mirrors the image folders
    note: str = ""  # added to the dataset's own note
    options: Mapping[str, Any] = field(default_factory=dict)  # for the dataset's constructor


@dataclass(frozen=True)
class DatasetContext:
    """What a dataset's constructor is told."""

    root: Path | None
    cache: Path  # a writable folder outside the dataset
    attributes: Path | None = None


@dataclass(frozen=True)
class Download:
    """A public file that goes with a dataset. Only `reid-bench download` fetches it."""

    holds: str  # in a few words, such as "the official galleries"
    url: str
    sha256: str


class Dataset(ABC):
    """Lists samples and protocols. It decodes no image and computes no metric."""

    trials: ClassVar[tuple[int, ...]] = (1,)  # each needs its own training
    default_scale: ClassVar[str] = "small"
    numbered_people: ClassVar[bool] = False  # if so, an attribute table may write person 0007 as 7
    other_names: ClassVar[tuple[str, ...]] = ()  # by which a features file may mean this dataset
    # ("train" or "test", "people" or "visible" or "infrared") to the authors' count. With these, the split is
    # taken as fixed: other counts are noted with every score, and a copied picture is not refused.
    published: ClassVar[Mapping[tuple[str, str], int]] = {}
    downloads: ClassVar[tuple[Download, ...]] = ()  # `data.downloads.downloaded` finds one in the cache

    @abstractmethod
    def split(self, trial: int) -> Split: ...


def all_against_all(prefix: str, test: Sequence[Sample]) -> tuple[Protocol, Protocol]:
    """`<prefix>/ir-to-vis` and `<prefix>/vis-to-ir`: every image of one modality against the other's."""
    modality = np.array([sample.modality for sample in test])
    visible, infrared = (np.flatnonzero(modality == side) for side in Modality)
    return (
        Protocol(f"{prefix}/ir-to-vis", (Draw(infrared, visible),)),
        Protocol(f"{prefix}/vis-to-ir", (Draw(visible, infrared),)),
    )
