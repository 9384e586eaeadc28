"""A part under test, and what the checks share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from reid_bench.config.build import build_part
from reid_bench.config.sections import Config
from reid_bench.contracts import ByName, Context, Embedding, Model, Targets
from reid_bench.engine.build import TRIAL_IMAGES, build_model, measured_context, trial_embedding
from reid_bench.engine.inference import copied

PEOPLE, ATTRIBUTES = 6, 3
EVEN = ([0, 0, 1, 1, 2, 2, 0, 0, 1, 1, 2, 2], [0] * 6 + [1] * 6)  # identity, modality
UNEVEN = ([3, 0, 5, 0, 3, 0, 1, 3, 1], [1, 0, 0, 1, 0, 0, 1, 1, 1])  # 5 has one image, 1 only infrared


class Breach(Exception):
    """The part does not keep its contract."""


class Slow(Exception):
    """The part keeps its contract, but a step that has it cannot be replayed."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Breach(otherwise)


@dataclass(frozen=True)
class Subject:
    config: Config
    place: str
    bare: bool = False  # a loss then gets only vectors, and no network is built
    _models: dict[int, Model] = field(default_factory=dict)  # by seed

    def model(self, seed: int = 0) -> Model:
        """Returns a fresh model. A whole model of the user's may leave the host's parts unused."""
        if seed not in self._models:
            context = Context(self.config.image_size, PEOPLE, ATTRIBUTES, pretrained=False)
            self._models[seed] = build_model(self.config, context, seed, strict=False)
        return copied(self._models[seed])

    @cached_property
    def trial(self) -> tuple[Embedding, Context]:
        """What the host's model gives a loss, and what a loss's constructor is told of it."""
        if self.bare:
            vectors, logits = (torch.zeros(TRIAL_IMAGES, n, requires_grad=True) for n in (24, ATTRIBUTES))
            embedding = Embedding(vectors, vectors, (16, 8), ByName(attribute_logits=logits))
            return embedding, measured_context(Context(self.config.image_size, PEOPLE, ATTRIBUTES), embedding)
        model = self.model()
        embedding = trial_embedding(model)
        return embedding, measured_context(model.context, embedding)

    def part(self, context: Context, seed: int = 0) -> Any:
        return build_part(self.config, self.place, context, seed)


Check = Callable[[Subject], None]


def targets(identity: list[int], modality: list[int]) -> Targets:
    people = torch.tensor(identity)
    return Targets(people, torch.tensor(modality), (people[:, None] >> torch.arange(ATTRIBUTES) & 1).float())


def noise(*shape: int, seed: int = 0) -> Tensor:
    return torch.rand(shape, generator=torch.Generator().manual_seed(seed))


def alike(a: Tensor, b: Tensor) -> bool:
    return a.shape == b.shape and torch.allclose(a, b, rtol=1e-3, atol=1e-4)


def require_gradients(module: nn.Module) -> None:
    for name, weight in module.named_parameters():
        if weight.requires_grad:
            require(weight.grad is not None, f"{name} gets no gradient. Use it, or remove it.")
            require(
                weight.grad is not None and weight.grad.isfinite().all(),
                f"the gradient of {name} is not finite.",
            )


UNSAVED = "a copy that loads its state_dict gives another result. Keep state in parameters and buffers."
