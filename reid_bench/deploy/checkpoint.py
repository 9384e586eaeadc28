"""Reads someone else's checkpoint into a model. It runs no code from the file, and every key must fit."""

import re
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor, nn

from reid_bench.contracts import Importer, UserError
from reid_bench.data.people import some

_NUMPY = [
    "numpy.ndarray",
    "numpy.dtype",
    *(f"numpy.{core}.multiarray.{name}" for core in ("core", "_core") for name in ("_reconstruct", "scalar")),
]


class _Skipped:
    """Stands in for the NumPy scores that are saved beside the weights, so not even NumPy's code runs."""

    def __init__(self, *arguments: object) -> None: ...

    def __setstate__(self, state: object) -> None: ...


def read_checkpoint(path: Path, importer: Importer) -> dict[str, Tensor]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}. Give the checkpoint's file.") from error
    try:
        with file, torch.serialization.safe_globals([(_Skipped, name) for name in _NUMPY]):
            saved = torch.load(file, map_location="cpu", weights_only=True)
    except Exception as error:  # what torch raises depends on where the bytes stop making sense
        if named := re.search(r"GLOBAL (\S+)", str(error)):
            raise UserError(
                f"{path} holds a Python object ({named[1]}), and loading that could run code. "
                "If you trust the file, save its weights alone with the code that made it."
            ) from error
        raise UserError(f"{path} is truncated, damaged or not a PyTorch file. Copy it again.") from error
    state = saved.get(importer.inside, saved) if isinstance(saved, dict) else None
    if not (isinstance(state, dict) and state and all(isinstance(x, Tensor) for x in state.values())):
        where = f" under '{importer.inside}'" if importer.inside else ""
        raise UserError(f"{path} holds no dictionary of weights{where}. Check --method.")
    return {str(key).removeprefix("module."): value for key, value in state.items()}


def load_into(model: nn.Module, theirs: Mapping[str, Tensor], importer: Importer, path: Path) -> None:
    def refusal(problem: str) -> UserError:
        return UserError(
            f"{path} does not fit {importer.method}: {problem}. Check --method. If the authors' settings "
            "were changed, repeat the change with --set."
        )

    ours = model.state_dict()
    try:
        sources = importer.sources(list(ours))
        sources = {key: (x,) if isinstance(x := sources[key], str) else x for key in ours}
    except KeyError as error:
        raise refusal(f"its layout has no place for our {error}") from error
    wanted = {importer.classifier}.union(*(names for names in sources.values() if isinstance(names, tuple)))
    if missing := wanted - theirs.keys():
        raise refusal(f"it lacks {some(missing, 3)}")
    if extra := [key for key in theirs.keys() - wanted if not re.fullmatch(importer.unused, key)]:
        raise refusal(f"it has the unexpected {some(extra, 3)}")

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
