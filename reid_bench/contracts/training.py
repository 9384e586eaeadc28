"""The parts that exist only in training: samplers, augmentations, losses, schedules and hooks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from reid_bench.contracts.data import Features, Indices, Modality
from reid_bench.contracts.network import Model
from reid_bench.contracts.part import Part
from reid_bench.contracts.tensors import Embedding, Progress, Targets, to_device

Side = Literal["visible", "infrared", "both"]
Embed = Callable[[Indices], Features]


@dataclass(frozen=True)
class Pool:
    """The training images that a sampler draws from. Everyone in it was seen in both modalities."""

    images: tuple[tuple[Indices, Indices], ...]  # [person][modality]: positions in the training samples
    people_per_batch: int
    images_per_person: int  # in each modality
    progress: Progress = field(default_factory=Progress)  # at the first batch that is being planned

    @property
    def people(self) -> int:
        return len(self.images)

    def batch(self, people: Iterable[int], rng: np.random.Generator) -> Indices:
        """Draws each person's images in each modality. One repeats only if there are too few."""
        groups = [self.images[person][modality] for person in people for modality in Modality]
        return np.concatenate([np.resize(rng.permutation(group), self.images_per_person) for group in groups])


class Sampler(Part, ABC):
    """Plans batches. The engine asks again whenever they run out, so keep no state between calls."""

    @abstractmethod
    def plan(self, pool: Pool, rng: np.random.Generator, embed: Embed) -> list[Indices]:
        """Returns batches. `embed` gives the current model's unit features of training images, as at test."""

    def epoch_steps(self, pool: Pool) -> int | None:
        """Returns the steps in an epoch. By default, an epoch holds the larger modality once."""
        return None


@dataclass(frozen=True)
class Batch:
    """Images on their way to the model. Draw random numbers through its methods: one per image."""

    images: Tensor  # [B,3,H,W] RGB in 0..1, on the device
    maps: Mapping[str, Tensor]  # [B,1,H,W] each, aligned with the images: contours
    modality: Tensor  # [B] on the CPU
    index: Tensor  # [B] on the CPU: positions in the training samples
    generator: torch.Generator

    def on_device(self, values: Tensor) -> Tensor:
        return to_device(values, self.images.device)

    def uniform(self, low: float = 0.0, high: float = 1.0) -> Tensor:
        """[B,1,1,1] on the device."""
        values = torch.rand(len(self.images), 1, 1, 1, generator=self.generator)
        return self.on_device(low + (high - low) * values)

    def on_side(self, side: Side) -> Tensor:
        """[B] on the CPU: whether each image is of that modality."""
        return self.modality >= 0 if side == "both" else self.modality == Modality[side.upper()]

    def chosen(self, probability: float, side: Side = "both") -> Tensor:
        """[B,1,1,1] on the device: true with this probability for images of that modality."""
        return (self.uniform() < probability) & self.on_device(self.on_side(side)).view(-1, 1, 1, 1)

    def painted(self, images: Tensor, where: Tensor) -> Batch:
        """Takes new colours where `where` holds. The maps stay as they are."""
        return replace(self, images=torch.where(where, images, self.images))

    def moved(self, move: Callable[[Tensor], Tensor]) -> Batch:
        """Applies one geometric change to the images and their maps."""
        return replace(self, images=move(self.images), maps={key: move(x) for key, x in self.maps.items()})

    def select(self, rows: Tensor) -> Batch:
        """Reorders, drops or repeats images; their labels follow. `rows` is on the CPU."""
        there = self.on_device(rows)
        return replace(self.moved(lambda x: x[there]), modality=self.modality[rows], index=self.index[rows])


class Augmentation(Part, ABC):
    @abstractmethod
    def __call__(self, batch: Batch) -> Batch: ...


class Loss(Part, nn.Module, ABC):
    """Owns its classifiers and keeps running state in buffers. The engine applies `weight`. Runs in fp32."""

    @abstractmethod
    def forward(self, embedding: Embedding, targets: Targets) -> dict[str, Tensor]:
        """Returns named scalar terms, which are added up."""


class Schedule(Part, ABC):
    """The learning rate over a training. The engine applies the linear `warmup` on top of it."""

    @abstractmethod
    def __call__(self, progress: Progress) -> float:
        """Returns this step's factor for every group's rate. Keep no state between calls."""


@dataclass(frozen=True)
class Training:
    """What a hook sees: no image and no label."""

    model: Model
    losses: Mapping[str, nn.Module]  # by their names in the config
    optimizer: torch.optim.Optimizer
    progress: Progress
    weights: Callable[[Iterable[str]], dict[str, nn.Parameter]]  # those that match any of the patterns


class Hook(Part, nn.Module):
    """Acts during training. Its buffers and modules are checkpointed, and never optimised."""

    def setup(self, training: Training) -> None:
        """Makes the hook's state. It is called again on resuming, and the saved state then replaces that."""

    def before_epoch(self, training: Training) -> None: ...

    def before_step(self, training: Training) -> None: ...

    def after_backward(self, training: Training) -> None:
        """Called with the true gradients, before they are clipped."""

    def after_step(self, training: Training) -> None: ...

    def after_epoch(self, training: Training) -> None: ...

    def before_test(self, model: Model) -> None:
        """May change the weights of the copy of the model that is scored and saved."""
