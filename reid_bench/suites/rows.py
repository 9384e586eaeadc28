"""A suite's rows, each resolved to a checked config."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from reid_bench.config.changes import Raw, changed, fits
from reid_bench.config.resolve import resolve
from reid_bench.config.sections import Config
from reid_bench.contracts import Unavailable, UserError, suggestion
from reid_bench.progress import log
from reid_bench.registry import BACKBONES
from reid_bench.registry.options import checked
from reid_bench.results.index import Sweep
from reid_bench.results.modules import is_written, key_and_value, settings
from reid_bench.suites.files import RowFile, ScaleFile, SuiteFile, TableFile, built_in, locate, read_method
from reid_bench.suites.inherit import only_scores, with_start


@dataclass(frozen=True, eq=False)
class SuiteRow:
    table: str
    label: str
    raw: Raw
    control: bool
    mixed: bool  # its table compares several methods
    sweep: Sweep | None = None
    baseline: str = ""
    about: str = ""
    stated: tuple[str, ...] = ()  # the keys that its table and the row itself change


@contextmanager
def in_row(label: str) -> Iterator[None]:
    """Puts the row's label before the message of any UserError raised in this block."""
    try:
        yield
    except Unavailable:
        raise
    except UserError as error:
        raise UserError(f"row '{label}': {error}") from error


def suite_rows(
    suite: SuiteFile, folder: Path, scale_name: str, scale: ScaleFile, dataset: str
) -> list[SuiteRow]:
    rows = []
    for name, table in suite.tables.items():
        found = list(_table_rows(name, table, folder, scale_name, scale, dataset))
        labels = [row.label for row in found]
        if repeated := [label for label in labels if labels.count(label) > 1]:
            raise UserError(f"table '{name}' has two rows labelled '{repeated[0]}'. Rename one.")
        baseline = table.baseline or labels[0]
        if baseline not in labels:
            raise UserError(f"table '{name}': baseline: no row '{baseline}'. {suggestion(baseline, labels)}")
        rows += [replace(row, baseline=baseline) for row in found]
    return rows


def _table_rows(
    name: str, table: TableFile, folder: Path, scale_name: str, scale: ScaleFile, dataset: str
) -> Iterator[SuiteRow]:
    given = {label: row or RowFile() for label, row in table.rows.items()}
    methods = {}
    for label, row in given.items():
        with in_row(label):
            if not (method_name := row.method or table.method):
                raise UserError("it has no method. Give the row or its table a `method`.")
            methods[label] = read_method(locate(method_name, "method", folder))
    by_name = {given[label].method or table.method: method for label, method in methods.items()}
    for method_name, method in by_name.items():
        if method_name not in built_in("methods") and (lost := method.replaced_by(scale_name, scale)):
            log.warning(
                "the %s scale replaces %s of %s. To keep them, put them under `when: {%s: ...}` there.",
                scale_name, ", ".join(lost), method_name, scale_name,
            )  # fmt: skip
    mixed = sum(not method.control for method in by_name.values()) > 1
    for label, row in given.items():
        method = methods[label]
        with in_row(label):
            raw = changed(method.at(scale_name, scale, dataset), {} if method.control else table.set)
            whole = SuiteRow(name, label, changed(raw, row.model_extra or {}), method.control, mixed)
            whole = replace(
                whole, about=row.about, stated=(*table.set, *(row.model_extra or ()), *(row.sweep or ()))
            )
            if not row.sweep:
                yield whole
            for key, values in (row.sweep or {}).items():
                for value in values:
                    sweep = Sweep(row=label, key=key, value=value)
                    yield replace(
                        whole, label=f"{label} {value}", raw=changed(whole.raw, {key: value}), sweep=sweep
                    )


