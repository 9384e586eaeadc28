"""Files that a part's options name. They count by their contents, so moving them reruns nothing."""

import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from reid_bench.config.sections import PartConfig
from reid_bench.contracts import UserError
from reid_bench.storage import digest

FileDigest = Callable[[Path], str]
_SMALL = 2**20  # bytes: quicker to hash again than to look up
_LITTER = ("__pycache__", ".git", ".DS_Store", ".ipynb_checkpoints")


def option_values(place: str, part: PartConfig, file_digest: FileDigest) -> dict[str, Any]:
    """As JSON, with a digest in place of each path, at any depth, and with sets in order."""
    values = part.model_dump(mode="json")
    for option, value in part.model_dump().items():
        if holds(value, Path | set | frozenset):
            values[option] = by_contents(value, f"{place}.{option}", file_digest)
    return values


def holds(value: object, kind: Any) -> bool:
    if isinstance(value, kind):
        return True
    items = [*value, *value.values()] if isinstance(value, dict) else value
    return isinstance(items, list | tuple | set | frozenset) and any(holds(item, kind) for item in items)


def by_contents(value: object, where: str, file_digest: FileDigest) -> Any:
    if isinstance(value, Path):
        if value.is_dir():
            return _folder_digest(value, file_digest)
        if not value.is_file():
            raise UserError(f"{where}: there is no file {value}.")
        return file_digest(value)
    if isinstance(value, dict):
        return [by_contents(item, where, file_digest) for item in value.items()]
    if isinstance(value, list | tuple | set | frozenset):
        items = [by_contents(item, where, file_digest) for item in value]
        return items if isinstance(value, list | tuple) else sorted(items, key=json.dumps)
    return to_jsonable_python(value)


def _folder_digest(folder: Path, file_digest: FileDigest) -> str:
    contents, visited = {}, set()
    for place, folders, names in os.walk(folder, followlinks=True):
        visited.add((here := Path(place)).resolve())
        folders[:] = sorted(x for x in folders if x not in _LITTER and (here / x).resolve() not in visited)
        for file in (here / name for name in names if name not in _LITTER and (here / name).is_file()):
            small = file.stat().st_size < _SMALL
            found = hashlib.sha256(file.read_bytes()).hexdigest() if small else file_digest(file)
            contents[file.relative_to(folder).as_posix()] = found
    return digest(contents)
