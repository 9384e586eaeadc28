"""Makes a run's folder whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from reid_bench.contracts import UserError
from reid_bench.results.labels import table_file
from reid_bench.results.records import RECORD
from reid_bench.results.stored_runs import StoredRun, read_run
from reid_bench.storage import writing


@contextmanager
def new_run(out: Path) -> Iterator[Path]:
    """Yields a folder that becomes `out` once the block has filled it without a fault.

    `out` may hold an imported run, whose own files are then replaced. The block refuses any but a repeat.
    """
    with writing(out):
        earlier = read_run(out, "") if out.is_dir() else None
        if out.exists() and not (earlier and earlier.imported) and (out.is_file() or any(out.iterdir())):
            raise UserError(
                f"--out {out} already exists, and is left as it is. Name a new folder for this run."
            )
        staging = out.with_name(f".{out.name}.{os.urandom(4).hex()}.partial")
        staging.mkdir(parents=True)
    try:
        yield staging
        with writing(out):
            if earlier:
                _replace_files(staging, earlier)
            else:
                if out.is_dir():
                    out.rmdir()
                staging.rename(out)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _replace_files(staging: Path, run: StoredRun) -> None:
    """The record comes last, as in any run."""
    files = sorted(
        (file for file in staging.rglob("*") if file.is_file()), key=lambda file: file.name == RECORD
    )
    for table_id in run.table_ids:
        table_file(run.folder, table_id).unlink()
    for file in files:
        target = run.folder / file.relative_to(staging)
        target.parent.mkdir(parents=True, exist_ok=True)
        file.replace(target)
