"""The page's outline: datasets, and under each a section for every table of a suite."""

from dataclasses import dataclass, field

from reid_bench.report.curve_charts import Chart
from reid_bench.report.figure_writer import FigureEntry
from reid_bench.report.page_tables import PageTable
from reid_bench.report.row_details import RowDetails
from reid_bench.results.scored import Table
from reid_bench.tables import captions


@dataclass
class Section:
    """One of a suite's tables, under each of its conditions."""

    name: str
    tables: list[Table] = field(default_factory=list)
    figures: list[FigureEntry] = field(default_factory=list)
    other_figures: list[FigureEntry] = field(default_factory=list)  # of the later conditions
    page_tables: list[PageTable] = field(default_factory=list)
    rows: list[RowDetails] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)

    @property
    def colours(self) -> dict[str, str]:
        """Each row's colour, by the label that its line in a table has."""
        colours = {row.label: row.colour for row in self.rows}
        return {captions.label(row): colours[row.label] for table in self.tables for row in table.rows}


@dataclass
class Chapter:
    """One dataset at one scale."""

    context: str
    sections: list[Section] = field(default_factory=list)
    figures: list[FigureEntry] = field(default_factory=list)

    @property
    def dataset(self) -> str:
        return self.sections[0].tables[0].spec.data.dataset

    @property
    def all_figures(self) -> list[FigureEntry]:
        return [entry for each in self.sections for entry in each.figures + each.other_figures] + self.figures


def outline(tables: list[Table]) -> list[Chapter]:
    chapters: dict[str, Chapter] = {}
    sections: dict[tuple[object, ...], Section] = {}
    for table, context in zip(tables, captions.training_contexts(tables), strict=True):
        key = context, table.spec.id, table.steps
        if key not in sections:
            sections[key] = Section(captions.name(table))
            chapters.setdefault(context, Chapter(context)).sections.append(sections[key])
        sections[key].tables.append(table)
    return list(chapters.values())
