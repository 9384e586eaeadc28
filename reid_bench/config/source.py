"""A hash of a part's code, so that an edit reruns the rows that use it."""

import dis
import hashlib
import inspect
import sys
from functools import cache
from pathlib import Path
from typing import Any

from reid_bench.registry.imports import imported_files
from reid_bench.storage import digest


def has_file(kind: type) -> bool:
    """False for a class from a notebook or an interactive session."""
    return str(getattr(sys.modules.get(kind.__module__), "__file__", None)).endswith(".py")


def source_digest(kind: type) -> str:
    return _of_files(kind) if has_file(kind) else digest(_described(kind, kind.__module__, set()))


@cache  # a later edit on disk does not change the class that was loaded
def _of_files(kind: type) -> str:
    """The part's file and all that it imports from its own package or from beside it."""
    home = sys.modules[kind.__module__]
    start = Path(str(home.__file__))
    root = start.parents[home.__name__.count(".") + (start.stem == "__init__")]
    # Among installed libraries, only the part's own package is the user's.
    package = home.__name__.partition(".")[0] if root.name.endswith("-packages") else None
    texts = vars(home).get("__sources__") or imported_files(start, root, package)
    return digest(sorted(hashlib.sha256(text.replace(b"\r\n", b"\n")).hexdigest() for text in texts.values()))


def _described(value: Any, home: str, seen: set[int]) -> Any:
    """A notebook keeps only compiled code: this follows it to the functions, classes and values it uses."""
    if isinstance(value, str | bytes | int | float | Path | None):
        return repr(value)
    if id(value) in seen:
        return None
    within = seen | {id(value)}

    def each(values: Any) -> list[Any]:
        return [_described(item, home, within) for item in values]

    if isinstance(value, tuple | list | dict):
        return each(value.items() if isinstance(value, dict) else value)
    if isinstance(value, set | frozenset):
        return sorted(map(str, each(value)))
    if isinstance(value, property) or hasattr(value, "__wrapped__"):
        return each([value.fget if isinstance(value, property) else value.__wrapped__])
    if inspect.iscode(value):
        names = [step.argval for step in dis.get_instructions(value) if step.opname == "LOAD_GLOBAL"]
        used = [vars(sys.modules[home]).get(name) for name in names]
        return [value.co_code.hex(), value.co_names, *each([*value.co_consts, *used])]
    if inspect.isfunction(value) and value.__module__ == home:
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        return each([value.__code__, value.__defaults__, value.__kwdefaults__, *closure])
    if inspect.isclass(value) and value.__module__ == home:
        members = [x for name, x in vars(value).items() if callable(x) or not name.startswith("__")]
        return each([*value.__bases__, *members])
    if inspect.isclass(value) and value.__module__.startswith("reid_bench_"):
        return source_digest(value)
    return each([value.tolist()]) if hasattr(value, "tolist") else getattr(value, "__qualname__", None)
