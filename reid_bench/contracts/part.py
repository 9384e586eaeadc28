"""What all parts of a method share. Imports no torch."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from reid_bench.contracts.data import Pixels
from reid_bench.contracts.errors import ByName

if TYPE_CHECKING:
    from torch import Tensor

    from reid_bench.contracts.backbone import Backbone
    from reid_bench.contracts.tensors import Inputs


class Part:
    """A part declares what it needs and provides, so that a bad combination is refused before training.

    The dataset provides `images`, `masks`, `attribute-labels` (of the training people) and
    `true-attributes` (of the very image being embedded). Any other word is a matter between parts.
    """

    needs: ClassVar[frozenset[str]] = frozenset()
    provides: ClassVar[frozenset[str]] = frozenset()
    _config_place: str | None = None  # such as `blocks.gate`; set when the part is built from a config
    _exposed: dict[str, list[Tensor]] | None = None  # a dict during a training step's forward pass

    def expose(self, name: str, tensor: Tensor) -> None:
        """Hands a tensor with a row per image to the losses, as `<place>.<name>`. Does nothing at test.

        Several calls with one name in a forward pass are joined along the rows, as views are.
        """
        if self._exposed is not None:
            self._exposed.setdefault(name, []).append(tensor)


def _no_backbone(stages: int = 5) -> Backbone:
    raise RuntimeError("only parts that are built after the backbone can ask for a copy of it")


def _not_a_model(place: str, context: Context) -> Any:
    raise RuntimeError("only a model's constructor can build parts")


@dataclass(frozen=True)
class Context:
    """What a constructor is told. Widths are measured on a probe, so no config states one."""

    image_size: tuple[int, int]  # height, width
    identities: int = 0  # training people
    attributes: int = 0  # yes/no attributes per person
    device: str = "cpu"
    pretrained: bool = True  # False when stored weights will replace whatever the part starts with
    stem_width: int = 0  # channels after the backbone's first stage
    width: int = 0  # channels of a block's or a head's input; for later parts, the length of the vector
    map_size: tuple[int, int] = (0, 0)  # height and width of a block's or a head's input
    parts: tuple[int, ...] = ()  # the lengths that the vector is made of
    views: int = 1  # rows per image in training
    shapes: Mapping[str, tuple[int, ...]] = field(default_factory=ByName)  # of named tensors, without rows
    warmup: float = 0.0  # for a schedule: the share of training in which the engine raises the rate
    backbone: Callable[..., Backbone] = _no_backbone  # a new backbone with only its first n stages
    # For a model: each of the config's parts with the keys that are not its options, and a way to build one.
    places: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    build: Callable[[str, Context], Any] = _not_a_model

    def probe(self) -> Inputs:
        """Returns a grey image of each modality with every side input, for measuring widths."""
        from reid_bench.contracts.tensors import Inputs

        return Inputs.probe(self.image_size, self.attributes)


class ContourDetector(Part, ABC):
    """Image to contour map. The engine calls it once per image and caches the result."""

    provides = frozenset({"contours"})
    recipe: ClassVar[str] = ""  # how to redo `detect` from the options, for those who take a model away
    threadsafe: ClassVar[bool] = False  # whether `detect` may run in several threads at once

    @abstractmethod
    def detect(self, image: Pixels, mask: Pixels | None) -> Pixels:
        """RGB [h,w,3] at its own size, and its mask if the part needs `masks`, to [H,W] at `image_size`."""
