"""A pack's suites: one that holds the packed row alone, and a copy of the user's whole one."""

from pathlib import Path
from typing import Any

from reid_bench.contracts import DataSpec
from reid_bench.deploy.pack.command import METHOD
from reid_bench.deploy.pack.source import SourceRun
from reid_bench.progress import log
from reid_bench.results.labels import RunLabel
from reid_bench.results.records import Record
from reid_bench.yamlfile import yaml_text

WHOLE_SUITE = "whole-suite.yaml"
EMPTY_SCALE = f"# The run's own scale is already applied in {METHOD}.\nset: {{}}\n"


def row_suite(record: Record, label: RunLabel, rerankers: dict[str, Any]) -> str:
    """Names no plugin, so that the pack's code runs only with --plugin."""
    data, row = record.data or DataSpec(), dict[str, Any](method=METHOD)
    if record.config["train"].get("start_from"):  # which would otherwise set these
        row |= {section: record.config[section] for section in ("image_size", "resize", "contour")}
    if rerankers:
        row["rerankers"] = rerankers
    suite = {
        "seeds": [record.seed],
        "dataset": {"name": data.name, "split": data.split, "options": dict(data.options)},
        "tables": {label.table: {"rows": {label.row: row}}},
    }
    return f"# The packed row. README.md has the command that repeats it.\n{yaml_text(suite)}"


def whole_suite(run: SourceRun) -> str | None:
    """Returns the user's suite file as it is now, without local paths. None for a built-in or lost one."""
    if not (file := run.suite_file):
        return None
    try:
        text: str = run.local.hidden(Path(file).read_text("utf-8"))
    except OSError, UnicodeError:
        log.warning("cannot read the suite %s, so the pack has only this row of it.", file)
        return None
    return text
