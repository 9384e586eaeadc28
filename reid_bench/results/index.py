"""The index of an output folder: how each table is defined. Its runs are found by their labels."""

import json
import re
import shlex
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from reid_bench.contracts.data import DataSpec, Split
from reid_bench.contracts.scores import Condition, is_retested, mirrored, reranked

INDEX = "index.json"
RETEST_KEY = "retest"  # each retest has files of its own, which hold its scores under this key
Slot = tuple[int, int]  # seed, trial


class Sweep(BaseModel):
    """The row is one point of a curve."""

    row: str  # the label of the swept row, which names the curve
    key: str
    value: bool | int | float | str


class RerankerSpec(BaseModel):
    type: str
    options: dict[str, Any] = {}
    version: str  # a digest of its code and options

    def describe(self) -> str:
        options = ", ".join(short_override(*pair) for pair in self.options.items())
        return f"{self.type}({options})" if options else self.type


class RowSpec(BaseModel):
    label: str
    about: str = ""  # the suite's line that explains it
    setup: str = ""  # hash of all that defines its runs but seed and trial; empty if it did not resolve
    version: str = ""  # hash of the row as the suite file had it, before any override
    sweep: Sweep | None = None
    steps: int | None = None  # its budget; None where rows follow their published recipes
    conditions: list[Condition] = []  # the built-in ones that it is, or would be, scored under
    rerankers: dict[str, RerankerSpec] = {}  # by name. Each adds a condition
    asked: list[Slot] = []  # by the last command that selected it
    skipped: str = ""  # the reason and the remedy

    @property
    def suite_label(self) -> str:
        """Its label in the suite file, which the rows of a sweep share."""
        return self.sweep.row if self.sweep else self.label

    @property
    def selected(self) -> bool:
        return bool(self.asked or self.skipped)

    @property
    def definition(self) -> str:
        """Changes with anything that can change one of the row's scores. Empty if it did not resolve."""
        versions = [f" {name}@{spec.version}" for name, spec in sorted(self.rerankers.items())]
        return self.setup and self.setup + "".join(versions)

    def reranked_conditions(self) -> dict[Condition, RerankerSpec]:
        """Returns the conditions that its re-rankers add."""
        added = {reranked(name): spec for name, spec in self.rerankers.items()}
        if "mirrored" in self.conditions:
            added |= {mirrored(condition): spec for condition, spec in added.items()}
        return added

    def score_key(self, condition: Condition) -> str:
        """Returns the key under which a run stores this row's scores for a condition."""
        if is_retested(condition):
            return RETEST_KEY
        spec = self.reranked_conditions().get(condition)
        return f"{condition}@{spec.version}" if spec else condition


class TableData(BaseModel):
    """The data that a table is scored on."""

    dataset: str
    root: str = ""
    split: Literal["test", "val"] = "test"
    fingerprint: str = ""  # of the first trial, which stands for the dataset
    by_trial: dict[int, str] = {}  # the fingerprints of the trials that have been asked for
    inputs: list[str] = []  # what it has besides images: attributes, masks
    note: str = ""  # to print with every score: the dataset's own, then the user's
    user_note: str = ""
    protocols: list[str] = []
    trials: int = 1  # how many trainings the dataset's full protocol has

    @classmethod
    def of(
        cls, data: DataSpec, split: Split, fingerprint: str, by_trial: dict[int, str], trials: int
    ) -> TableData:
        has = {"attributes": split.attribute_names, "masks": any(sample.mask for sample in split.test)}
        root = data.root if data.root and data.root.is_file() else split.root
        return cls(
            dataset=data.name,
            root=str(root) if data.root else "",
            split=data.split,
            fingerprint=fingerprint,
            by_trial=by_trial,
            inputs=[name for name, present in has.items() if present],
            note=split.note,
            user_note=data.note,
            protocols=[protocol.name for protocol in split.protocols],
            trials=trials,
        )

    @property
    def key(self) -> tuple[str, str, str]:
        return self.dataset, self.split, self.fingerprint

    def admits(self, trial: int, fingerprint: str) -> bool:
        """Whether a run on this version of a trial's data belongs here. An unknown version is accepted."""
        return not fingerprint or self.by_trial.get(trial, fingerprint) == fingerprint

    def same_as(self, other: TableData) -> bool:
        """Whether both have the same contents, wherever they lie."""
        return self.key == other.key and all(self.admits(*each) for each in other.by_trial.items())


