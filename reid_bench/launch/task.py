"""A run as it is handed to another process, which may be on another machine."""

import logging
from dataclasses import dataclass
from pathlib import Path

from reid_bench.contracts import Split, UserError
from reid_bench.data.fingerprint import fingerprint
from reid_bench.data.splits import load_split
from reid_bench.engine.distributed import Distributed
from reid_bench.launch.locked_run import run_with_lock
from reid_bench.progress import log
from reid_bench.registry import load_plugin
from reid_bench.runner.identity import setup_digest
from reid_bench.runner.retests import Retest
from reid_bench.runner.run import Run


@dataclass(frozen=True)
class Task:
    run: Run
    out: Path
    plugins: tuple[Path, ...]
    fast: bool | None = None
    retests: tuple[Retest, ...] = ()

    def __call__(self, device: str, wait: bool = True) -> bool:
        """Loads the plugins and the data, then calls `run_with_lock` and returns its result."""
        run = self.run
        for plugin in self.plugins:
            load_plugin(plugin)
        log.setLevel(logging.ERROR)  # the dataset's warnings were given when the runs were planned
        split = load_split(run.data, run.trial)
        log.setLevel(logging.INFO)
        check_unchanged(run, split)
        return run_with_lock(
            run, split, self.out, device, Distributed(), wait=wait, fast=self.fast, retests=self.retests
        )


def check_unchanged(run: Run, split: Split) -> None:
    """Raises if the run's code, files or data have changed since it was planned and given its id."""
    if (setup_digest(run.config), fingerprint(split)) != (run.setup, run.fingerprint):
        raise UserError(
            f"{run.label}: its code, a file that it reads or the data changed while it was queued. "
            "Run the command again."
        )
