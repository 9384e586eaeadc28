"""Writes a pack's folder whole or not at all, and replaces nothing but an untouched pack."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from reid_bench.contracts import UserError
from reid_bench.results.index import INDEX
from reid_bench.storage import writing

CONTENTS = "pack.json"  # the SHA-256 of every other file


def is_pack(folder: Path) -> bool:
    return _listed(folder) is not None


@contextmanager
def new_pack(given: Path, run: Path) -> Iterator[Path]:
    """Yields a folder that becomes `given` once the block has filled it without a fault."""
    out = Path(os.path.realpath(given))
    with writing(given):
        _check_place(given, out, run.resolve())
        _refuse_other_files(given, out)
        work = out.with_name(f".{out.name}.{os.urandom(4).hex()}.partial")
        (staging := work / "new").mkdir(parents=True)
    try:
        with writing(given):
            yield staging
            contents = {"format": 1, "sha256": {name: _sha256(x) for name, x in _files(staging).items()}}
            (staging / CONTENTS).write_text(json.dumps(contents, indent=1), encoding="utf-8")
            _refuse_other_files(given, out)
            if out.exists():
                out.rename(work / "old")
            staging.rename(out)
    finally:
        shutil.rmtree(work, ignore_errors=True)


def _check_place(given: Path, out: Path, run: Path) -> None:
    if out.is_relative_to(run) or (out.parent / INDEX).exists():
        raise UserError(
            f"--out {given} lies among your runs, where tables would take it for one. Name another place."
        )
    if Path.cwd().is_relative_to(out):
        raise UserError(
            f"--out {given} holds the working folder, which a pack would replace. Name a new folder."
        )


def _refuse_other_files(given: Path, out: Path) -> None:
    if not os.path.lexists(out) or (out.is_dir() and not any(out.iterdir())):
        return
    if (listed := _listed(out)) is None:
        raise UserError(f"--out {given} exists and is not a pack. It is left as it is: name a new folder.")
    for name, file in _files(out).items():
        if name != CONTENTS and (name not in listed or not file.is_file() or _sha256(file) != listed[name]):
            raise UserError(
                f"--out {given} is a pack in which {name} was added or edited, so it is left as it is. "
                "Name a new folder, or delete that one."
            )


def _listed(folder: Path) -> dict[str, str] | None:
    try:
        return dict(json.loads((folder / CONTENTS).read_bytes())["sha256"])
    except OSError, ValueError, KeyError, TypeError:
        return None


def _files(folder: Path) -> dict[str, Path]:
    """By relative path. The bytecode that Python writes when it loads a plugin does not count."""
    paths = (x for x in sorted(folder.rglob("*")) if x.is_symlink() or not x.is_dir())
    kept = (x for x in paths if (x.parent.name, x.suffix) != ("__pycache__", ".pyc"))
    return {path.relative_to(folder).as_posix(): path for path in kept}


def _sha256(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
