"""Checks of a loss, on random vectors and on the other tensors that its host's model gives."""

from typing import Any

import torch
from torch import Tensor

from reid_bench.contracts import Targets
from reid_bench.engine.build import TRIAL_IMAGES
from reid_bench.engine.outputs import with_tensors
from reid_bench.verification.replay import require_replay
from reid_bench.verification.subject import (
    EVEN,
    UNEVEN,
    UNSAVED,
    Check,
    Subject,
    alike,
    noise,
    require,
    require_gradients,
    targets,
)

BatchLabels = tuple[list[int], list[int]]


class _Batch:
    """An embedding with its labels. `order` shuffles its images, and `rounded` makes two of them equal."""

    def __init__(
        self,
        subject: Subject,
        labels: BatchLabels,
        scale: float = 1.0,
        order: list[int] | None = None,
        *,
        rounded: bool = False,
    ) -> None:
        count, trial = len(labels[0]), subject.trial[0]
        rows = list(range(count)) if order is None else order
        self.leaves: list[Tensor] = []

        def stand_in(name: str, example: Tensor) -> Tensor:
            values = example.detach().unflatten(0, (-1, TRIAL_IMAGES))[:, torch.arange(count) % TRIAL_IMAGES]
            if name in ("pooled", "normed"):
                values = (noise(*values.shape, seed=int(name == "normed")) - 0.5) * scale
            elif values.is_floating_point():
                values = values * (1 - 0.1 * noise(*values.shape))  # which keeps a probability one
            if rounded:
                values = values.bfloat16().to(values.dtype)
                values[:, 1] = values[:, 0]
            trains = example.requires_grad or name in ("pooled", "normed")
            self.leaves.append(values[:, rows].flatten(0, 1).requires_grad_(trains))
            return self.leaves[-1]

        self.embedding = with_tensors(trial, stand_in)
        self.targets = targets(*([each[row] for row in rows] for each in labels)).for_views(trial.views)

    def total(self, loss: Any) -> Tensor:
        torch.manual_seed(0)
        terms = loss(self.embedding, self.targets)
        require(isinstance(terms, dict) and terms, "forward must return a dict of named terms.")
        for name, term in terms.items():
            require(isinstance(term, Tensor) and term.ndim == 0, f"the term '{name}' is not a scalar tensor.")
        return torch.stack(list(terms.values())).sum()

    def gradients(self, loss: Any, case: str) -> list[Tensor]:
        total = self.total(loss)
        require(total.isfinite(), f"the loss is {total.item()} {case}.")
        if total.requires_grad:
            total.backward()
        found = [leaf.grad for leaf in self.leaves if leaf.grad is not None]
        require(all(x.isfinite().all() for x in found), f"the gradient is not finite {case}.")
        return found


def _loss(subject: Subject, seed: int = 0) -> Any:
    return subject.part(subject.trial[1], seed)


def shapes(subject: Subject) -> None:
    _Batch(subject, EVEN).gradients(_loss(subject), "on an ordinary batch")


def gradients(subject: Subject) -> None:
    loss = _loss(subject)
    found = _Batch(subject, EVEN).gradients(loss, "on an ordinary batch")
    require(any(x.any() for x in found), "no gradient reaches the embedding. Is a tensor detached?")
    require_gradients(loss)


def mixed_precision(subject: Subject) -> None:
    """A loss runs in fp32, but on features that were rounded: large ones, and some exactly equal."""
    batch = _Batch(subject, EVEN, 50.0, rounded=True)
    batch.gradients(_loss(subject), "on large features of which two are equal")


def shuffled_and_uneven_batches(subject: Subject) -> None:
    _Batch(subject, UNEVEN).gradients(_loss(subject), "when people have unequal numbers of images")
    for labels in (EVEN, UNEVEN):
        shuffled = noise(len(labels[0]), seed=1).argsort().tolist()
        totals = [_Batch(subject, labels, order=x).total(_loss(subject).eval()) for x in (None, shuffled)]
        require(alike(*totals), "the loss changes with the batch's order. Group images by `targets`.")


def saved_state(subject: Subject) -> None:
    loss, copy = _loss(subject), _loss(subject, seed=1)
    for scale in (1.0, 3.0):
        _Batch(subject, EVEN, scale).total(loss)
    copy.load_state_dict(loss.state_dict())
    require(alike(*(_Batch(subject, EVEN).total(each) for each in (loss, copy))), UNSAVED)


def replay(subject: Subject) -> None:
    loss, batch = _loss(subject), _Batch(subject, EVEN)
    list(batch.embedding.exposed.values())  # makes them now, outside the step

    def step(targets: Targets) -> None:
        if (total := torch.stack(list(loss(batch.embedding, targets).values())).sum()).requires_grad:
            total.backward()

    require_replay(subject, loss, step, batch.targets)


CHECKS: list[Check] = [shapes, gradients, mixed_precision, shuffled_and_uneven_batches, saved_state, replay]
