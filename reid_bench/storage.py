"""Where caches live, and how a file is written so that a reader never sees half of it."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from reid_bench.contracts.errors import UserError


class CannotWrite(UserError):
    """A full disk or an unwritable folder."""


def cache_folder() -> Path:
    return Path(os.environ.get("REID_BENCH_CACHE") or user_cache_path("reid-bench"))


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Explains a failure to write at `path`."""
    try:
        yield
    except OSError as error:
        raise CannotWrite(
            f"cannot write {path}: {error.strerror or error}. Free some space or choose a writable folder."
        ) from error


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a temporary path, which replaces `path` once the block has written it without a fault."""
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}.partial")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def partial_files(folder: Path) -> list[Path]:
    """What `atomic` left in a folder when its process was killed."""
    return list(folder.glob(f".*.{'[0-9a-f]' * 8}.partial"))


def bytes_digest(content: bytes) -> str:
    """As `file_digest` gives it for a file with these bytes."""
    return hashlib.sha256(content).hexdigest()[:16]


def is_digest(name: str) -> bool:
    """Whether a name has the form that `digest` gives, and so is not one that a user chose."""
    return re.fullmatch("[0-9a-f]{16}", name) is not None


def digest(value: object) -> str:
    """A short stable hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def absolute(path: Path | str) -> Path:
    """Resolves a linked folder. A linked file keeps its own suffix and neighbours, which may matter."""
    given = Path(path).expanduser()
    return given.parent.resolve() / given.name if given.is_file() else given.resolve()
