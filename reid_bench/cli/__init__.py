"""The `reid-bench` command. Each sub-command is a thin call to a function of `reid_bench.api`."""

import gc
import importlib
import sys
from collections.abc import Sequence

import typer

from reid_bench.contracts.errors import UserError
from reid_bench.progress import log_to_stderr

# Each is the function `command` in the module of that name, which imports what it needs when called.
COMMANDS = (
    "run",
    "leaderboard",
    "report",
    "runs",
    "diff",
    "show",
    "list",
    "check",
    "download",
    "score",
    "verify",
    "import",
    "embed",
    "search",
    "export",
    "pack",
)


def application() -> typer.Typer:
    app = typer.Typer(
        help="A benchmark for visible-infrared person re-identification.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name in COMMANDS:
        app.command(name)(importlib.import_module(f"{__name__}.{name}_command").command)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    log_to_stderr()
    # Full collections find nothing among torch's many objects, yet take a third of its import.
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    try:
        application()(arguments, prog_name="reid-bench")
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
