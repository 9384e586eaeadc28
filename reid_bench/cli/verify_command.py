from pathlib import Path
from typing import Annotated

from typer import Option

from reid_bench import api
from reid_bench.contracts import UserError


def command(
    plugin: Annotated[list[Path], Option(help="A Python file of parts. Repeatable.")],
    options: Annotated[
        list[str] | None, Option("--set", metavar="PART.OPTION=VALUE", help="An option to check with.")
    ] = None,
) -> None:
    """Check a plugin's parts against their contracts."""
    from prettytable import PrettyTable

    from reid_bench.config.changes import parse_change

    verdicts = api.verify(plugin, dict(map(parse_change, options or [])))
    table = PrettyTable(["Part", "Check", "Result"], align="l")
    table.max_width["Result"] = 48
    for verdict in verdicts:
        result = verdict.status.upper() if verdict.status == "failed" else verdict.status
        table.add_row(
            [verdict.part, verdict.check, f"{result}: {verdict.reason}" if verdict.reason else result]
        )
    print(table, flush=True)
    if skipped := {verdict.part for verdict in verdicts if verdict.status == "skipped"}:
        print(f"Not verified, since checks were skipped: {', '.join(sorted(skipped))}.", flush=True)
    if slow := {verdict.part for verdict in verdicts if verdict.status == "slow"}:
        print(f"Sound, but a GPU cannot replay a step with: {', '.join(sorted(slow))}.", flush=True)
    if failed := sum(verdict.status == "failed" for verdict in verdicts):
        raise UserError(f"{failed} of {len(verdicts)} checks failed.")
