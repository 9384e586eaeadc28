"""What flows between the parts of a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

from reid_bench.contracts.errors import MissingTensor


def to_device(values: Tensor, device: torch.device) -> Tensor:
    """Copies from the CPU, without waiting for CUDA. On MPS that would read memory that was already freed."""
    return values.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else values.to(device)


def _repeated(values: Tensor, times: int) -> Tensor:
    return torch.cat([values] * times)


def image_layout(device: torch.device) -> torch.memory_format:
    """Channels-last is faster, but on MPS BatchNorm's gradient was wrong in it (pytorch/pytorch#175189)."""
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


@dataclass(frozen=True)
class Inputs:
    """All that a model sees: never an identity."""

    images: Tensor  # [B,3,H,W] RGB in 0..1
    modality: Tensor  # [B], values of `Modality`
    extras: Mapping[str, Tensor] = field(default_factory=dict)  # contours [B,1,H,W], attributes [B,A]
    # Set when each view is this many visible images and then infrared ones. Routing by modality is then
    # a slice, and the host does not wait for the device.
    visible_first: int | None = None
    views: int = 1

    def with_views(self, views: Sequence[Tensor]) -> Inputs:
        """Returns a larger batch of these versions of `images`, one after another. The rest is repeated."""
        count = len(views)
        extras = {name: _repeated(x, count) for name, x in self.extras.items()}
        modality = _repeated(self.modality, count)
        return Inputs(torch.cat(list(views)), modality, extras, self.visible_first, self.views * count)

    @classmethod
    def probe(cls, image_size: tuple[int, int], attributes: int = 0) -> Inputs:
        """Returns a grey image of each modality with every side input, for measuring widths."""
        extras = {"contours": torch.zeros(2, 1, *image_size), "attributes": torch.zeros(2, attributes)}
        return cls(torch.full((2, 3, *image_size), 0.5), torch.tensor([0, 1]), extras, visible_first=1)


@dataclass(frozen=True)
class Progress:
    """How far training has come."""

    step: int = 0  # counts from 0
    steps: int = 1
    epoch_steps: int = 1

    @property
    def fraction(self) -> float:
        """The share of the steps that lie before this one."""
        return self.step / self.steps

    @property
    def epoch(self) -> int:
        """Counts from 0."""
        return self.step // self.epoch_steps


@dataclass(frozen=True)
class Targets:
    """For losses only. A batch may be in any order, with any number of images per person and modality."""

    identity: Tensor  # [B], 0..identities-1
    modality: Tensor  # [B]
    attributes: Tensor | None = None  # [B,A] of 0 and 1, if a part needs `attribute-labels`
    progress: Progress = Progress()
    views: int = 1

    @property
    def view(self) -> Tensor:
        """[B]: which view each row is."""
        return torch.arange(len(self.identity), device=self.identity.device) // self._images

    @property
    def image(self) -> Tensor:
        """[B]: which image of the batch each row was made from."""
        return torch.arange(len(self.identity), device=self.identity.device) % self._images

    @property
    def _images(self) -> int:
        return len(self.identity) // self.views

    def for_views(self, views: int) -> Targets:
        """Returns the labels of that many views of the batch. Every view has the first one's labels."""
        if views == self.views:
            return self
        labels = {name: x for name, x in vars(self).items() if isinstance(x, Tensor)}
        repeated: dict[str, Any] = {name: _repeated(x[: self._images], views) for name, x in labels.items()}
        return replace(self, views=views, **repeated)

    def same_identity(self) -> Tensor:
        return self.identity[:, None] == self.identity  # [B,B]

    def same_modality(self) -> Tensor:
        return self.modality[:, None] == self.modality  # [B,B]


@dataclass(frozen=True)
class FeatureMap:
    """A CNN's map, or a transformer's patch tokens with its class token in `prefix`."""

    grid: Tensor  # [B,C,H,W]
    prefix: Tensor  # [B,T,C]; T = 0 for a CNN

    @classmethod
    def of(cls, grid: Tensor) -> FeatureMap:
        return cls(grid, grid.new_zeros(grid.shape[0], 0, grid.shape[1]))


@dataclass(frozen=True)
class Embedding:
    """A model's output. With several views of a batch, their rows follow one another, as from `torch.cat`."""

    pooled: Tensor  # [B,D] before the neck
    normed: Tensor  # [B,D] after it
    parts: tuple[int, ...] = ()  # lengths that add up to D; by default, one part
    extras: Mapping[str, Tensor] = field(default_factory=dict)  # each [B,...], such as attribute_logits
    views: int = 1  # rows per image
    descriptor: Tensor | None = None  # [images,n]: what is ranked, in place of `normed`
    exposed: Mapping[str, Tensor] = field(default_factory=dict)  # the engine fills it from `Part.expose`

    def names(self) -> list[str]:
        return ["pooled", "normed", *self.extras, *self.exposed]

    def __contains__(self, name: object) -> bool:
        return name in self.names()

    def __getitem__(self, name: str) -> Tensor:
        """Returns any tensor by its name, such as `pooled`, `layer3` or `blocks.gate.map`."""
        if name not in self:
            raise MissingTensor(name, self.names())
        own = {"pooled": self.pooled, "normed": self.normed, **self.extras}
        return own[name] if name in own else self.exposed[name]
