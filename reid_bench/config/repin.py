"""Declares that edits to the engine and the built-in parts change no score, so that runs keep their ids.

Name those that do change scores after --changed: their runs get new ids.
"""

import argparse
import importlib
from collections.abc import Collection
from pathlib import Path

from reid_bench.config.pins import ENGINE, PINS, current_digest, engine_identity, pinned, read_pins
from reid_bench.config.sections import NAMED, SINGLE
from reid_bench.config.source import module_code
from reid_bench.contracts import suggestion
from reid_bench.registry.sources import BUILT_IN, Search

_HEADER = (
    "# Written by `python -m reid_bench.config.repin`. name: [its code's digest, what that stands for]\n"
)


def pinnable() -> list[str]:
    """The engine, and each built-in module with code that a run's parts can use."""
    root = Path(importlib.import_module(BUILT_IN).__path__[0])
    search = Search([BUILT_IN], only_own=True)
    for registry in (SINGLE | NAMED).values():
        for file in sorted((root / registry.name).rglob("*.py")):
            search.add_module(".".join(file.relative_to(root.parent).with_suffix("").parts).split(".__")[0])
    return [ENGINE, *sorted(source.module for source in search.sources() if source.digest())]


def stale() -> list[str]:
    """The names whose code was edited since it was pinned."""
    return [name for name in read_pins() if not pinned(name)]


def repinned(changed: Collection[str] = ()) -> str:
    """The text of the pin file for today's code."""
    pins, lines = read_pins(), [_HEADER]
    for name in pinnable():
        if name in pins and name not in changed:
            identity = pins[name][1]
        else:
            identity = engine_identity() if name == ENGINE else module_code(name).digest
        lines.append(f'{name}: ["{current_digest(name)}", "{identity}"]\n')
    return "".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m reid_bench.config.repin", description=__doc__)
    parser.add_argument("--changed", nargs="+", default=[], metavar="NAME", help="as in pins.yaml")
    changed, edited = parser.parse_args().changed, stale()
    for name in set(changed) - set(edited):
        parser.error(f"--changed {name}: not among the edited names. {suggestion(name, edited)}")
    PINS.write_text(repinned(changed), encoding="utf-8")
    for name in edited:
        print(f"{name}: {'new ids' if name in changed else 'same ids'}")


if __name__ == "__main__":
    main()
