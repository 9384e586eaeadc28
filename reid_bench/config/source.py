"""A hash of a part's code, so that an edit reruns the rows that use it."""

import ast
import hashlib
import inspect
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from reid_bench.storage import digest


@cache
def source_digest(kind: type) -> str:
    """Of the part's file and all that it imports, at any depth, from its own package or from beside it."""
    home = sys.modules[kind.__module__]
    if not str(getattr(home, "__file__", None)).endswith(".py"):  # a notebook has only compiled code
        own = [base for base in kind.__mro__ if base.__module__ == kind.__module__]
        return digest([_compiled(member) for base in own for member in vars(base).values()])
    start = Path(str(home.__file__))
    root = start.parents[home.__name__.count(".") + (start.stem == "__init__")]
    # Among installed libraries, only the part's own package is the user's.
    package = home.__name__.partition(".")[0] if root.name.endswith("-packages") else None
    texts, queue = {start: vars(home).get("__source__") or start.read_bytes()}, [start]
    while queue:
        file = queue.pop()
        for name in _imports(texts[file], file.relative_to(root).parts[:-1]):
            if name and name[0] != "reid_bench" and package in (None, name[0]):
                for found in (root.joinpath(*name).with_suffix(".py"), root.joinpath(*name, "__init__.py")):
                    if found not in texts and found.is_file():
                        texts[found] = found.read_bytes()
                        queue.append(found)
    return digest(sorted(hashlib.sha256(text.replace(b"\r\n", b"\n")).hexdigest() for text in texts.values()))


def _imports(text: bytes, package: tuple[str, ...]) -> Iterator[list[str]]:
    """The dotted names that a file may import, also inside its functions."""
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = package[: len(package) + 1 - node.level] if node.level else ()
            module = [*above, *(node.module.split(".") if node.module else ())]
            yield module
            yield from ([*module, alias.name] for alias in node.names)


def _compiled(member: Any) -> Any:
    code = getattr(member, "__code__", member)
    if inspect.iscode(code):
        return [code.co_code.hex(), code.co_names, [_compiled(value) for value in code.co_consts]]
    return repr(member) if isinstance(member, str | int | float | tuple) else None
