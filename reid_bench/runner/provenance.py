"""Where and with what a run was made."""

import os
import platform
import subprocess
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from reid_bench.config.sections import Config
from reid_bench.config.source import patches_code
from reid_bench.engine.hardware import Hardware
from reid_bench.evaluation.evaluate import VERSION
from reid_bench.results.labels import read_label, read_table_copy, table_ids
from reid_bench.runner.made_by import part_codes

_LIBRARIES = (
    "reid-bench",
    "torch",
    "torchvision",
    "timm",
    "numpy",
    "scipy",
    "opencv-python-headless",
    "pillow",
)


def provenance(
    folder: Path, config: Config, hardware: Hardware, processes: int, paths: Mapping[str, int]
) -> dict[str, Any]:
    """`paths` counts the steps that were taken in each way, such as plain or replayed."""
    label = read_label(folder)
    versions = {name: found.version for name in _LIBRARIES for found in list(distributions(name=name))[:1]}
    return {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {"python": platform.python_version(), **versions},
        "evaluator": VERSION,
        "command": label.command if label else "",
        "commit": _commit(),
        "project": _project(folder, config),
        "hardware": hardware.name(),
        "processes": processes,
        "precision": hardware.precision,
        "paths": dict(paths),
    }


def _commit() -> str | None:
    """Of the checkout that reid-bench runs from, if it does."""
    checkout = Path(__file__).parents[2]
    if not (checkout / ".git").exists():
        return None
    return _git(checkout, "describe", "--always", "--dirty", "--abbrev=12")


def _project(folder: Path, config: Config) -> dict[str, Any] | None:
    """The state of the user's repository: the first that holds the suite, a plugin or the working folder."""
    tables = filter(None, (read_table_copy(folder, table_id) for table_id in table_ids(folder)))
    suites = [Path(table.suite_file) for table in tables if table.suite_file]
    codes = filter(None, (*part_codes(config).values(), patches_code()))
    sources = [x for code in codes for x in code.sources if "site-packages" not in x.file.parts]
    files = [*suites, *(source.file for source in sources)]
    for place in dict.fromkeys([*(file.parent for file in files), Path()]):
        if found := _git(place, "rev-parse", "--show-toplevel", "HEAD"):
            root, _, commit = found.rpartition("\n")
            edited = any(x.is_python and _contents(x.file) != x.text for x in sources)  # during training
            return {"commit": commit, "dirty": edited or _is_dirty(Path(root), files)}
    return None


def _is_dirty(root: Path, files: Sequence[Path]) -> bool:
    """Whether a tracked file has changed, or one of `files` is untracked. Output folders do not count."""
    if _git(root, "status", "--porcelain", "--untracked-files=no") != "":
        return True
    inside = [str(file) for file in files if file.is_relative_to(root)]
    return bool(inside) and _git(root, "ls-files", "--others", "--", *inside) != ""


def _contents(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except OSError:
        return None


def _git(place: Path, *arguments: str) -> str | None:
    """Returns git's output, or None if it fails. That must not cost a finished training."""
    command = ["git", "--no-optional-locks", "--literal-pathspecs", "-C", str(place), *arguments]
    try:
        return os.fsdecode(
            subprocess.run(command, capture_output=True, check=True, timeout=60).stdout
        ).strip()
    except OSError, subprocess.SubprocessError:
        return None
