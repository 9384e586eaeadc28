"""`reid-bench download`."""

from typing import Annotated

from typer import Argument

from reid_bench import api
from reid_bench.cli import options


def command(
    dataset: Annotated[str, Argument(help="A registered dataset; see `list datasets`.")],
    plugin: options.Plugins = None,
) -> None:
    """Fetch a dataset's public files, not its images, into the cache."""
    for holds, path in api.download(dataset, plugins=plugin or ()).items():
        print(f"{holds}: {path}")
