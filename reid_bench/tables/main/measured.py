"""The main table's measured rows, each gathered from its tables on several datasets."""

from collections import defaultdict

from reid_bench.results.scored import Row, Table
from reid_bench.tables import captions
from reid_bench.tables.main.entries import Entry, Figure, Kind, kind_of
from reid_bench.tables.options import DisplayOptions
from reid_bench.tables.protocol_names import (
    DATASETS,
    STANDARD,
    Column,
    column_of,
    dataset_names,
    galleries_of,
)

FULL_SCALE, FEWEST_STEPS = "paper", 1000  # published recipes take thousands


def measured_entries(tables: list[Table], options: DisplayOptions) -> list[Entry]:
    """One suite's row has one entry for all datasets, unless two versions of a dataset compete for it."""
    found: dict[tuple[object, ...], list[Entry]] = defaultdict(list)
    homes: dict[int, str] = {}
    for table, dataset in zip(tables, dataset_names(tables), strict=True):
        spec = table.spec
        extra = [*captions.qualifiers(table), *(["mirrored"] if not table.ranks else [])]
        extra += [name] if (name := table.condition.partition("reranked-")[2]) else []
        version = _version(table, tables)
        for row in table.rows:
            if figures := _measured_figures(table, row, dataset, options):
                alike = found[spec.suite, spec.name, spec.scale, table.condition, row.label, *extra]
                entry = next((x for x in alike if dataset not in x.notes), None)
                if entry is None:
                    label = f"{row.label} ({', '.join(extra)})" if extra else row.label
                    alike.append(entry := Entry(label, kind_of(table.condition), quoted=False))
                    homes[id(entry)] = spec.name
                entry.figures |= figures
                entry.notes[dataset] = _measured_notes(table, row, version)
    entries = [entry for alike in found.values() for entry in alike]
    tables_of: dict[tuple[str, Kind], set[str]] = defaultdict(set)
    for entry in entries:
        tables_of[entry.label, entry.kind].add(homes[id(entry)])
    for entry in entries:
        if len(tables_of[entry.label, entry.kind]) > 1:
            entry.label = f"{homes[id(entry)]}: {entry.label}"
    return entries


def _measured_figures(table: Table, row: Row, dataset: str, options: DisplayOptions) -> dict[Column, Figure]:
    protocols = options.shown(table.protocols)
    if not options.protocols and table.spec.data.dataset in DATASETS:
        protocols = [name for name in table.protocols if column_of(name) in STANDARD]
    budget = table.spec.scale, table.steps, table.trials, table.spec.data.fingerprint, row.status
    figures = {}
    # Of the protocols that share a column, the last one stays.
    for name in sorted(protocols, key=lambda name: galleries_of(name) == options.galleries):
        if name in row.scores:
            figures[column_of(name)._replace(dataset=dataset)] = Figure(
                row.scores[name],
                galleries_of(name),
                (table, row, name),
                _shortfalls(table, row),
                budget,
                table.ranks,
            )
    return figures


def _shortfalls(table: Table, row: Row) -> tuple[str, ...]:
    spec, record = table.spec, row.runs[0].record
    shortened = spec.overrides.keys() & {"train.steps", "train.epochs"} or record.steps < FEWEST_STEPS
    found = {
        f"{spec.scale} scale": spec.scale != FULL_SCALE,
        captions.counted(record.steps, "step"): shortened and (record.steps or not record.origin),
        f"{len(row.trials)} of {spec.data.trials} trials": len(row.trials) < spec.data.trials,
        "some runs unfinished": row.status == "partial",
        "data unlike the published": "not compare with published" in spec.data.note,
    }
    return tuple(reason for reason, applies in found.items() if applies)


def _version(table: Table, tables: list[Table]) -> list[str]:
    """Names the version of a published dataset, if the tables have several."""
    data = table.spec.data
    several = any(x.spec.data.root != data.root and x.spec.data.dataset == data.dataset for x in tables)
    several |= any(x.spec.data.root == data.root and x.spec.data.key != data.key for x in tables if data.root)
    return [f"data version {data.fingerprint[:8]}"] if several and data.dataset in DATASETS else []


def _measured_notes(table: Table, row: Row, version: list[str]) -> list[str]:
    seeds = captions.counted(row.n, "seed")
    trained = "An imported checkpoint" if table.spec.kind == "imports" else f"From {seeds}"
    facts = [trained, *_shortfalls(table, row), *version]
    marks = [f"with {', '.join(row.marks)}."] if row.marks else []
    reranker = [f"re-ranked by {row.reranker.describe()}."] if row.reranker else []
    return [f"{', '.join(facts)}.", *marks, *reranker]
