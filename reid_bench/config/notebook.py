"""Describes a class that has no file. A notebook keeps only compiled code, which this follows."""

import dis
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from types import CodeType
from typing import Any


class Description:
    """`value` holds the functions, classes and values that a class uses, and `modules` where others live."""

    def __init__(self, kind: type, digest_of: Callable[[type], str], *, format1: bool = False) -> None:
        self.home, self.digest_of, self.format1 = kind.__module__, digest_of, format1
        self.modules: list[str] = []
        self.value = self._described(kind, frozenset())

    def _described(self, value: Any, seen: frozenset[int]) -> Any:
        if isinstance(value, str | bytes | int | float | Path | None):
            return repr(value)
        if id(value) in seen:
            return None
        within = seen | {id(value)}

        def each(values: Any) -> list[Any]:
            return [self._described(item, within) for item in values]

        if isinstance(value, tuple | list | dict):
            return each(value.items() if isinstance(value, dict) else value)
        if isinstance(value, set | frozenset):
            return sorted(map(str, each(value)))
        if isinstance(value, property) or hasattr(value, "__wrapped__"):
            return each([value.fget if isinstance(value, property) else value.__wrapped__])
        if inspect.iscode(value):
            return self._code(value, each)
        if inspect.isfunction(value) and value.__module__ == self.home:
            closure = [cell.cell_contents for cell in value.__closure__ or ()]
            return each([value.__code__, value.__defaults__, value.__kwdefaults__, *closure])
        if inspect.isclass(value) and value.__module__ == self.home:
            members = [x for name, x in vars(value).items() if callable(x) or not name.startswith("__")]
            return each([*value.__bases__, *members])
        module = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
        if isinstance(module, str) and module != self.home:
            self.modules.append(module)
        if inspect.isclass(value) and value.__module__.startswith("reid_bench_"):
            return self.digest_of(value)
        if module == self.home and hasattr(value, "__dict__") and not self.format1:  # such as its settings
            return each([type(value), vars(value)])
        return each([value.tolist()]) if hasattr(value, "tolist") else getattr(value, "__qualname__", None)

    def _code(self, code: CodeType, each: Callable[[Any], list[Any]]) -> list[Any]:
        steps = [step for step in dis.get_instructions(code) if step.opname not in ("NOP", "EXTENDED_ARG")]
        names = [step.argval for step in steps if step.opname == "LOAD_GLOBAL"]
        used = [vars(sys.modules[self.home]).get(name) for name in names]
        for module in (step.argval for step in steps if step.opname == "IMPORT_NAME"):
            self.modules += [module, *(f"{module}.{name}" for name in code.co_names)]
        for package in filter(inspect.ismodule, used):
            self.modules += [f"{package.__name__}.{name}" for name in code.co_names]
        if "import_module" in code.co_names:
            self.modules += [name for name in code.co_consts if isinstance(name, str)]
        if self.format1:
            return [code.co_code.hex(), code.co_names, *each([*code.co_consts, *used])]
        # By value and by order: a docstring moves the constants, and a line break moves the offsets.
        offsets = [step.offset for step in steps]
        jumps = {*dis.hasjrel, *dis.hasjabs}
        operands = [sum(x < s.argval for x in offsets) if s.opcode in jumps else s.argval for s in steps]
        return [[step.opname for step in steps], *each([*operands, *used])]
