"""Orders and ranks the main table's rows, and lays them out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, get_args

from reid_bench.results.scored import Table
from reid_bench.tables import captions
from reid_bench.tables.formatted import (
    DAGGER,
    HEADINGS,
    NO_FIGURE,
    Cell,
    FormattedTable,
    Group,
    Line,
    sentence,
)
from reid_bench.tables.main.entries import Entry, Kind
from reid_bench.tables.objects import measured_objects, quoted_objects
from reid_bench.tables.options import DisplayOptions
from reid_bench.tables.protocol_names import KNOWN, Column, dataset_names

_BEST = "marks the highest value in a column, among rows of one kind. It is no test of significance."
_QUOTED = (
    "Quoted rows were not measured here. They count as re-ranked only if their source says so, and many add "
    "mirror images or keep the epoch that is best on the test set. Measured rows score the last step."
)
_GALLERIES = (
    "Galleries: official ones are the dataset authors', community ones are those of most methods' code, and "
    "unknown means that the source does not say. They give different scores."
)
_PARTIAL = f"{DAGGER} is no full score, as the row's note says, and is never ranked against one."


@dataclass(frozen=True)
class MainTable:
    entries: list[Entry]
    tables: list[Table]  # behind the measured entries
    options: DisplayOptions

    @cached_property
    def columns(self) -> list[Column]:
        """The published datasets' in their usual order, and then the user's own."""
        found = dict.fromkeys(column for entry in self.entries for column in entry.figures)
        datasets = list(dict.fromkeys(column.dataset for column in (*KNOWN, *found)))
        in_order = [*(x for x in KNOWN if x in found), *(x for x in found if x not in KNOWN)]
        return sorted(in_order, key=lambda column: datasets.index(column.dataset))

    @cached_property
    def ordered(self) -> list[Entry]:
        """Quoted rows rise by their first score, as in papers. Measured ones keep their suites' order."""

        def position(entry: Entry) -> tuple[float, ...]:
            section = get_args(Kind).index(entry.kind), not entry.quoted
            if not (entry.quoted or self.options.sort):
                return section
            place, column = next(each for each in enumerate(self.columns) if each[1] in entry.figures)
            score = entry.figures[column].scores.get(self.options.sort or self.options.shown_metrics[0])
            mean = score.mean if score else 0
            return *section, place, -mean if self.options.sort else mean

        return sorted(self.entries, key=position)

    @cached_property
    def _places(self) -> dict[tuple[int, Column, str], int]:
        """0 for the best and 1 for the second, by the entry's id, column and metric. Ties share one."""
        places: dict[tuple[int, Column, str], int] = {}
        for kind in get_args(Kind):
            for column in self.columns:
                figures = {
                    id(x): x.figures[column] for x in self.entries if x.kind == kind and column in x.figures
                }
                ranked = {key: x for key, x in figures.items() if x.ranks and not x.shortfalls}
                if not ranked and len({x.budget for x in figures.values()}) == 1:
                    ranked = {key: x for key, x in figures.items() if x.ranks}
                for metric in self.options.shown_metrics:
                    means = {
                        key: round(x.scores[metric].mean, 2)
                        for key, x in ranked.items()
                        if metric in x.scores
                    }
                    top = sorted(set(means.values()), reverse=True)[: min(2, len(means) - 1)]
                    places |= {(key, column, metric): top.index(x) for key, x in means.items() if x in top}
        return places

    def formatted(self) -> FormattedTable:
        metrics, entries = self.options.shown_metrics, self.ordered
        figures = [figure for entry in entries for figure in entry.figures.values()]
        names = [HEADINGS[metric].replace("Rank", "R") for metric in metrics]
        groups = [Group(column.heading, names, column.dataset) for column in self.columns]
        cells = [[self._cells(entry, column) for column in self.columns] for entry in entries]
        legend = [_QUOTED] if any(entry.quoted for entry in entries) else []
        if any(figure.galleries for figure in figures):
            groups.insert(0, Group("", ["Galleries"], self.columns[0].dataset, words=True))
            for own, entry in zip(cells, entries, strict=True):
                drawn = dict.fromkeys(entry.figures[x].galleries for x in self.columns if x in entry.figures)
                own.insert(0, [Cell(", ".join(filter(None, drawn)))])
            legend.append(_GALLERIES)
        if any(entry.venue for entry in entries):
            groups.insert(0, Group("", ["Venue"], words=True))
            for own, entry in zip(cells, entries, strict=True):
                own.insert(0, [Cell(entry.venue)])
        legend += [_PARTIAL] if any(figure.shortfalls for figure in figures) else []
        legend += [captions.SPREAD] if any(cell.spread for own in cells for x in own for cell in x) else []
        legend += [captions.MIRRORED] if not all(figure.ranks for figure in figures) else []
        lines = [
            Line(x.label, own, x.footnotes(), section=x.section)
            for x, own in zip(entries, cells, strict=True)
        ]
        datasets = list(dict.fromkeys(column.dataset for column in self.columns))
        return FormattedTable(
            f"Comparison of methods on {_listed(datasets)}, in percent",
            self._context(datasets),
            groups,
            lines,
            legend,
            ["`leaderboard --published` has each source in full, with its notes."]
            if _QUOTED in legend
            else [],
            key="main",
            label_heading="Method",
            best=_BEST,
            stacked=len(self.columns) * len(metrics) > 6,
        )

    def objects(self) -> Iterator[dict[str, Any]]:
        """The usual object of each figure, with its place in this table."""
        every = replace(self.options, protocols=())
        measured = {
            (id(table), each["row"], each["protocol"]): each
            for table in self.tables
            for each in measured_objects(table, every)
        }
        for entry in self.ordered:
            for column in filter(entry.figures.__contains__, self.columns):
                figure = entry.figures[column]
                match figure.source:
                    case table, row, protocol:
                        usual = measured[id(table), row.label, protocol]
                    case quote, quoted:
                        usual = next(x for x in quoted_objects(quote, every) if x["column"] == quoted.name)
                places = {x: self._places.get((id(entry), column, x)) for x in self.options.shown_metrics}
                yield usual | {
                    "method": entry.label,
                    "venue": entry.venue,
                    "section": entry.section,
                    "column": f"{column.dataset} {column.heading}",
                    "galleries": figure.galleries or None,
                    "partial": list(figure.shortfalls),
                    "best": [metric for metric, place in places.items() if place == 0],
                    "second": [metric for metric, place in places.items() if place == 1],
                }

    def _cells(self, entry: Entry, column: Column) -> list[Cell]:
        figure, cells = entry.figures.get(column), []
        for metric in self.options.shown_metrics:
            if figure is None or metric not in figure.scores:
                cells.append(Cell(NO_FIGURE))
                continue
            (mean, sd), place = figure.scores[metric], self._places.get((id(entry), column, metric))
            spread = "" if sd is None else f"{sd:.2f}"
            cells.append(
                Cell(f"{mean:.2f}", spread, place == 0, second=place == 1, partial=bool(figure.shortfalls))
            )
        return cells

    def _context(self, datasets: list[str]) -> str:
        """Names the datasets, with what each one's note says, such as that it is generated."""
        notes = zip(dataset_names(self.tables), (table.spec.data.note for table in self.tables), strict=True)
        remarks = dict.fromkeys(
            f"{name}: {sentence(note)}" for name, note in notes if note and name in datasets
        )
        return " ".join([f"the test people of {_listed(datasets)}.", *remarks])


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
