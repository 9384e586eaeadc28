"""Decides which figures a report has, draws them, and writes its folder."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from reid_bench.engine.hardware import Hardware
from reid_bench.progress import log
from reid_bench.report import (
    activations,
    bars,
    cmc,
    curve_figure,
    data_sheet,
    distances,
    retrieval_figure,
    sweeps,
    tsne,
)
from reid_bench.report.comparison import Comparison, rows_with_features
from reid_bench.report.corruption_table import scored_protocols
from reid_bench.report.curve_charts import charts
from reid_bench.report.curves import TOTAL, row_curves
from reid_bench.report.figure_writer import FigureEntry, FigureWriter, subject_of
from reid_bench.report.folder import PAGE, ReportFolder
from reid_bench.report.page import render
from reid_bench.report.page_tables import page_tables
from reid_bench.report.row_details import row_details, rows_of
from reid_bench.report.run_data import SplitCache
from reid_bench.report.sections import Chapter, Section, outline
from reid_bench.report.style import Drawing, styled
from reid_bench.results.scored import Table
from reid_bench.tables import captions
from reid_bench.tables.leaderboard import Leaderboard
from reid_bench.tables.options import DisplayOptions, short_name

FigureSpec = tuple[str, str, Callable[[], Drawing]]  # the title, the end of the file's name, what draws it


def build(folder: ReportFolder, title: str, board: Leaderboard, hardware: Hardware, *, people: bool) -> Path:
    """Draws every figure, writes the page and returns its path. Warns of each figure that is missing."""
    chapters, writer = outline(board.tables), FigureWriter(folder)
    if not people:  # at once, so that an earlier report's pictures are gone even if this one fails
        folder.remove_earlier()
    with styled():
        for chapter in chapters:
            _ChapterBuilder(chapter, board, writer, hardware, people, SplitCache(board.tables)).fill()
    folder.write(PAGE, render(title, chapters, people).encode("utf-8", "replace"))
    folder.remove_earlier()
    lacking: dict[str, dict[str, None]] = {}  # for each problem, the titles of its figures
    for entry in (entry for chapter in chapters for entry in chapter.all_figures):
        for problem in entry.problems:
            lacking.setdefault(problem, {})[entry.title] = None
    for problem, titles in lacking.items():
        log.warning(f"{'; '.join(titles)}: {problem}")
    return folder.path / PAGE


@dataclass
class _ChapterBuilder:
    chapter: Chapter
    board: Leaderboard
    writer: FigureWriter
    hardware: Hardware
    people: bool
    splits: SplitCache

    def fill(self) -> None:
        chapter = self.chapter
        for section in chapter.sections:
            log.info("drawing %r on %s", section.name, chapter.dataset)
            self._section(section)
        if self.people:
            tables = [table for section in chapter.sections for table in section.tables]
            rows = [row for table in tables for row in rows_with_features(table)]
            rows.sort(key=lambda row: bool(row.runs[0].record.steps))  # the sheet prefers the last
            draw = partial(data_sheet.draw, rows, self.splits, self.hardware)
            chapter.figures = [self.writer.add("Data sheet", chapter.dataset, "sheet", chapter.context, draw)]

    def _section(self, section: Section) -> None:
        spec, rows = section.tables[0].spec, rows_of(section.tables)
        section.page_tables = page_tables(section.tables, self.board)
        # A baseline with another number of steps is in another section.
        all_rows = rows_of([table for table in self.board.tables if table.spec.id == spec.id])
        section.rows = row_details(spec, rows, all_rows)
        main = next((table for table in section.tables if rows_with_features(table)), section.tables[0])
        section.figures = self._figures(main, with_models=True)
        others = [table for table in section.tables if table is not main]
        section.other_figures = [
            entry for table in others for entry in self._figures(table, with_models=False)
        ]

        curves = [row_curves(row.label, row.stored) for row in rows]
        section.charts = charts(spec, curves)
        if trained := [row for row in curves if TOTAL in row.curves]:
            facts = ", ".join([*captions.qualifiers(main), *captions.budget(main), "means over runs"])
            entry = self.writer.add(
                "Training curves",
                subject_of(main, with_condition=False),
                "curves",
                f"{facts}; {self.chapter.context}",
                partial(curve_figure.draw, spec, trained),
            )
            section.figures.append(entry)

    def _figures(self, table: Table, *, with_models: bool) -> list[FigureEntry]:
        """Draws a table's charts of scores and, `with_models`, the figures that look into its runs."""
        scored = [row for row in table.rows if row.scores]
        if not scored:
            problem = f"no row of {captions.name(table)} has a score."
            return [FigureEntry("Figures", [problem])] if with_models else []
        protocols = DisplayOptions().shown(scored_protocols(table))
        of_scores: list[FigureSpec] = []
        if len(scored) > 1 and table.ranks:
            of_scores.append(("Ablation bars", "bars", partial(bars.draw, table, protocols)))
        of_scores.append(("CMC", "cmc", partial(cmc.draw, table, protocols)))
        for key in sweeps.swept_keys(table):
            of_scores.append((f"Sweep of {key}", f"sweep {key}", partial(sweeps.draw, table, protocols, key)))

        of_runs: list[FigureSpec] = []
        comparison = Comparison(table, self.splits, self.hardware)
        with_models = with_models and bool(rows_with_features(table))
        if with_models:
            of_runs.append(("Distances", "distances", partial(distances.draw, comparison)))
            of_runs.append(("t-SNE", "tsne", partial(tsne.draw, comparison)))
        if with_models and self.people:
            of_runs.append(("Activation maps", "activations", partial(activations.draw, comparison)))
            for name in protocols:
                draw = partial(retrieval_figure.draw, comparison, name)
                of_runs.append((f"Retrievals, {short_name(name)}", f"retrievals {short_name(name)}", draw))

        seeds = sorted({row.n for row in scored})
        trainings = (
            captions.counted(seeds[0], "seed") if len(seeds) == 1 else f"{seeds[0]} to {seeds[-1]} seeds"
        )
        subject = subject_of(table)
        return [
            self.writer.add(f"{title} ({table.condition})", subject, kind, self._footer(table, shown), draw)
            for figures, shown in ((of_scores, trainings), (of_runs, "one run of each row"))
            for title, kind, draw in figures
        ]

    def _footer(self, table: Table, shown: str) -> str:
        scored = [row for row in table.rows if row.scores]
        facts = [table.condition, *captions.qualifiers(table), *captions.budget(table), shown]
        facts += captions.shared_reranker(table)
        for mark in dict.fromkeys(mark for row in scored for mark in row.marks):
            rows = [row.label for row in scored if mark in row.marks]
            facts.append(mark if len(rows) == len(scored) else f"{mark} in {' and '.join(rows)}")
        return f"{', '.join(facts)}; {self.chapter.context}"
