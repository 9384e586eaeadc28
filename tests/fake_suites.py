"""Invented scores of the built-in suites."""

from fake_runs import fake_row

from reid_bench.suites.files import locate, read_scale, read_suite
from reid_bench.suites.rows import row_configs, suite_rows


def fake_suite(out, name, **fields):
    """Invents the scores of a built-in suite, whose runs hold their real configs."""
    path, scale = locate(name, "suite"), read_scale(locate("paper", "scale"))
    rows = suite_rows(read_suite(path), path.parent, "paper", scale, "sysu")
    for row, config in zip(rows, row_configs(rows, [], scale), strict=True):
        record = {"config": config.model_dump(mode="json"), "steps": 50_000}
        fake_row(
            out, row.label, about=row.about, table=row.table, baseline=row.baseline, record=record, **fields
        )
