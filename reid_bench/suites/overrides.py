"""A command's overrides, which name its tables, and the command itself as a run's label keeps it."""

import json
import os
import shlex
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path
from typing import Any

from reid_bench.results.index import override_text
from reid_bench.storage import absolute
from reid_bench.suites.request import Request


def overrides_of(request: Request) -> dict[str, Any]:
    """As JSON holds them, and sorted unless their order matters."""
    given: dict[str, Any] = {}
    for key, value in (*request.changes, *((f"dataset.{key}", x) for key, x in request.data.options.items())):
        given.pop(key, None)
        given[key] = json.loads(json.dumps(value, default=str))
    if any(_resets(*pair) for pair in permutations(given, 2)):
        return dict(sorted(given.items(), key=lambda item: item[0].partition(".")[0]))
    return dict(sorted(given.items()))


def _resets(key: str, other: str) -> bool:
    return other.startswith(f"{key.removesuffix('.type')}.") or (key, other) == (
        "train.epochs",
        "train.steps",
    )


def named_files(request: Request) -> list[str]:
    """The plugins and the files in overrides. The same words in another working folder name other files."""
    values = (text for _, value in request.changes for text in _texts(value))
    files = [Path(text).expanduser() for text in values if Path(text).suffix or len(Path(text).parts) > 1]
    return sorted({str(absolute(file)) for file in (*request.plugins, *filter(os.path.exists, files))})


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str | Path):
        yield str(value)
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)


def command_of(request: Request, row: str, seed: int, trial: int | None) -> str:
    """The command line that makes this one run, from the working folder of the request."""
    data = request.data
    options = [
        ("--suite", request.suite),
        ("--dataset", data.name),
        ("--root", data.root),
        ("--split", data.split if data.split != "test" else None),
        ("--attributes", data.attributes),
        ("--masks", data.masks),
        ("--note", data.note or None),
        ("--scale", request.scale),
        ("--rows", row),
        ("--seeds", seed),
        ("--trials", trial),
        *(("--set", override_text(*pair)) for pair in overrides_of(request).items()),
        *(("--plugin", plugin) for plugin in request.plugins),
        ("--out", request.out),
    ]
    return shlex.join(
        ["reid-bench", "run", *(str(x) for pair in options if pair[1] is not None for x in pair)]
    )
