"""Checks of the parts of a model, made on the whole model."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from reid_bench.contracts import Embedding, Inputs
from reid_bench.engine.inference import prepared
from reid_bench.engine.model import Model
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
    model.train().zero_grad()
    with torch.autocast("cpu", dtype, enabled=dtype is not None):
        embedding: Embedding = model(inputs)
    outputs = torch.cat([embedding.pooled, embedding.normed, *embedding.extras.values()], dim=1)
    if outputs.requires_grad:
        (outputs * noise(*outputs.shape)).mean().backward()
    return embedding


def _features(model: Model, inputs: Inputs) -> Tensor:
    with torch.no_grad():
        features: Tensor = model.eval()(inputs).normed
    return features


def shapes(subject: Subject) -> None:
    model, context = subject.model()
    embedding = _backward(model, _inputs(subject, EVEN[1]))
    expected = (len(EVEN[1]), context.width)
    for name, x in (("pooled", embedding.pooled), ("normed", embedding.normed)):
        require(tuple(x.shape) == expected, f"`{name}` has shape {list(x.shape)}, not {list(expected)}.")
        require(x.isfinite().all(), f"`{name}` is not finite.")


def gradients(subject: Subject) -> None:
    model, _ = subject.model()
    _backward(model, _inputs(subject, EVEN[1]))
    part = model.embedders[-1] if "." in subject.place else model.get_submodule(subject.place)
    require_gradients(part)


def mixed_precision(subject: Subject) -> None:
    model, _ = subject.model()
    embedding = _backward(model, _inputs(subject, EVEN[1]), torch.bfloat16)
    require(embedding.normed.isfinite().all(), "features are not finite under bf16. Compute in fp32.")
    require(embedding.normed.dtype == torch.float32, "features are not fp32 under autocast.")


def shuffled_and_uneven_batches(subject: Subject) -> None:
    model, _ = subject.model()
    modality = UNEVEN[1]
    require(
        _backward(model, _inputs(subject, modality)).normed.isfinite().all(), "an uneven batch gives NaN."
    )
    together = _features(model, _inputs(subject, modality))
    for rows in ([0], [1], [1, 2, 0, 3]):
        apart = _features(model, _inputs(subject, modality, rows))
        require(alike(apart, together[rows]), "in eval mode, an image's feature depends on its batch.")


def saved_state(subject: Subject) -> None:
    (model, _), (copy, _) = subject.model(), subject.model(seed=1)
    inputs = _inputs(subject, EVEN[1])
    _backward(model, inputs)
    frozen = prepared(model)
    copy.load_state_dict(model.state_dict())
    features = _features(model, inputs)
    require(alike(features, _features(copy, inputs)), UNSAVED)
    fast = normalize(_features(frozen, inputs))
    require(alike(fast, normalize(features)), "prepare_for_inference changes the features.")


CHECKS: list[Check] = [shapes, gradients, mixed_precision, shuffled_and_uneven_batches, saved_state]
