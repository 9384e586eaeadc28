"""`reid-bench report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from reid_bench import api
from reid_bench.cli import options


def command(
    folders: Annotated[
        list[Path], Argument(metavar="DIR...", help="Folders that `run` wrote to. Several are joined.")
    ],
    out: Annotated[
        Path | None, Option(help="The report's folder. By default `report` in the first DIR.")
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Replace files there that `report` did not write.")
    ] = False,
    no_people: Annotated[
        bool, Option("--no-people", help="Leave out pictures of people, and remove those made earlier.")
    ] = False,
    plugin: options.Plugins = None,
    device: options.Device = "auto",
) -> None:
    """Write DIR/report/index.html, and each figure as PDF and PNG."""
    print(api.report(folders, to=out, force=force, people=not no_people, plugins=plugin or [], device=device))
