"""Where a command may write, checked before the work starts."""

import os
from collections.abc import Iterable
from pathlib import Path

from reid_bench.contracts import UserError
from reid_bench.results.records import FEATURES, WEIGHTS
from reid_bench.storage import CannotWrite


def output_path(given: str | Path, option: str, suffix: str, inputs: Iterable[Path] = ()) -> Path:
    """Each kind of output has its own suffix, so it can replace only a file of its kind."""
    path = Path(given).expanduser()
    if path.suffix.lower() != suffix or path.is_dir():
        raise UserError(f"{option} {given}: give the name of a file that ends in {suffix}.")
    real = path.resolve()
    if real.name.lower() == FEATURES and real.with_name(WEIGHTS).exists():
        raise UserError(f"{option} {given}: that is a run's own file. Choose another name.")
    if real.exists() and any(other.exists() and real.samefile(other) for other in inputs):
        raise UserError(f"{option} {given}: that is one of the inputs. Choose another name.")
    folder = next(parent for parent in real.parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise CannotWrite(f"{option} {given}: cannot write in {folder}. Choose a writable folder.")
    return path