def check_columns(suite: SuiteFile, rows: list[SuiteRow], resolved: dict[SuiteRow, Config]) -> None:
    """Refuses an entry of a table's `columns` that fits none of its rows."""
    for name, table in suite.tables.items():
        own = [row for row in rows if row.table == name]
        if table.columns and all(row in resolved for row in own):
            found = [settings(resolved[row].model_dump(mode="json")) for row in own]
            for column, named in table.columns.items():
                key, value = key_and_value(named)
                values = [each[key] for each in found if key in each]
                if not values:
                    known = suggestion(key, {known for each in found for known in each})
                    raise UserError(
                        f"table '{name}': columns.{column}: no row has the setting '{key}'. {known}"
                    )
                if value is not None and not any(is_written(x, value) for x in values):
                    raise UserError(
                        f"table '{name}': columns.{column}: in no row is {key} {value}. Correct it."
                    )


def select_rows(rows: list[SuiteRow], wanted: Sequence[str] | None) -> list[SuiteRow]:
    """Returns the rows that `--rows` names. A swept row's own label selects all its values."""
    if wanted is None:
        return rows
    names = [{row.label, row.sweep.row if row.sweep else row.label} for row in rows]
    for label in wanted:
        if not any(label in each for each in names):
            raise UserError(f"--rows: no row '{label}'. {suggestion(label, [row.label for row in rows])}")
    return [row for row, each in zip(rows, names, strict=True) if each.intersection(wanted)]


def row_configs(rows: list[SuiteRow], changes: Sequence[tuple[str, Any]], scale: ScaleFile) -> list[Config]:
    """Returns each row's config with the changes applied.

    A change to a part's option goes only to the rows that have that option. If none has, it is an error.
    """
    raws = [row.raw for row in rows]
    open_rows = [index for index, row in enumerate(rows) if not row.control]
    for key, value in changes:
        fitting = [index for index in open_rows if fits(raws[index], key, value)] or open_rows
        for index in fitting:
            with in_row(rows[index].label):
                raws[index] = _overridden(rows[index], raws[index], key, value)
        if left := [rows[index].label for index in open_rows if index not in fitting]:
            log.warning(
                "--set %s leaves these rows as they are, since they lack it: %s", key, ", ".join(left)
            )
    resolved = []
    for row, raw in zip(rows, raws, strict=True):
        with in_row(row.label):
            resolved.append(_resolved(row, raw, changes, scale))
    return resolved


def unselected_config(row: SuiteRow, changes: Sequence[tuple[str, Any]], scale: ScaleFile) -> Config | None:
    """Returns the config of a row that `--rows` leaves out, or None if that row has a mistake."""
    raw = row.raw
    try:
        for key, value in () if row.control else changes:
            raw = _overridden(row, raw, key, value) if fits(raw, key, value) else raw
        return _resolved(row, raw, changes, scale)
    except UserError:
        return None


def _overridden(row: SuiteRow, raw: Raw, key: str, value: Any) -> Raw:
    if key == "train.steps" and only_scores(row.raw):
        return raw
    if row.sweep and f"{row.sweep.key}.".startswith(f"{key.removesuffix('.type')}."):
        raise UserError(f"--set {key} would undo its sweep of {row.sweep.key}. Leave it out with --rows.")
    return changed(raw, {key: value})


def _resolved(row: SuiteRow, raw: Raw, changes: Sequence[tuple[str, Any]], scale: ScaleFile) -> Config:
    raw, defaults = with_start(raw, scale.parts, [*row.stated, *dict(changes)])
    return resolve(_with_backbone_defaults(raw, scale), defaults)


def _with_backbone_defaults(raw: Raw, scale: ScaleFile) -> Raw:
    """Fills in the scale's settings for the row's backbone. It comes last, as a change may swap that."""
    backbone = checked(Config, raw, "").backbone
    for base in BACKBONES.find(backbone.type, "backbone").__mro__ if backbone else ():
        for key, value in scale.backbones.get(base.__name__, {}).items():
            section, _, option = key.partition(".")
            if (raw.get(section) or {}).get(option) is None:
                raw = changed(raw, {key: value})
    return raw
