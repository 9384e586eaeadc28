"""`reid-bench show`."""

from typing import Annotated

from typer import Argument, Option

from reid_bench import api
from reid_bench.cli import options


def command(
    subject: Annotated[
        str, Argument(metavar="METHOD|RUN", help="A built-in method, a method file or a run's folder.")
    ],
    scale: Annotated[
        str | None, Option(help="small or paper. By default paper, or that of --dataset.")
    ] = None,
    dataset: Annotated[str | None, Option(help="Applies the method's settings for this dataset.")] = None,
    plugin: options.Plugins = None,
) -> None:
    """Print a resolved recipe, as a method file."""
    print(api.show(subject, scale=scale, dataset=dataset, plugins=plugin or ()), end="")
