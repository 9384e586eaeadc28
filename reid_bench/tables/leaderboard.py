"""A leaderboard: measured tables and quoted rows, in any format."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from reid_bench.contracts.errors import UserError, suggestion
from reid_bench.results.published import Quote
from reid_bench.results.scored import Table
from reid_bench.tables.ablation import ablation_objects, format_ablations
from reid_bench.tables.formats import latex, markdown, spreadsheet
from reid_bench.tables.formatted import FormattedTable
from reid_bench.tables.main.layout import MainTable
from reid_bench.tables.measured import format_measured
from reid_bench.tables.objects import measured_objects, quoted_objects
from reid_bench.tables.options import DisplayOptions
from reid_bench.tables.quoted import format_quoted

Format = Literal["table", "markdown", "csv", "latex", "json"]
Layout = Literal["suite", "main", "ablation"]


@dataclass(frozen=True, repr=False)
class Leaderboard:
    tables: list[Table]
    published: list[Quote] = field(default_factory=list)  # shown as tables of their own
    options: DisplayOptions = field(default_factory=DisplayOptions)
    hints: list[str] = field(default_factory=list)  # for the terminal alone
    layout: Layout = "suite"
    main: MainTable | None = None  # with the layout `main`, it is all that is shown

    def rows(self) -> list[dict[str, Any]]:
        """One object for each row, protocol and condition."""
        if self.main:
            return list(self.main.objects())
        if self.layout == "ablation":
            measured = list(ablation_objects(self.tables, self.options))
        else:
            measured = [each for table in self.tables for each in measured_objects(table, self.options)]
        return measured + [each for quote in self.published for each in quoted_objects(quote, self.options)]

    def formatted(self) -> list[FormattedTable]:
        """Returns the tables as cells of text, which are not yet escaped."""
        if self.main:
            return [self.main.formatted()]
        measured = format_ablations if self.layout == "ablation" else format_measured
        return [*measured(self.tables, self.options), *format_quoted(self.published, self.options)]

    def render(self, format: Format = "table") -> str:
        match format:
            case "table":
                from reid_bench.tables.formats import terminal

                return terminal.render(self.formatted(), self.hints)
            case "markdown":
                return markdown.render(self.formatted())
            case "latex":
                return latex.render(self.formatted())
            case "csv" if self.layout != "suite":
                return spreadsheet.render_as_laid_out(self.formatted())
            case "csv":
                return spreadsheet.render(self.rows(), self.options.metrics)
            case "json":
                return "[" + ",".join(f"\n{json.dumps(each)}" for each in self.rows()) + "\n]"
        raise UserError(f"no format '{format}'. {suggestion(format, get_args(Format))}")

    def __repr__(self) -> str:
        return self.render()
