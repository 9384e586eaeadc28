"""`reid-bench pack`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from reid_bench import api
from reid_bench.cli import model_options


def command(
    run: model_options.RunFolder,
    out: Annotated[Path, Option(help="A new or empty folder, or an earlier pack.")],
    plugin: Annotated[
        list[Path] | None, Option(help="A plugin of the run that has moved. It is read, not run. Repeatable.")
    ] = None,
) -> None:
    """Write a folder from which others can use a run and repeat it."""
    from reid_bench.data.names import as_utf8
    from reid_bench.tables.formatted import printable

    packed = api.pack(run, out, plugins=plugin or ())
    print(f"{as_utf8(out)}: packed. README.md is its model card. In that folder, this repeats the run:")
    print(packed.command if packed.command.isprintable() else printable(packed.command))
