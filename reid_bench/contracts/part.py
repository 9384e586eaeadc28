"""What all parts of a method share. Imports no torch."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

from reid_bench.contracts.data import Pixels

if TYPE_CHECKING:
    from reid_bench.contracts.network import Backbone


class Part:
    """A part declares what it needs and provides, so that a bad combination is refused before training.

    The dataset provides `images`, `masks`, `attribute-labels` (of the training people) and
    `true-attributes` (of the very image being embedded). Any other word is a matter between parts.
    """

    needs: ClassVar[frozenset[str]] = frozenset()
    provides: ClassVar[frozenset[str]] = frozenset()


def _no_backbone(stages: int) -> "Backbone":
    raise RuntimeError("only parts that are built after the backbone can ask for a copy of it")


@dataclass(frozen=True)
class Context:
    """What a constructor is told. Widths are measured on a probe, so no config states one."""

    image_size: tuple[int, int]  # height, width
    identities: int = 0  # training people
    attributes: int = 0  # yes/no attributes per person
    device: str = "cpu"
    pretrained: bool = True  # False when stored weights will replace whatever the part starts with
    stem_width: int = 0  # channels after the backbone's first stage
    width: int = 0  # channels of a head's input; for later parts, the length of the vector
    parts: tuple[int, ...] = ()  # the lengths that the vector is made of
    extras: Mapping[str, int] = field(default_factory=dict)  # name to width, in `Embedding.extras`
    backbone: Callable[[int], "Backbone"] = _no_backbone  # a new backbone with only its first n stages


class ContourDetector(Part, ABC):
    """Image to contour map. The engine calls it once per image and caches the result."""

    provides = frozenset({"contours"})
    recipe: ClassVar[str] = ""  # how to redo `detect` from the options, for those who take a model away
    threadsafe: ClassVar[bool] = False  # whether `detect` may run in several threads at once

    @abstractmethod
    def detect(self, image: Pixels, mask: Pixels | None) -> Pixels:
        """RGB [h,w,3] at its own size, and its mask if the part needs `masks`, to [H,W] at `image_size`."""
