"""What differs between two runs."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reid_bench.contracts.errors import UserError
from reid_bench.results.code import code_differences
from reid_bench.results.differences import differences
from reid_bench.results.stored_runs import StoredRun, read_run
from reid_bench.tables.formatted import printable


@dataclass(frozen=True, repr=False)
class Difference:
    settings: dict[str, tuple[Any, Any]]  # by dotted key: the config, the data, the seed and the trial
    code: list[str]
    machine: dict[str, tuple[Any, Any]]  # hardware, precision and versions, which are not in a run's id

    def __repr__(self) -> str:
        sections = {"Settings": _lines(self.settings), "Code": self.code, "Machine": _lines(self.machine)}
        return "\n".join(
            "\n  ".join([f"{title}:", *lines]) if lines else f"{title}: the same"
            for title, lines in sections.items()
        )


def diff(first: Path | str, second: Path | str) -> Difference:
    """Compares two run folders. An unfinished run has settings only."""
    runs = require_run(first), require_run(second)
    settings = _differences(*map(_settings, runs))
    if unfinished := [run for run in runs if run.status != "done"]:
        unknown = f"not known: {unfinished[0].name} has not finished"
        return Difference(
            settings, [unknown], {"hardware": tuple(_machine(run).get("hardware", "?") for run in runs)}
        )
    code = [line for text in code_differences(runs[0].folder, runs[1].folder) for line in text.splitlines()]
    return Difference(settings, code, _differences(*map(_machine, runs)))


def require_run(folder: Path | str) -> StoredRun:
    run = read_run(Path(folder).expanduser(), str(folder))
    if run is None or not run.config:
        cause = run.damage if run and run.damage else f"{folder} is not a run's folder, or holds no config."
        raise UserError(f"{cause} `reid-bench runs DIR` lists the runs.")
    return run


def _settings(run: StoredRun) -> dict[str, Any]:
    known = run.record or run.label
    assert known is not None
    data = run.record.model_dump(mode="json", include={"data"})["data"] if run.record else None
    name = data["name"] if data else run.label.dataset if run.label else None
    settings = {**run.config, "seed": known.seed, "trial": known.trial}
    return settings | {"data": {"name": name, "fingerprint": known.fingerprint, **(data or {})}}


def _machine(run: StoredRun) -> dict[str, Any]:
    made = run.record.provenance if run.record else {}
    return {key: x for key, x in made.items() if key not in ("finished", "command")}


def _differences(first: dict[str, Any], second: dict[str, Any]) -> dict[str, tuple[Any, Any]]:
    return {key: (ours, theirs) for key, ours, theirs in differences(first, second)}


def _lines(values: dict[str, tuple[Any, Any]]) -> list[str]:
    return [printable(f"{key}: {_text(first)} -> {_text(second)}") for key, (first, second) in values.items()]


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
