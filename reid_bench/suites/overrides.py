"""What a command stores about itself: its overrides, the files that it names, and its command line."""

import json
import os
import shlex
from itertools import permutations
from pathlib import Path
from typing import Any

from reid_bench.config.source import texts_in
from reid_bench.results.index import override_text
from reid_bench.storage import absolute
from reid_bench.suites.run_options import PlanOptions


def overrides_of(options: PlanOptions) -> dict[str, Any]:
    """Returns the overrides as JSON values. They are sorted by key, except where their order matters."""
    given: dict[str, Any] = {}
    own = options.suite_data.options.items()
    for key, value in (
        *options.config_changes,
        *((f"dataset.{key}", x) for key, x in options.dataset.options.items() if (key, x) not in own),
    ):
        given.pop(key, None)
        given[key] = _as_json(value)
    if any(_resets(*pair) for pair in permutations(given, 2)):
        return dict(sorted(given.items(), key=lambda item: item[0].partition(".")[0]))
    return dict(sorted(given.items()))


def _as_json(value: object) -> Any:
    return json.loads(json.dumps(value, default=str))


def _resets(key: str, other: str) -> bool:
    """Whether setting `key` discards an earlier value of `other`."""
    is_parent = other.startswith(f"{key.removesuffix('.type')}.")
    return is_parent or (key, other) == ("train.epochs", "train.steps")


def named_files(options: PlanOptions) -> list[str]:
    """Returns the absolute paths of the plugins and of the files that overrides name.

    They tell apart two commands with the same words that were typed in different folders.
    """
    values = texts_in([_as_json(value) for _, value in options.config_changes])
    files = [Path(text).expanduser() for text in values if Path(text).suffix or len(Path(text).parts) > 1]
    return sorted(
        {str(absolute(file)) for file in (*map(Path, options.plugins), *filter(os.path.exists, files))}
    )


def command_of(options: PlanOptions, row: str, seed: int, trial: int | None) -> str:
    """Returns the command line that makes this one run, when typed in the current folder."""
    data = options.dataset
    flags = [
        ("--suite", options.suite),
        ("--dataset", data.name),
        ("--root", data.root),
        ("--split", data.split if "val" in (data.split, options.suite_data.split) else None),
        ("--attributes", data.attributes),
        ("--masks", data.masks),
        ("--note", data.note or None),
        ("--scale", options.scale),
        ("--rows", row),
        ("--seeds", seed),
        ("--trials", trial),
        *(("--set", override_text(*pair)) for pair in overrides_of(options).items()),
        *(("--plugin", plugin) for plugin in map(Path, options.plugins)),
        ("--out", options.out_folder),
    ]
    return shlex.join(["reid-bench", "run", *(str(x) for pair in flags if pair[1] is not None for x in pair)])
