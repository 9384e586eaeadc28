"""What `--dry-run` prints: the runs, which are done, and about how long the rest will take."""

from dataclasses import dataclass

from prettytable import PrettyTable

from reid_bench.engine.checkpoints import saved_step
from reid_bench.engine.hardware import Hardware
from reid_bench.engine.supply import training_steps
from reid_bench.progress import log, progress
from reid_bench.suites.outcomes import outcome
from reid_bench.suites.plan import Plan
from reid_bench.suites.preflight import estimate_seconds


@dataclass(frozen=True)
class Planned:
    table: str
    row: str
    state: str  # done, to do, failed, at step N, same as ROW, or skipped
    run: str = ""
    seed: int | None = None
    trial: int | None = None
    steps: int | None = None
    seconds: float = 0.0  # still to spend


@dataclass(frozen=True)
class Forecast:
    runs: list[Planned]
    hardware: str
    skips: list[str]

    @property
    def seconds(self) -> float:
        return sum(run.seconds for run in self.runs)

    def __str__(self) -> str:
        table = PrettyTable(["Row", "Seed", "Trial", "Steps", "Run", "State", "Time"], align="l")
        for run in self.runs:
            cells = [run.row, run.seed, run.trial, run.steps, run.run, run.state]
            table.add_row(
                [*("" if x is None else x for x in cells), _duration(run.seconds) if run.seconds else ""]
            )
        total = f"About {_duration(self.seconds)} on {self.hardware}, one by one, plus decoding and ranking."
        return "\n".join([table.get_string(), *self.skips, total if self.seconds else "Nothing to train."])


def forecast(plan: Plan, device: str) -> Forecast:
    planned, first_row = [], dict[str, str]()
    with progress("timing a few steps of each row", len(plan.entries)) as advance:
        for entry in plan.entries:
            if entry.skipped:
                planned.append(Planned(entry.table, entry.row, "skipped"))
            whole: float | None = None
            for run in (plan.runs[reference.folder] for reference in entry.runs):
                split, record = plan.splits[run.trial], outcome(plan.out / run.id)
                steps, seconds = training_steps(run.config, split), 0.0
                if record and record.status == "done":
                    state = "done"
                elif run.id in first_row:
                    state = f"same as {first_row[run.id]}"
                else:
                    step = saved_step(plan.out / run.id)
                    state = "failed" if record else f"at step {step}" if step else "to do"
                    if whole is None:
                        hardware = Hardware.choose(device, run.config.train.precision)
                        try:
                            whole = estimate_seconds(run.config, split, hardware)
                        except Exception as error:
                            log.warning("row '%s' will fail: %s: %s", entry.row, type(error).__name__, error)
                            whole = 0.0
                    seconds = whole * (1 - step / max(1, steps))
                first_row.setdefault(run.id, entry.row)
                planned.append(
                    Planned(entry.table, entry.row, state, run.id, run.seed, run.trial, steps, seconds)
                )
            advance(1)
    skips = [f"{entry.row} is skipped. {entry.skipped}" for entry in plan.entries if entry.skipped]
    return Forecast(planned, Hardware.choose(device).name(), skips)


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{max(1, seconds):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
