"""Numbers quoted from papers, read from the `published` folders of reid-bench and of installed packages."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from reid_bench.contracts.errors import UserError, suggestion
from reid_bench.contracts.scores import CONDITIONS, METRICS, Condition
from reid_bench.packages import built_in_files, package_files
from reid_bench.results.index import TableSpec

Answer = bool | Literal["unknown"]
Percent = Annotated[float, Field(ge=0, le=100)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class QuotedColumn(_Strict):
    name: str  # as the source heads it
    dataset: str
    protocol: str  # ours, or `unknown` if the source does not say which
    beside: list[str]  # the protocols whose measured scores it stands beside


class Beside(_Strict):
    """Names the measured row under which a quoted row is shown."""

    suite: str
    table: str | None = None  # None is any
    row: str
    conditions: list[Condition]

    @model_validator(mode="after")
    def _known_conditions(self) -> Self:
        for name in self.conditions:
            if name not in CONDITIONS and not name.removeprefix("mirrored-").startswith("reranked-"):
                raise ValueError(f"no condition '{name}'. {suggestion(name, CONDITIONS)}")
        return self


class QuotedRow(_Strict):
    method: str
    known_as: str = ""  # its name in the main table, where sources call one method by several
    venue: str = ""
    scores: list[list[Percent | None] | None]  # [column][metric]; None where the source has no figure
    reranking: Answer = "unknown"
    attribute_inputs: Answer = "unknown"  # whether the model takes attribute labels as inputs
    note: str = ""
    beside: list[Beside] = []


class QuotedTable(_Strict):
    name: str
    cited_as: str = ""  # follows "From" in the main table's notes, in place of the source's and its name
    ablation: bool = False  # its rows are variants of one method, and stay out of the main table
    columns: list[QuotedColumn]
    metrics: list[str]
    rows: list[QuotedRow]

    @model_validator(mode="after")
    def _scores_fit(self) -> Self:
        for metric in self.metrics:
            if metric not in METRICS:
                raise ValueError(f"no metric '{metric}'. {suggestion(metric, METRICS)}")
        for row in self.rows:
            lengths = {len(figures) for figures in row.scores if figures is not None}
            if len(row.scores) != len(self.columns) or lengths - {len(self.metrics)}:
                raise ValueError(
                    f"the scores of '{row.method}' need a list for each column ({len(self.columns)}), with "
                    f"a figure for each metric ({len(self.metrics)}). Write null where the source has none."
                )
        return self


class Publication(_Strict):
    name: str
    venue: str = ""  # of the method that has its name, which its own tables list without one
    citation: str
    tables: list[QuotedTable]

    @model_validator(mode="after")
    def _distinct_tables(self) -> Self:
        names = [table.name for table in self.tables]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two tables are named '{repeated[0]}'. Rename one.")
        return self


@dataclass(frozen=True)
class Quote:
    """One published row, on one dataset."""

    source: Publication
    table: QuotedTable
    row: QuotedRow
    dataset: str

    @property
    def cited(self) -> str:
        return f"{self.source.name}, {self.table.name}"

    @property
    def columns(self) -> list[tuple[QuotedColumn, dict[str, float]]]:
        """Each of the dataset's columns with the figures that the source gives for it."""
        metrics = self.table.metrics
        return [
            (column, {m: v for m, v in zip(metrics, values, strict=True) if v is not None} if values else {})
            for column, values in zip(self.table.columns, self.row.scores, strict=True)
            if column.dataset == self.dataset
        ]

    def scores(self, protocol: str) -> dict[str, float]:
        """Returns the figures to show for a measured protocol."""
        return next((scores for column, scores in self.columns if protocol in column.beside), {})


@cache
def quotes() -> tuple[Quote, ...]:
    """Returns every quoted row, the built-in ones first."""
    sources: list[Publication] = []
    files: dict[str, Path] = {}
    for path in built_in_files("published") + package_files("published"):
        source = _read_publication(path)
        if (first := files.setdefault(source.name, path)) != path:
            raise UserError(
                f"the source '{source.name}' is quoted twice: in {first} and in {path}. Rename one."
            )
        sources.append(source)
    return tuple(quote for source in sources for quote in quotes_of(source))


def quotes_of(source: Publication) -> list[Quote]:
    return [
        Quote(source, table, row, dataset)
        for table in source.tables
        for dataset in dict.fromkeys(column.dataset for column in table.columns)
        for row in table.rows
    ]


def _read_publication(path: Path) -> Publication:
    from reid_bench.yamlfile import read_yaml

    try:
        return Publication.model_validate(read_yaml(path))
    except ValidationError as failure:
        error = failure.errors()[0]
        place = ".".join(map(str, error["loc"])) or "the file"
        problem = error["msg"].removeprefix("Value error, ").rstrip(".")
        raise UserError(f"{path}: {place}: {problem}. Mend the file, or uninstall its package.") from failure


def quote_beside(table: TableSpec, row: str, condition: Condition) -> Quote | None:
    """Returns the first quoted row that asks to be shown under this measured one."""
    # Nobody has published on held-out people, on generated data or on the user's own suite.
    if table.data.split != "test" or not table.data.root or table.suite_file:
        return None
    for quote, beside in _by_measured_row().get((table.data.dataset, table.suite, row), []):
        if beside.table in (None, table.name) and condition in beside.conditions:
            return quote
    return None


@cache
def _by_measured_row() -> dict[tuple[str, str, str], list[tuple[Quote, Beside]]]:
    """The keys are a dataset, a suite and a row's label."""
    placed: dict[tuple[str, str, str], list[tuple[Quote, Beside]]] = {}
    for quote in quotes():
        for beside in quote.row.beside:
            placed.setdefault((quote.dataset, beside.suite, beside.row), []).append((quote, beside))
    return placed


def in_words(answer: Answer) -> str:
    return {True: "yes", False: "no", "unknown": "unknown"}[answer]
