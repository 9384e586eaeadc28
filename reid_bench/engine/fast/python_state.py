"""Notices a change in the Python values that a step could read. A replayed step would not see it."""

import gc
import logging
import operator
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from reid_bench.registry.sources import holds_libraries

_CONSTANT = (type(None), bool, int, float, str, bytes, CodeType, MemberDescriptorType, logging.Logger)
# What these hold cannot be seen from outside, so they count as changing.
_OPAQUE = (Iterator, random.Random, np.random.Generator, np.random.RandomState, torch.Generator)


def places(objective: nn.Module) -> dict[nn.Module, str]:
    """Returns the config's parts in a module with their places, each before the part that contains it."""
    modules = reversed(list(objective.modules()))
    return {part: place for part in modules if (place := vars(part).get("_config_place"))}


class PythonState:
    """All that the parts can reach: attributes, class attributes, closures and the globals that they name.

    The values in weights and buffers are left out, since a replayed step reads and writes those as usual.
    """

    def __init__(self, objective: nn.Module) -> None:
        parts = places(objective)
        self.opaque: list[str] = []  # the places of parts that hold an iterator or a generator
        self._registered = set(map(id, (*objective.parameters(), *objective.buffers())))
        self._packages = {_package(type(part).__module__) for part in parts}
        self._seen: dict[int, object] = {}  # kept alive, so that no id is used twice
        self._parts: list[tuple[str, list[object], list[object]]] = []  # place, holders, what they held
        self._values: list[tuple[str, Callable[[], object], object]] = []  # place, reader, what it read
        self._globals: list[tuple[str, dict[str, object], str, object]] = []
        for part, place in parts.items():
            holders = self._walk(part, place)
            self._parts.append((place, holders, gc.get_referents(*holders)))

    def changed(self) -> str | None:
        """Returns the place of a part whose state has changed since this object was made."""
        for place, holders, before in self._parts:
            now = gc.get_referents(*holders)
            if len(now) != len(before) or not (
                all(map(operator.is_, now, before, strict=True)) or all(map(_same, now, before, strict=True))
            ):
                return place
        for place, space, name, value in self._globals:
            if not _same(space.get(name), value):
                return place
        return next((place for place, read, value in self._values if read() != value), None)

    def _walk(self, part: nn.Module, place: str) -> list[object]:
        """Returns the objects that hold other objects. Notes the tensors and globals among those."""
        holders: list[object] = []
        queue: list[Any] = [part]
        while queue:
            if isinstance(each := queue.pop(), _CONSTANT) or id(each) in self._seen:
                continue
            self._seen[id(each)] = each
            if isinstance(each, _OPAQUE):
                self.opaque.append(place)
            elif isinstance(each, Tensor | np.ndarray):
                read = partial(_layout if id(each) in self._registered else _contents, each)
                self._values.append((place, read, read()))
                queue += _gradient_hooks(each) if isinstance(each, Tensor) else ()
            elif isinstance(each, ModuleType):
                if self._is_plugin(each.__name__):
                    queue += self._watch_globals(vars(each), list(vars(each)), place)
            elif isinstance(each, FunctionType):
                queue += each.__closure__ or ()
                if self._is_plugin(each.__module__):
                    queue += [vars(each), each.__defaults__, each.__kwdefaults__]
                    queue += self._watch_globals(each.__globals__, list(_names(each.__code__)), place)
            elif not isinstance(each, type) or self._is_plugin(each.__module__):
                getattr(each, "__dict__", None)  # Python may make it only now, which is no change
                holders.append(each)
                queue += gc.get_referents(each)
        return holders

    def _watch_globals(self, space: dict[str, object], names: Sequence[str], place: str) -> list[object]:
        names = [name for name in names if not name.startswith("__")]
        self._globals += [(place, space, name, space.get(name)) for name in names]
        return [space.get(name) for name in names]

    def _is_plugin(self, module: str | None) -> bool:
        """Whether a module is a part's, or a user's helper. The globals of libraries are not followed."""
        if (package := _package(module)) == "reid_bench":
            return False
        file = getattr(sys.modules.get(module or ""), "__file__", None)
        return package in self._packages or bool(file and not _is_library(package))


def _is_library(package: str) -> bool:
    """Also in another environment's folder, as with --system-site-packages or `pip install --user`."""
    loaded = vars(sys.modules[package]) if package in sys.modules else {}
    place = next(iter(loaded.get("__path__") or ()), None) or loaded.get("__file__")
    return bool(place and holds_libraries(Path(place).resolve().parent))


def _same(now: object, before: object) -> bool:
    return now is before or (type(now) is type(before) and isinstance(now, _CONSTANT) and now == before)


def _package(module: str | None) -> str:
    return (module or "").partition(".")[0]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


def _gradient_hooks(tensor: Any) -> list[object]:
    kinds = tensor._backward_hooks, tensor._post_accumulate_grad_hooks
    return [hook for hooks in kinds if hooks for hook in hooks.values()]


def _layout(tensor: Any) -> object:
    return tensor.data_ptr(), tensor.requires_grad, _gradient_hooks(tensor)


def _contents(values: Any) -> object:
    if isinstance(values, np.ndarray):
        return np.asarray(values).tobytes()
    on_host = values.detach().double().numpy().tobytes() if values.is_cpu else None
    return values.data_ptr(), values._version, on_host
