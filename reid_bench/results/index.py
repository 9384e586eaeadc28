"""The index of an output folder: from each table's rows to their runs, or to the reason for a skip."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from reid_bench.contracts.data import DataSpec, Split
from reid_bench.contracts.errors import UserError
from reid_bench.contracts.scores import Condition
from reid_bench.storage import atomic, writing

INDEX = "index.json"


class RunRef(BaseModel):
    seed: int
    trial: int
    folder: str  # relative to the output folder


class Sweep(BaseModel):
    """The row is one point of a curve."""

    row: str  # the label of the swept row, which names the curve
    key: str
    value: bool | int | float | str


class Entry(BaseModel):
    """One row of one table, on one dataset at one scale."""

    suite: str
    table: str
    row: str
    position: int = 0  # within the table
    baseline: str = ""  # the row that this table's changes are measured from
    sweep: Sweep | None = None
    dataset: str
    root: str = ""
    split: Literal["test", "val"] = "test"
    fingerprint: str = ""  # rows with different ones were scored on different data
    note: str = ""  # the dataset's, to print with every score
    protocols: list[str] = []
    trials: int = 1  # how many trainings the dataset's full protocol has
    scale: str
    steps: int | None = None  # the table's budget; None where rows follow their published recipes
    conditions: list[Condition] = []  # those that the row is, or would be, scored under
    setup: str = ""  # hash of all that defines the row's runs but seed and trial
    runs: list[RunRef] = []
    skipped: str = ""  # the reason and the remedy

    @classmethod
    def on(cls, data: DataSpec, split: Split, **rest: Any) -> "Entry":
        """A row on this data. Trained and imported rows must describe it alike."""
        return cls(
            dataset=data.name,
            root=str(split.root) if data.root else "",
            split=data.split,
            note=split.note,
            protocols=[protocol.name for protocol in split.protocols],
            **rest,
        )

    @property
    def key(self) -> tuple[str, ...]:
        return (self.suite, self.table, self.row, self.dataset, self.root, self.split, self.scale)


class Index(BaseModel):
    format: Literal[1]
    entries: list[Entry]


def read_index(out: Path) -> list[Entry]:
    path = out / INDEX
    try:
        return Index.model_validate_json(path.read_bytes()).entries
    except (FileNotFoundError, NotADirectoryError):
        return []
    except ValidationError as error:
        raise UserError(
            f"{path} is damaged, another program's, or from a newer reid-bench. Move it away and run your "
            "suites again: "
            "finished runs are kept."
        ) from error


def update_index(out: Path, entries: Sequence[Entry]) -> None:
    """A row's new setup replaces its old one. With the same setup, new seeds and trials join the old."""
    from filelock import FileLock

    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
        with FileLock(out / ".index.lock"):
            # The same data under another root has moved or was copied, and its rows go with it.
            roots = {(entry.dataset, entry.fingerprint): entry.root for entry in entries if entry.fingerprint}
            known = {}
            for entry in read_index(out):
                entry.root = roots.get((entry.dataset, entry.fingerprint), entry.root)
                known[entry.key] = entry
            for entry in entries:
                old = known.get(entry.key)
                kept = old.runs if old and old.setup == entry.setup and not entry.skipped else []
                runs = {(run.seed, run.trial): run for run in (*kept, *entry.runs)}
                known[entry.key] = entry.model_copy(update={"runs": [runs[key] for key in sorted(runs)]})
            with atomic(out / INDEX) as partial:
                partial.write_text(
                    Index(format=1, entries=list(known.values())).model_dump_json(), encoding="utf-8"
                )
