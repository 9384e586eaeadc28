"""Reads someone else's checkpoint into a model. It runs no code from the file, and every key must fit."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from reid_bench import torch_files
from reid_bench.contracts import Importer, UserError
from reid_bench.data.people import first_few

_COUNTER = "num_batches_tracked"  # BatchNorm's, since torch 0.4.1. No feature depends on it


def read_checkpoint(path: Path, importer: Importer) -> dict[str, Tensor]:
    try:
        saved = torch_files.load(path)
    except torch_files.HoldsObject as error:
        raise UserError(
            f"{path} holds a Python object ({error.name}), and loading that could run code. "
            "If you trust the file, save its weights alone with the code that made it."
        ) from error
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise UserError(f"cannot read {path}: {error.strerror}. Give the checkpoint's file.") from error
        raise UserError(f"{path} is truncated, damaged or not a PyTorch file. Copy it again.") from error
    state = saved.get(importer.inside, saved) if isinstance(saved, dict) else None
    if isinstance(state, dict) and (inner := [key for key in state if _are_weights(state[key])]):
        if len(inner) > 1:
            names = ", ".join(sorted(map(str, inner)))
            raise UserError(f"{path} holds several sets of weights ({names}). Save the one you want alone.")
        state = state[inner[0]]  # under another name, such as `state_dict`
    if state is None or not _are_weights(state):
        where = f" under '{importer.inside}'" if importer.inside else ""
        raise UserError(f"{path} holds no dictionary of weights{where}. Check --method.")
    # DataParallel and torch.compile each put a prefix on every key.
    return {re.sub(r"^(module\.|_orig_mod\.)+", "", str(key)): value for key, value in state.items()}


def _are_weights(entry: Any) -> bool:
    return isinstance(entry, dict) and bool(entry) and all(isinstance(x, Tensor) for x in entry.values())


def load_into(model: nn.Module, theirs: Mapping[str, Tensor], importer: Importer, path: Path) -> None:
    def refusal(problem: str) -> UserError:
        return UserError(
            f"{path} does not fit {importer.method}: {problem}. Check --method. If the authors' settings "
            "were changed, repeat the change with --set."
        )

    ours = model.state_dict()
    try:
        given = importer.sources(list(ours))
        sources = {key: (x,) if isinstance(x := given[key], str) else x for key in ours}
    except KeyError as error:
        raise refusal(f"its layout has no place for our {error}") from error
    for key, names in sources.items():
        if key.endswith(_COUNTER) and isinstance(names, tuple) and not theirs.keys() >= set(names):
            sources[key] = ours[key]
    wanted = {importer.classifier}.union(*(names for names in sources.values() if isinstance(names, tuple)))
    if missing := wanted - theirs.keys():
        raise refusal(f"it lacks {first_few(missing, 3)}")
    if extra := [key for key in theirs.keys() - wanted if not re.fullmatch(importer.unused, key)]:
        raise refusal(f"it has the unexpected {first_few(extra, 3)}")

    def fitted(name: str, shape: tuple[int, ...]) -> Tensor:
        value = theirs[name]
        if value.shape not in (shape, (*shape, 1, 1)):  # a 1x1 convolution is a linear layer
            raise refusal(f"{name} has the shape {list(value.shape)}, not {list(shape)}")
        if not value.isfinite().all():
            raise UserError(f"{path}: {name} holds values that are not finite. Use an earlier checkpoint.")
        return value.reshape(shape)

    state = {}
    for key, names in sources.items():
        shape = tuple(ours[key].shape)
        if isinstance(names, Tensor):
            state[key] = names
        elif len(names) == 1:
            state[key] = fitted(names[0], shape)
        else:
            state[key] = torch.cat([fitted(name, (shape[0] // len(names), *shape[1:])) for name in names])
    model.load_state_dict(state)
