"""A leaderboard: measured tables and quoted rows, in any format."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from reid_bench.contracts.errors import UserError, suggestion
from reid_bench.results.formats import latex, markdown, spreadsheet
from reid_bench.results.grid import Grid
from reid_bench.results.layout import measured_grids
from reid_bench.results.objects import measured_objects, quoted_objects
from reid_bench.results.published import Quote
from reid_bench.results.quoted_layout import quoted_grids
from reid_bench.results.tables import Table
from reid_bench.results.view import View

Format = Literal["table", "markdown", "csv", "latex", "json"]


@dataclass(frozen=True, repr=False)
class Leaderboard:
    tables: list[Table]
    published: list[Quote] = field(default_factory=list)  # shown as tables of their own
    view: View = field(default_factory=View)
    hints: list[str] = field(default_factory=list)  # for the terminal alone

    def rows(self) -> list[dict[str, Any]]:
        """One object for each row, protocol and condition."""
        measured = [each for table in self.tables for each in measured_objects(table, self.view)]
        return measured + [each for quote in self.published for each in quoted_objects(quote, self.view)]

    def grids(self) -> list[Grid]:
        """The tables laid out as text that is not yet escaped."""
        return [*measured_grids(self.tables, self.view), *quoted_grids(self.published, self.view)]

    def render(self, format: Format = "table") -> str:
        match format:
            case "table":
                from reid_bench.results.formats import terminal

                return terminal.render(self.grids(), self.hints)
            case "markdown":
                return markdown.render(self.grids())
            case "latex":
                return latex.render(self.grids())
            case "csv":
                return spreadsheet.render(self.rows(), self.view.metrics)
            case "json":
                return "[" + ",".join(f"\n{json.dumps(each)}" for each in self.rows()) + "\n]"
        raise UserError(f"no format '{format}'. {suggestion(format, get_args(Format))}")

    def __repr__(self) -> str:
        return self.render()
