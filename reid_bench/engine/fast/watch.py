"""Watches one plain step for all that a recording of its kernels would miss."""

import cProfile
import inspect
import pickle
import random
import re
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from types import FrameType
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves

from reid_bench.contracts import Inputs, Progress, Targets
from reid_bench.engine.fast.python_state import PythonState, places
from reid_bench.engine.objective import Terms

Step = Callable[[Inputs, Targets], Terms]  # leaves the gradients on the weights
Note = Callable[..., None]  # a reason, and the frame that is to blame if it is not the caller's

_TO_HOST = {"tolist", "numpy", "cpu", "__array__"}
_FROM_HOST = {"tensor", "new_tensor", "as_tensor", "asarray"}
# These look for zeros or check their result on the host, where no dispatch mode sees it.
_WAITS = re.compile(r"(cum)?prod|p?inverse|(linalg_)?(p?inv|svd(vals)?|eig(vals)?h?|solve|lstsq|cholesky)")
_KEEPS_STATE = "keeps state in Python (keep it in a buffer, and change that in place)"


@dataclass(frozen=True)
class Obstacle:
    place: str
    reason: str
    stateful: bool = False  # the step cannot even be repeated for a comparison

    def __str__(self) -> str:
        return f"{self.place} {self.reason}"


@dataclass(frozen=True)
class Watched:
    terms: Terms
    obstacles: list[Obstacle]
    reads_epoch: bool  # a recording then holds for one epoch


def watch(step: Step, objective: nn.Module, inputs: Inputs, targets: Targets) -> Watched:
    """Takes the step. Without obstacles, it launches the same kernels for any batch of these shapes."""
    parts = {id(part): place for part, place in places(objective).items()}
    found: list[Obstacle] = []
    epochs: list[bool] = []

    def note(reason: str, frame: FrameType | None = None) -> None:
        found.append(Obstacle(_running_part(frame or inspect.currentframe(), parts), reason))

    class WatchedProgress(Progress):
        @property
        def epoch(self) -> int:
            epochs.append(True)
            return targets.progress.epoch

        def __getattribute__(self, name: str) -> Any:
            if name == "step":
                note("reads the step or the fraction of `progress` (its `epoch` can be replayed)")
            return super().__getattribute__(name)

    state, progress = PythonState(objective), WatchedProgress(**vars(targets.progress))
    with _outside_values(note), _DataDependence(note), _HostValues(note):
        terms = step(inputs, replace(targets, progress=progress))
    changing = filter(None, [state.changed(), *state.opaque])
    found[:0] = [Obstacle(place, _KEEPS_STATE, stateful=True) for place in changing]
    return Watched(terms, list(dict.fromkeys(found)), bool(epochs))


def _running_part(frame: FrameType | None, parts: dict[int, str]) -> str:
    while frame:
        if place := parts.get(id(frame.f_locals.get("self"))):
            return place
        frame = frame.f_back
    return "a backward pass"


def _imports(frame: FrameType | None) -> int:
    """Returns how deep in the import system a frame is."""
    return sum(x.f_code.co_filename.startswith("<frozen importlib") for x, _ in traceback.walk_stack(frame))


class _HostValues(TorchFunctionMode):
    """Finds the copies between host and device. On a CPU they cost nothing and run no kernel."""

    def __init__(self, note: Note) -> None:
        super().__init__()
        self.note = note

    def __torch_function__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        if name == "one_hot" and kwargs.get("num_classes", args[1] if len(args) > 1 else -1) > 0:
            with _disable_current_modes():  # only a CPU reads the values, to check them
                return func(*args, **kwargs)
        result = func(*args, **kwargs)
        given = [x for x in tree_leaves((args, kwargs)) if isinstance(x, Tensor)]
        if name in _TO_HOST or _WAITS.fullmatch(name):
            self.note(f"reads a tensor on the host, in `{name}`")
        elif name in _FROM_HOST and len(given) < 1 + (name == "new_tensor"):
            self.note(f"copies Python values to the device, in `{name}` (make a buffer of them)")
        elif isinstance(result, Tensor) and not given and kwargs.get("device") is None:
            self.note(f"makes a tensor on the host, in `{name}` (pass `device=`)")
        return result


class _DataDependence(TorchDispatchMode):
    """Finds the operations that wait for the device, in both passes."""

    def __init__(self, note: Note) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.note = note

    def __torch_dispatch__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        name, kwargs = func.overloadpacket.__name__, kwargs or {}
        if name == "index" or name.startswith("index_put"):
            fills = name != "index" and args[2].numel() == 1
            if not fills and any(x is not None and x.dtype == torch.bool for x in args[1]):
                self.note("indexes by a mask, so its shapes change (use `where`, or multiply by the mask)")
        elif torch.Tag.dynamic_output_shape in func.tags and kwargs.get("output_size") is None:
            self.note(f"makes a tensor whose shape depends on the values, in `{name}`")
        elif torch.Tag.data_dependent_output in func.tags:
            self.note("reads a tensor on the host, as `item`, `int` and `if` do")
        elif name == "lift_fresh" and args[0].ndim:
            self.note("copies a Python list or an array to the device (make a buffer of it)")
        return func(*args, **kwargs)


@contextmanager
def _outside_values(note: Note) -> Iterator[None]:
    """Notes the part that draws from Python's or NumPy's generator, or asks the clock or the system."""

    def generators() -> object:
        return random.getstate(), pickle.dumps(np.random.get_state())  # noqa: NPY002

    last, outer, imports = generators(), sys.getprofile(), _imports(inspect.currentframe())

    def profile(frame: FrameType, event: str, function: Any) -> None:
        nonlocal last
        if event == "c_call" and (function.__module__ == "time" or function.__name__ == "urandom"):
            own = frame.f_globals.get("__name__", "").startswith(("torch.", "logging"))
            if not own and _imports(frame) == imports:  # torch imports some modules on first use
                note("reads the clock or the system's random numbers")
        elif event in ("call", "return") and frame.f_code.co_name == "forward" and generators() != last:
            last = generators()
            drawing = frame.f_back if event == "call" else frame
            note("draws random numbers on the host (use torch's, on the device)", drawing)

    sys.setprofile(profile)
    try:
        yield
    finally:
        outer.enable() if isinstance(outer, cProfile.Profile) else sys.setprofile(outer)