class RetestSpec(BaseModel):
    """Other pictures that a table's runs are scored on."""

    version: str  # a digest of the data's contents, or of the corruptions' definitions
    data: TableData | None = None  # None for the corruptions, which act on the table's own test images

    @property
    def condition(self) -> Condition:
        return f"on-{self.data.dataset}" if self.data else "corrupted"

    @property
    def flag(self) -> str:
        """The option of `run` that asks for it."""
        return also_test_flag(self.data.dataset, self.data.root) if self.data else "--corruptions"


class TableSpec(BaseModel):
    """One table of a suite, on one version of the data, under one set of overrides."""

    id: str = ""  # new whenever a row's label or definition, or the baseline, changes
    kind: Literal["suite", "imports", "format-1"] = "suite"
    suite: str
    name: str
    data: TableData
    scale: str
    overrides: dict[str, Any] = {}  # from --set, --steps and --precision
    baseline: str = ""  # the row that changes are measured from
    caption: str = ""
    columns: dict[str, str] = {}  # the suite's names for settings that its rows differ in
    rows: list[RowSpec]  # all of them, selected or not
    retests: list[RetestSpec] = []  # from every command so far. They define no run
    suite_file: str = ""  # empty for a built-in or installed suite, which is known by its name
    other_files: list[str] = []  # those that the command named, with --plugin or in an override
    out: str = ""  # where the output folder then lay
    code: dict[str, str] = {}  # a digest of the engine and of each part that its rows use, by name and file
    edited: list[str] = []  # what a later command found changed: keys of `code`, or "suite"
    replaces: list[str] = []  # the ids of its earlier definitions

    @property
    def setups(self) -> dict[str, str]:
        return {row.label: row.setup for row in self.rows}

    @property
    def definitions(self) -> dict[str, str]:
        return {row.label: row.definition for row in self.rows}

    @property
    def versions(self) -> dict[str, str]:
        return {row.label: row.version for row in self.rows}

    @property
    def outdated(self) -> bool:
        return bool(self.edited)

    def same_subject(self, other: TableSpec) -> bool:
        """Whether both are tables of one suite name on the same data at the same scale."""
        return (self.suite, self.scale) == (other.suite, other.scale) and self.data.same_as(other.data)

    def short_overrides(self) -> list[str]:
        return [short_override(key, value) for key, value in self.overrides.items()]


class Index(BaseModel):
    format: Literal[2] = 2
    tables: list[TableSpec] = []
    retired: list[str] = []  # the ids of tables that were redefined or forgotten


def also_test_flag(dataset: str, root: str) -> str:
    return f"--also-test {shlex.quote(f'{dataset}={root}' if root else dataset)}"


def short_override(key: str, value: object) -> str:
    """Returns KEY=VALUE without the folders of a file, which do not belong in a paper."""
    is_file = isinstance(value, str) and Path(value).is_absolute()
    return override_text(key, Path(str(value)).name if is_file else value)


def override_text(key: str, value: object) -> str:
    """As `--set` takes it. Text is quoted unless YAML reads it as text anyway."""
    bare = isinstance(value, str) and re.fullmatch(
        r"(?i)(?!(true|false|yes|no|on|off|null)$)([^\W\d]|\.*/|~/)[\w./+-]*", value
    )
    return f"{key}={value if bare else json.dumps(value, ensure_ascii=False)}"
