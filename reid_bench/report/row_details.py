"""What the page says of each row: what it is, how its config differs from the baseline's, and its runs."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from textwrap import shorten
from typing import Any

from reid_bench.report.row_style import row_style
from reid_bench.results.differences import differences
from reid_bench.results.index import TableSpec
from reid_bench.results.scored import Row, Table
from reid_bench.results.stored_runs import StoredRun
from reid_bench.tables.formatted import sentence
from reid_bench.yamlfile import yaml_text

_NAMED = 3  # settings in a row's one-line description


@dataclass(frozen=True)
class RunDetails:
    label: str
    folder: str
    status: str
    error: str
    origin: str


@dataclass(frozen=True)
class RowDetails:
    label: str
    colour: str
    about: str
    compared_with: str  # empty for that row itself, and if either config is unknown
    differences: list[tuple[str, str, str]]  # a setting, its value in that row, and its value here
    config: str
    runs: list[RunDetails]


def rows_of(tables: Sequence[Table]) -> list[Row]:
    """Returns each row of one suite's table once, in the suite's order, whichever conditions it has."""
    rows = {row.label: row for table in reversed(tables) for row in table.rows}
    return [rows[each.label] for each in tables[0].spec.rows if each.label in rows]


def row_details(table: TableSpec, rows: Sequence[Row], all_rows: Sequence[Row]) -> list[RowDetails]:
    """Compares `rows` with the baseline among `all_rows` or, if it has no run, with the first that has."""
    known = [row for row in all_rows if row.config]
    reference = next((row for row in known if row.label == table.baseline), next(iter(known), None))
    return [_details(table, row, reference) for row in rows]


def _details(table: TableSpec, row: Row, reference: Row | None) -> RowDetails:
    config, compared_with, changed = row.config, "", []
    if config and reference and reference.label != row.label:
        compared_with, changed = reference.label, list(differences(reference.config, config))
    about = ["The baseline."] if row.label == table.baseline and len(table.rows) > 1 else []
    about += [
        f"Imported from {run.record.provenance['checkpoint']}."
        for run in row.stored[:1]
        if run.record and run.imported
    ]
    if row.spec.about:
        about.append(sentence(row.spec.about[0].upper() + row.spec.about[1:]))
    elif compared_with:
        about.append(_in_one_line(compared_with, changed))
    return RowDetails(
        row.label,
        row_style(table, row.label)["color"],
        " ".join(about),
        compared_with,
        [(key, _value(theirs), _value(ours)) for key, theirs, ours in changed],
        yaml_text(config) if config else "",
        [_run(run, with_trial=table.data.trials > 1) for run in row.stored],
    )


def _in_one_line(reference: str, changed: list[tuple[str, Any, Any]]) -> str:
    if not changed:
        return f"The same config as {reference}."
    named = [
        f"{key}: {shorten(_value(value.get('type', value) if isinstance(value, Mapping) else value), 60)}"
        for key, _, value in changed[:_NAMED]
    ]
    more = f", and {len(changed) - _NAMED} more" if len(changed) > _NAMED else ""
    return f"As {reference}, but with {', '.join(named)}{more}."


def _value(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {_value(each)}" for key, each in value.items()) + "}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _run(run: StoredRun, *, with_trial: bool) -> RunDetails:
    seed, trial = run.slot
    error, origin = run.damage, ""
    if record := run.record:
        training = {"steps": record.steps, "train_seconds": round(record.cost.train_seconds, 1)}
        made = {key: x for key, x in record.provenance.items() if key != "command"}  # it has local paths
        error, origin = record.error, _value(training | made)[1:-1]
    label = f"seed {seed}, trial {trial}" if with_trial else f"seed {seed}"
    return RunDetails(label, run.name, run.status, error, origin)
