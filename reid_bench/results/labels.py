"""The files that are written into a run's folder before it trains: its label, and copies of its tables."""

import os
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from reid_bench.results.index import Slot, TableSpec
from reid_bench.storage import atomic, is_digest

LABEL = "run.json"
TABLES = "tables"  # a copy of each table that has used the run, from which a lost index is rebuilt


class RunLabel(BaseModel):
    """Says which row first asked for a run. Any other row with the same `setup` uses the run too."""

    format: Literal[2] = 2
    setup: str
    seed: int
    trial: int
    fingerprint: str = ""  # of the trial's data
    suite: str
    table: str
    row: str
    dataset: str
    split: str = "test"
    scale: str
    overrides: dict[str, Any] = {}
    command: str = ""
    config: dict[str, Any] = {}

    @classmethod
    def of(cls, table: TableSpec, row: str, slot: Slot, **rest: Any) -> RunLabel:
        known: dict[str, Any] = {
            "setup": table.setups[row],
            "fingerprint": table.data.by_trial.get(slot[1], ""),
            "suite": table.suite,
            "table": table.name,
            "dataset": table.data.dataset,
            "split": table.data.split,
            "scale": table.scale,
            "overrides": table.overrides,
        }
        return cls(row=row, seed=slot[0], trial=slot[1], **known | rest)


def read_label(folder: Path) -> RunLabel | None:
    """Returns None if the label is missing or damaged. The next command that needs it writes it again."""
    try:
        return RunLabel.model_validate_json((folder / LABEL).read_bytes())
    except OSError, ValidationError:
        return None


def write_label(folder: Path, label: RunLabel) -> None:
    with atomic(folder / LABEL) as partial:
        partial.write_text(label.model_dump_json(indent=1), encoding="utf-8")


def table_ids(folder: Path) -> list[str]:
    try:
        names = os.listdir(folder / TABLES)  # noqa: PTH208 (called for every run)
    except OSError:
        return []
    return sorted(name[:-5] for name in names if name.endswith(".json") and is_digest(name[:-5]))


def table_file(folder: Path, table_id: str) -> Path:
    return folder / TABLES / f"{table_id}.json"


def read_table_copy(folder: Path, table_id: str) -> TableSpec | None:
    try:
        return TableSpec.model_validate_json(table_file(folder, table_id).read_bytes())
    except OSError, ValidationError:
        return None


def write_table_copy(folder: Path, table: TableSpec) -> None:
    with atomic(table_file(folder, table.id)) as partial:
        partial.write_text(table.model_dump_json(exclude_defaults=True), encoding="utf-8")
