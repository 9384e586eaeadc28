"""A row of the main table."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal

from reid_bench.contracts.scores import Condition
from reid_bench.results.published import Quote, QuotedColumn
from reid_bench.results.scored import Row, Score, Table
from reid_bench.tables.protocol_names import Column

Kind = Literal["", "re-ranked", "with attribute labels"]  # rows are ranked within their kind


@dataclass(frozen=True)
class Figure:
    """A row's scores in one column."""

    scores: dict[str, Score]
    galleries: str
    source: tuple[Quote, QuotedColumn] | tuple[Table, Row, str]  # the last is a protocol
    shortfalls: tuple[str, ...] = ()  # why it is no full score
    budget: object = None  # partial scores may be ranked among themselves if this is equal
    ranks: bool = True


@dataclass
class Entry:
    label: str
    kind: Kind
    quoted: bool
    venue: str = ""
    figures: dict[Column, Figure] = field(default_factory=dict)
    notes: dict[str, list[str]] = field(default_factory=dict)  # by dataset

    @property
    def section(self) -> str:
        return ", ".join(filter(None, ("Quoted" if self.quoted else "Measured", self.kind)))

    def footnotes(self) -> tuple[str, ...]:
        """A note that holds on only some of the row's datasets names them."""
        where: dict[str, list[str]] = defaultdict(list)
        for dataset, notes in self.notes.items():
            for note in dict.fromkeys(filter(None, notes)):
                where[note].append(dataset)
        return tuple(
            x if len(own) == len(self.notes) else f"On {' and '.join(own)}: {x}" for x, own in where.items()
        )


def kind_of(condition: Condition) -> Kind:
    if "oracle" in condition.split("reranked")[0]:  # and not in a re-ranker's own name
        return "with attribute labels"
    return "re-ranked" if "reranked" in condition else ""
