"""What a leaderboard shows, and in which order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from reid_bench.contracts.errors import UserError, suggestion
from reid_bench.contracts.scores import METRICS
from reid_bench.results.scored import Row, Table

Names = str | Sequence[str] | None  # a list, or one text with commas


@dataclass(frozen=True)
class DisplayOptions:
    protocols: tuple[str, ...] = ()  # names or patterns. None given: two in a table, all in JSON and CSV
    metrics: tuple[str, ...] = ()  # none given: Rank-1 and mAP in a table, all in CSV
    changes: tuple[str, ...] = ("mAP",)  # the metrics whose change from the baseline has a column
    sort: str | None = None  # a metric; None keeps the suite's order
    cost: bool = False
    galleries: str = "official"  # of SYSU-MM01, where a row of the main table has both kinds

    @property
    def shown_metrics(self) -> tuple[str, ...]:
        return self.metrics or ("rank1", "mAP")

    def chosen(self, protocols: Sequence[str]) -> list[str]:
        """Returns the protocols that match `--protocols`, in its order. Without that, all of them."""
        if not self.protocols:
            return list(protocols)
        return list(
            dict.fromkeys(name for each in self.protocols for name in protocols if matches(name, each))
        )

    def shown(self, protocols: Sequence[str]) -> list[str]:
        """Returns the protocols that get columns.

        By default these are two: the first, and the next with the same last word (such as `single`) or else
        the second.
        """
        if self.protocols or len(protocols) <= 2:
            return self.chosen(protocols)
        first, *rest = protocols
        return [first, next((name for name in rest if name.split("/")[-1] == first.split("/")[-1]), rest[0])]

    def ordered(self, table: Table) -> Table:
        if (metric := self.sort) is None or not (shown := self.shown(table.protocols)):
            return table

        def score(row: Row) -> float:
            return row.scores[shown[0]][metric].mean if shown[0] in row.scores else -1.0

        return replace(table, rows=sorted(table.rows, key=score, reverse=True))


def matches(protocol: str, pattern: str) -> bool:
    """Whether a pattern names the protocol, with or without its dataset. Case is ignored."""
    pattern = "*" if pattern == "all" else pattern.lower()
    return any(fnmatchcase(name.lower(), pattern) for name in (protocol, short_name(protocol)))


def short_name(protocol: str) -> str:
    return protocol.split("/", 1)[-1].removeprefix("val/")


def listed(names: Names) -> tuple[str, ...]:
    parts = names.split(",") if isinstance(names, str) else names or ()
    return tuple(dict.fromkeys(part.strip() for part in parts if part.strip()))


def choose(kind: str, names: Names, known: Iterable[str]) -> tuple[str, ...]:
    """Returns the known spelling of each name, ignoring case and hyphens. `all` selects every one."""
    known = list(dict.fromkeys(known))
    chosen: list[str] = []
    for name in [names] if isinstance(names, str) and names in known else listed(names):
        alike = [each for each in known if each.lower().replace("-", "") == name.lower().replace("-", "")]
        if not alike and name != "all":
            raise UserError(f"no {kind} '{name}'. {suggestion(name, known)}")
        chosen += [name] if name in known else alike or known
    return tuple(dict.fromkeys(chosen))


def display_options(
    protocols: Names, metrics: Names, changes: Names, sort: str | None, cost: bool
) -> DisplayOptions:
    shown = choose("metric", metrics, METRICS)
    if changes is None:
        changes = ["mAP"] if not shown or "mAP" in shown else shown[:1]
    changed = () if listed(changes) == ("none",) else choose("metric", changes, METRICS)
    order = choose("metric", sort, METRICS)
    if len(order) > 1:
        raise UserError(f"cannot sort by '{sort}': name one metric, such as mAP.")
    return DisplayOptions(listed(protocols), shown, changed, order[0] if order else None, cost)
