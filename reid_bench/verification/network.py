"""Checks of the parts of a model, made on the whole model."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from reid_bench.contracts import STAGE_NAMES, Embedding, Inputs, Model, Targets
from reid_bench.engine.inference import prepared
from reid_bench.engine.names import module_names
from reid_bench.engine.outputs import checked, descriptor, forward_for_losses
from reid_bench.verification.replay import require_replay
from reid_bench.verification.subject import (
    ATTRIBUTES,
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


def _inputs(subject: Subject, modality: list[int], rows: list[int] | None = None) -> Inputs:
    count, size = len(modality), subject.config.image_size
    rows = list(range(count)) if rows is None else rows
    extras = {
        "contours": noise(count, 1, *size, seed=1).round(),
        "attributes": noise(count, ATTRIBUTES).round(),
    }
    sides = [modality[row] for row in rows]
    return Inputs(
        noise(count, 3, *size)[rows].contiguous(memory_format=torch.channels_last),
        torch.tensor(sides),
        {name: x[rows] for name, x in extras.items()},
        sides.count(0) if sides == sorted(sides) else None,
    )


def _backward(model: Model, inputs: Inputs, dtype: torch.dtype | None = None) -> Embedding:
    """Sends a gradient back from every tensor that a loss could read, but for the stages' own maps."""
    model.train().zero_grad()
    with torch.autocast("cpu", dtype, enabled=dtype is not None):
        embedding = forward_for_losses(model, inputs)
    tensors = [embedding[name] for name in embedding.names() if name not in STAGE_NAMES]
    if terms := [(x * noise(*x.shape)).mean() for x in tensors if x.requires_grad]:
        torch.stack(terms).sum().backward()
    return embedding


def _features(model: Model, inputs: Inputs) -> Tensor:
    with torch.no_grad():
        return descriptor(checked(model.eval()(inputs), inputs), {})


def _require_finite(embedding: Embedding, case: str) -> None:
    for name in embedding.names():
        require(embedding[name].isfinite().all(), f"`{name}` is not finite{case}")


def shapes(subject: Subject) -> None:
    model, context = subject.model(), subject.trial[1]
    embedding = _backward(model, _inputs(subject, EVEN[1]))
    expected = [len(EVEN[1]) * context.views, context.width]
    found = list(embedding.normed.shape)
    require(found == expected, f"`normed` has shape {found}, not {expected}.")
    _require_finite(embedding, ".")


def gradients(subject: Subject) -> None:
    model = subject.model()
    _backward(model, _inputs(subject, EVEN[1]))
    part = model if subject.place == "model" else dict(module_names(model)).get(subject.place)
    require(part is not None, f"the model {subject.config.model.type} does not build it.")
    assert part is not None
    require_gradients(part)


def mixed_precision(subject: Subject) -> None:
    embedding = _backward(subject.model(), _inputs(subject, [0, 0, 1, 1]), torch.bfloat16)
    _require_finite(embedding, " under bf16. Compute it in fp32.")


def shuffled_and_uneven_batches(subject: Subject) -> None:
    model, modality = subject.model(), UNEVEN[1]
    _require_finite(_backward(model, _inputs(subject, modality)), " on an uneven batch.")
    together = _features(model, _inputs(subject, modality))
    for rows in ([0], [1], [1, 2, 0, 3]):
        apart = _features(model, _inputs(subject, modality, rows))
        require(alike(apart, together[rows]), "in eval mode, an image's feature depends on its batch.")


def saved_state(subject: Subject) -> None:
    model, copy = subject.model(), subject.model(seed=1)
    inputs = _inputs(subject, EVEN[1])
    _backward(model, inputs)
    frozen = prepared(model)
    copy.load_state_dict(model.state_dict())
    features = _features(model, inputs)
    require(alike(features, _features(copy, inputs)), UNSAVED)
    fast = normalize(_features(frozen, inputs))
    require(alike(fast, normalize(features)), "prepare_for_inference changes the features.")


def replay(subject: Subject) -> None:
    model, inputs = subject.model().train(), _inputs(subject, [0, 0, 1, 1])

    def step(_: Targets) -> None:
        embedding = forward_for_losses(model, inputs)
        if terms := [x.sum() for name in embedding.names() if (x := embedding[name]).requires_grad]:
            torch.stack(terms).sum().backward()

    require_replay(subject, model, step, targets(*EVEN))


CHECKS: list[Check] = [shapes, gradients, mixed_precision, shuffled_and_uneven_batches, saved_state, replay]
