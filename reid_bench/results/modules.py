"""Works out the columns of an ablation table from how its rows' configs differ."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from reid_bench.results.index import short_override

Settings = dict[str, Any]  # by dotted key. A part's own key holds its type
_ABSENT_PART = re.compile(r"No[A-Z]\w*")  # such as NoFusion, which stands in for none
_ORDERED = ("augmentations", "embedders")
_NOT_APPLICABLE = object()  # an option of a part that the row lacks


@dataclass
class Module:
    """A column. `values` has a bool for each row if it is ticked, and else texts."""

    name: str
    keys: list[str]  # the settings that it stands for
    values: list[bool] | list[str] = field(default_factory=list)

    @property
    def ticked(self) -> bool:
        return isinstance(self.values[0], bool)


def settings(config: Mapping[str, Any], prefix: str = "") -> Settings:
    found: Settings = {}
    for name, value in config.items():
        if isinstance(value, Mapping):
            found |= settings(value, f"{prefix}{name}.")
        else:
            found[prefix[:-1] if name == "type" and prefix else prefix + name] = value
    return found


def key_and_value(named: str) -> tuple[str, str | None]:
    """Splits an entry of a suite's `columns`, which is `KEY` or `KEY=VALUE`."""
    key, equals, value = named.partition("=")
    return key.strip().removesuffix(".type"), value.strip() if equals else None


def is_written(value: object, text: str) -> bool:
    """Whether a user who wrote `text` meant this value."""
    if type(value) in (int, float):
        return bool(re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", text, re.I)) and float(text) == value
    return text in (value, _text(value))


def modules(
    labels: Sequence[str], configs: Sequence[Mapping[str, Any]], names: Mapping[str, str]
) -> list[Module]:
    """Returns columns that together hold every difference. `names` is the suite's `columns`.

    Settings that change together make one tick column, if the suite names it, a word after a + in the labels
    does, or one of them adds a part. Any other setting shows its values.
    """
    rows = list(map(settings, configs))
    varying = _varying(rows) | _orders(configs)
    columns: list[Module] = []
    for name, named in names.items():
        key, value = key_and_value(named)
        values = [row.get(key, _NOT_APPLICABLE) for row in rows]
        if value is not None:
            columns.append(Module(name, [key], [is_written(x, value) for x in values]))
        elif _is_switch(values):
            columns.append(Module(name, [key], list(map(_is_on, values))))
        else:
            columns.append(Module(name, [key], list(map(_text, varying.pop(key, values)))))
    in_labels = [[word.strip() for word in label.split("+")[1:]] for label in labels]
    for word in dict.fromkeys(filter(None, chain(*in_labels))):
        _add_ticks(columns, word, [word in words for words in in_labels], varying)
    for key, values in varying.items():
        if _is_switch(values):
            on = next(x for x in values if _is_on(x))
            _add_ticks(columns, on if isinstance(on, str) else key, list(map(_is_on, values)), varying)
    for key, values in varying.items():
        if column := next((x for x in columns if x.ticked and _follows(values, x.values)), None):
            column.keys += [key] if key not in column.keys else []
        else:
            columns.append(Module(key, [key], list(map(_text, values))))
    return _distinctly_named(columns)


def _varying(rows: list[Settings]) -> dict[str, list[Any]]:
    """An option counts only where rows with the same type of part differ in it."""
    varying = {}
    keys = dict.fromkeys(chain(*rows))
    for key in keys:
        steps = key.split(".")
        part = next((x for n in range(len(steps) - 1, 0, -1) if (x := ".".join(steps[:n])) in keys), None)
        kinds = [row.get(part) if part else "" for row in rows]
        values = [row.get(key) for row in rows]
        pairs = list(zip(kinds, values, strict=True))
        if any(kind == other and x != y for kind, x in pairs for other, y in pairs):
            having = {kind for kind, row in zip(kinds, rows, strict=True) if key in row}
            varying[key] = [x if kind in having else _NOT_APPLICABLE for kind, x in pairs]
    return varying


def _orders(configs: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    orders = {}
    for section in _ORDERED:
        listed = [list(config.get(section) or ()) for config in configs]
        if any([x for x in a if x in b] != [x for x in b if x in a] for a in listed for b in listed):
            orders[f"{section} (order)"] = [", ".join(names) for names in listed]
    return orders


def _is_on(value: object) -> bool:
    absent = value is None or value is False or value is _NOT_APPLICABLE
    return not (absent or (isinstance(value, str) and _ABSENT_PART.fullmatch(value)))


def _is_switch(values: list[Any]) -> bool:
    """Whether each row has one and the same part or flag, or else none."""
    on = [x for x in values if _is_on(x)]
    return 0 < len(on) < len(values) and isinstance(on[0], str | bool) and on.count(on[0]) == len(on)


def _follows(values: list[Any], ticks: Sequence[object]) -> bool:
    """Whether the ticks tell each row's value."""
    pairs = {(tick, _text(x)) for tick, x in zip(ticks, values, strict=True) if x is not _NOT_APPLICABLE}
    return len(pairs) == len({tick for tick, _ in pairs}) == 2


def _add_ticks(columns: list[Module], name: str, ticks: list[bool], varying: dict[str, list[Any]]) -> None:
    """Adds the column if some setting follows it, and no column says the same."""
    inverse = [not tick for tick in ticks]
    known = any(column.values in (ticks, inverse) for column in columns)
    if not known and any(_follows(values, ticks) for values in varying.values()):
        columns.append(Module(name, [], ticks))


def _distinctly_named(columns: list[Module]) -> list[Module]:
    names = [column.name for column in columns]
    for column in columns:
        if names.count(column.name) > 1 and column.keys:
            column.name = column.keys[0]
    return columns


def _text(value: object) -> str:
    if value is _NOT_APPLICABLE:
        return ""
    if value is None or (isinstance(value, str) and _ABSENT_PART.fullmatch(value)):
        return "none"
    if isinstance(value, float):
        return f"{value:.10g}"
    return short_override("", value)[1:].strip('"')
