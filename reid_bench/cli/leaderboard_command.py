"""`reid-bench leaderboard`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option


def command(
    out: Annotated[
        list[Path] | None, Argument(metavar="DIR...", help="Folders that `run` wrote to. Several are joined.")
    ] = None,
    format: Annotated[Literal["table", "markdown", "csv", "latex", "json"], Option("--format")] = "table",
    layout: Annotated[
        Literal["suite", "main", "ablation"],
        Option(help="main is one table of all methods and datasets. ablation adds a column for each module."),
    ] = "suite",
    rows: Annotated[
        str | None, Option(metavar="LABEL,...", help="Only these rows, measured or quoted.")
    ] = None,
    tables: Annotated[str | None, Option(metavar="NAME,...", help="Only these tables.")] = None,
    conditions: Annotated[
        str | None, Option(metavar="NAME,...", help="Only these, such as plain, reranked or mirrored.")
    ] = None,
    protocols: Annotated[
        str | None,
        Option(metavar="NAME,...", help="Names, patterns with *, or all. A table shows two by default."),
    ] = None,
    metrics: Annotated[
        str | None,
        Option(
            metavar="NAME,...", help="rank1, rank5, rank10, rank20, mAP, mINP, or all. Default: rank1,mAP."
        ),
    ] = None,
    changes: Annotated[
        str | None,
        Option(
            metavar="NAME,...", help="Metrics whose change from the baseline is shown, or none. Default: mAP."
        ),
    ] = None,
    sort: Annotated[
        str | None,
        Option(metavar="METRIC", help="Best first, on the first protocol. Default: the suite's order."),
    ] = None,
    cost: Annotated[bool, Option("--cost", help="Add parameters and FLOPs.")] = False,
    published: Annotated[
        bool | None,
        Option(
            "--published/--no-published",
            help="Add the papers' figures, as the main layout does. Needs no DIR.",
        ),
    ] = None,
    quote: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE", help="A CSV of published figures: method,venue,protocol,rank1,mAP. Repeatable."
        ),
    ] = None,
    galleries: Annotated[
        Literal["official", "community"], Option(help="Which of SYSU-MM01's the main layout prefers.")
    ] = "official",
) -> None:
    """Print the tables of finished runs, or published numbers."""
    from reid_bench.api.leaderboards import leaderboard

    board = leaderboard(
        out,
        tables=tables,
        conditions=conditions,
        protocols=protocols,
        metrics=metrics,
        changes=changes,
        sort=sort,
        cost=cost,
        published=published,
        layout=layout,
        rows=rows,
        quote=quote or (),
        galleries=galleries,
    )
    print(board.render(format))
