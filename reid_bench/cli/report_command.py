"""`reid-bench report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from reid_bench import api
from reid_bench.cli import options


def command(
    out: Annotated[Path, Argument(metavar="DIR", help="The folder that `run` wrote to.")],
    no_people: Annotated[
        bool, Option("--no-people", help="Leave out pictures of people, and remove those made earlier.")
    ] = False,
    plugin: options.Plugins = None,
    device: options.Device = "auto",
) -> None:
    """Write DIR/report/index.html, and each figure as PDF and PNG."""
    print(api.report(out, people=not no_people, plugins=plugin or [], device=device))
