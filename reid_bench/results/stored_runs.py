"""The runs in an output folder, and the state that each is in."""

import math
import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from textwrap import shorten
from typing import Any, Literal

from reid_bench.contracts.errors import UserError
from reid_bench.contracts.scores import METRICS
from reid_bench.results.index import Slot
from reid_bench.results.labels import LABEL, RunLabel, read_label, table_ids
from reid_bench.results.records import LOCK, LOG, RECORD, Record, read_record
from reid_bench.storage import is_digest

RunStatus = Literal["done", "running", "failed", "damaged", "unfinished"]
_BEST_FIRST: tuple[RunStatus, ...] = ("done", "running", "failed", "damaged", "unfinished")


@dataclass(eq=False)
class StoredRun:
    folder: Path
    name: str  # the folder as users are told it
    label: RunLabel | None
    record: Record | None = None  # None until it has ended
    damage: str = ""  # why its record cannot be read
    table_ids: list[str] = field(default_factory=list)

    @cached_property
    def status(self) -> RunStatus:
        if self.record and self.record.status == "done":
            return "done"
        if _is_locked(self.folder):
            return "running"
        if self.damage:
            return "damaged"
        return "failed" if self.record else "unfinished"

    @property
    def started(self) -> bool:
        return self.status != "unfinished" or (self.folder / LOG).exists()

    @property
    def imported(self) -> bool:
        return self.record is not None and "checkpoint" in self.record.provenance

    @property
    def error(self) -> str:
        if self.record is None:
            return ""
        return shorten(self.record.error, 300).rstrip(". ") or "failed"

    @property
    def slot(self) -> Slot:
        known = self.label or self.record
        return (known.seed, known.trial) if known else (0, 1)

    @property
    def config(self) -> dict[str, Any]:
        known = self.record or self.label
        return known.config if known else {}

    @property
    def finished(self) -> str:
        """When it finished, as an ISO timestamp."""
        return str(self.record.provenance.get("finished", "")) if self.record else ""

    @property
    def preference(self) -> tuple[int, bool, int, str, str]:
        """A sort key for copies of one run: the most complete, then the earliest. It ignores scores."""
        scored = len(self.record.scores) if self.record else 0
        return _BEST_FIRST.index(self.status), not self.started, -scored, self.finished, self.name


def read_run(folder: Path, name: str) -> StoredRun | None:
    """None if the folder is not a run's."""
    run = StoredRun(folder, name, read_label(folder))
    try:
        run.record = _checked_record(folder)
    except UserError as error:
        run.damage = str(error)
    if not (run.label or run.record or _looks_like_a_run(folder)):
        return None
    run.table_ids = table_ids(folder)
    return run


def read_runs(out: Path, prefix: str = "") -> list[StoredRun]:
    try:
        names = sorted(entry.name for entry in os.scandir(out) if entry.is_dir() and entry.name[0] != ".")
    except FileNotFoundError, NotADirectoryError:
        return []
    except OSError as error:
        raise UserError(f"cannot list {out}: {error.strerror}. Check its permissions.") from error
    return [run for name in names if (run := read_run(out / name, prefix + name))]


def _checked_record(folder: Path) -> Record | None:
    try:
        record = read_record(folder)
    except OSError as error:
        raise UserError(f"cannot read {folder / RECORD}: {error.strerror}.") from error
    scores = [each for named in record.scores.values() for each in named.values()] if record else []
    if not all(math.isfinite(each.get(metric, math.nan)) for each in scores for metric in METRICS):
        raise UserError(f"{folder / RECORD} lacks a score. Delete it and run the suite again.")
    return record


def _looks_like_a_run(folder: Path) -> bool:
    """Also checks the folder's name, since a user's own folder may hold a `run.json`."""
    return is_digest(folder.name) and any(os.path.lexists(folder / name) for name in (LOCK, LABEL, RECORD))


def _is_locked(folder: Path) -> bool:
    if not os.path.lexists(folder / LOCK):
        return False
    from filelock import FileLock, Timeout

    try:
        with FileLock(folder / LOCK, blocking=False):
            return False
    except Timeout:
        return True
    except OSError:  # a read-only copy
        return False
