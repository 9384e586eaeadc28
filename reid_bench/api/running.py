"""Running a suite."""

import inspect
import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import get_type_hints

from reid_bench.api.leaderboards import leaderboard
from reid_bench.contracts import suggestion
from reid_bench.launch.execute import execute, setup_distributed
from reid_bench.progress import log
from reid_bench.results.register import register
from reid_bench.suites.forecast import Forecast, forecast
from reid_bench.suites.plan import make_plan
from reid_bench.suites.run_options import PlanOptions, RunOptions
from reid_bench.tables.leaderboard import Leaderboard


@dataclass(frozen=True)
class Outcome:
    leaderboard: Leaderboard | None  # None in all but the first process under torchrun
    failed: list[Path]  # the folders of runs that did not finish
    runs: int  # how many runs the chosen rows have; 0 if every row was skipped

    def __str__(self) -> str:
        return str(self.leaderboard or "")


def _called_with[**P, Options, Result](
    options: Callable[P, Options],
) -> Callable[[Callable[[Options], Result]], Callable[P, Result]]:
    """Makes a function of one `options` object take that class's fields as its own arguments."""
    signature = inspect.signature(options)

    def decorate(function: Callable[[Options], Result]) -> Callable[P, Result]:
        @wraps(function)
        def call(*args: P.args, **keywords: P.kwargs) -> Result:
            for name in keywords:
                if name not in signature.parameters:
                    raise TypeError(
                        f"{function.__name__}() got an unexpected keyword argument '{name}'. "
                        f"{suggestion(name, signature.parameters)}"
                    )
            return function(options(*args, **keywords))

        types = get_type_hints(options)  # without their `Option`s, for `help()`
        shown = [each.replace(annotation=types[name]) for name, each in signature.parameters.items()]
        vars(call)["__signature__"] = inspect.signature(function).replace(parameters=shown)
        return call

    return decorate


@_called_with(RunOptions)
def run(options: RunOptions) -> Outcome:
    """Trains and scores what is not yet done. `changes` maps dotted keys to values, or lists `KEY=VALUE`s."""
    distributed = setup_distributed(options)
    if not distributed.is_rank_zero:
        log.setLevel(logging.ERROR)
    planned = make_plan(options)
    registered = register(planned.out, planned.registration) if distributed.is_rank_zero else None
    if registered and registered.released:
        log.warning(
            "the suite or its code has changed, so no table uses %d of the finished runs any more. They are "
            "kept: `reid-bench runs` lists them.",
            len(registered.released),
        )
    execute(planned, options, distributed)
    board = leaderboard(options.out, only=registered.selected) if registered else None
    if board and (gone := {row.table for row in planned.rows} - {table.spec.name for table in board.tables}):
        log.warning(
            "a later command has redefined %s. This one's runs are kept: `reid-bench runs` lists them.",
            ", ".join(sorted(gone)),
        )
    return Outcome(
        board, [planned.out / unfinished.id for unfinished in planned.pending()], len(planned.runs)
    )


@_called_with(PlanOptions)
def plan(options: PlanOptions) -> Forecast:
    """Checks all that `run` would, and lists the runs with their likely time. Writes nothing in `out`."""
    return forecast(make_plan(options), options.device.split(",")[0])
