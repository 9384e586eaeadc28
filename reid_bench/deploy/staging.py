"""Makes a run's folder whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from reid_bench.contracts import UserError
from reid_bench.storage import writing


@contextmanager
def new_run(out: Path) -> Iterator[Path]:
    """Yields a folder that becomes `out` once the block has filled it without a fault."""
    with writing(out):
        if out.exists() and not (out.is_dir() and not any(out.iterdir())):
            raise UserError(
                f"--out {out} already exists, and is left as it is. Name a new folder for this run."
            )
        staging = out.with_name(f".{out.name}.{os.urandom(4).hex()}.partial")
        staging.mkdir(parents=True)
    try:
        yield staging
        with writing(out):
            if out.is_dir():
                out.rmdir()
            staging.rename(out)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
