"""The files that a plugin imports from its own folder: all that format 1 counted in a run's id."""

import ast
from collections.abc import Iterator
from pathlib import Path


def imported_files(start: Path, root: Path, package: str | None = None) -> dict[Path, bytes]:
    """`start` and all that it imports from under `root`, at any depth. With `package`, only from that."""
    texts, queue = {start: start.read_bytes()}, [start]
    while queue:
        file = queue.pop()
        for name in _imports(texts[file], file):
            parts = [*file.relative_to(root).parts[: -name[0]], *name[1]] if name[0] else name[1]
            if parts and parts[0] != "reid_bench" and package in (None, parts[0]):
                for found in (root.joinpath(*parts).with_suffix(".py"), root.joinpath(*parts, "__init__.py")):
                    if found not in texts and found.is_file():
                        texts[found] = found.read_bytes()
                        queue.append(found)
    return texts


def _imports(text: bytes, file: Path) -> Iterator[tuple[int, list[str]]]:
    """The leading dots and the dotted name of all that a file may import, also inside its functions."""
    for node in ast.walk(ast.parse(text, file)):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = node.module.split(".") if node.module else []
            yield node.level, module
            yield from ((node.level, [*module, alias.name]) for alias in node.names)
