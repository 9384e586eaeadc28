"""What `--dry-run` prints: the runs, which are done, and about how long the rest will take."""

from dataclasses import dataclass, replace

from prettytable import PrettyTable

from reid_bench.config.sections import Config
from reid_bench.contracts import Split, UserError
from reid_bench.data.corruptions import CORRUPTIONS
from reid_bench.data.requirements import conditions, training_steps
from reid_bench.data.survey import open_all
from reid_bench.engine.checkpoints import saved_step
from reid_bench.engine.hardware import Hardware
from reid_bench.progress import progress
from reid_bench.runner.outcomes import is_done, is_trained, outcome
from reid_bench.runner.retests import lacking_retests
from reid_bench.suites.plan import Plan
from reid_bench.suites.preflight import estimate_seconds


@dataclass(frozen=True)
class RunEstimate:
    table: str
    row: str
    state: str  # done, to do, to score, failed, at step N, same as ROW, or skipped
    run: str = ""
    seed: int | None = None
    trial: int | None = None
    steps: int | None = None
    seconds: float = 0.0  # still to spend


@dataclass(frozen=True)
class Forecast:
    runs: list[RunEstimate]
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
    others = {retest.spec.version: retest.splits() for retest in plan.retests if retest.data}
    faults = _unreadable_files(plan, list(others.values()))
    with progress("timing a few steps of each row", len(plan.rows)) as advance:
        for row in plan.rows:
            if row.skipped:
                planned.append(RunEstimate(row.table, row.label, "skipped"))
            whole: float | None = None
            per_image: float | None = None
            for run in row.runs:
                split, folder = plan.splits[run.trial], plan.out / run.id
                steps, seconds = training_steps(run.config, split), 0.0
                if is_trained(folder):
                    state = "done" if is_done(folder, run.rerankers, plan.retests) else "to score"
                elif run.id in first_row:
                    state = f"same as {first_row[run.id]}"
                else:
                    step, record = saved_step(folder), outcome(folder)
                    failed = record is not None and record.status == "failed"
                    state = "failed" if failed else f"at step {step}" if step else "to do"
                    if whole is None:
                        hardware = Hardware.choose(device, run.config.train.precision)
                        try:
                            whole = estimate_seconds(run.config, split, hardware)
                        except Exception as error:
                            faults.append(f"row '{row.label}' would fail: {type(error).__name__}: {error}")
                            whole = 0.0
                    seconds = whole * (1 - step / max(1, steps))
                retests = lacking_retests(folder, plan.retests) if is_trained(folder) else plan.retests
                if retests and run.id not in first_row and not faults:
                    per_image = per_image or _seconds_per_image(run.config, split, device)
                    seconds += per_image * sum(_images(split, others.get(x.spec.version)) for x in retests)
                first_row.setdefault(run.id, row.label)
                planned.append(
                    RunEstimate(row.table, row.label, state, run.id, run.seed, run.trial, steps, seconds)
                )
            advance(1)
    if faults:
        raise UserError("\n".join(faults))
    skips = [f"{row.label} is skipped. {row.skipped}" for row in plan.rows if row.skipped]
    return Forecast(planned, Hardware.choose(device).name(), skips)


def _seconds_per_image(config: Config, split: Split, device: str) -> float:
    config = config.without_flip()
    untrained = config.model_copy(update={"train": config.train.model_copy(update={"steps": 0})})
    passes = len(set(conditions(config)) - {"reranked"})
    seconds = estimate_seconds(untrained, split, Hardware.choose(device, config.train.precision))
    return seconds / (passes * len(split.test))


def _images(own: Split, other: list[Split] | None) -> int:
    """Returns about how many images a retest embeds: another dataset's, or else corrupted ones."""
    if other is None:
        return len(CORRUPTIONS) * len(own.test)
    return len({sample.path for split in other for sample in split.test})


def _unreadable_files(plan: Plan, others: list[list[Split]]) -> list[str]:
    """Opens every image and mask that the pending runs would read, and returns the faults."""
    pending = plan.pending()
    needs = {need for run in pending for need in run.config.needs()}
    own = [plan.splits[trial] for trial in {run.trial for run in pending}]
    tested = [[replace(split, train=()) for split in splits] for splits in others]
    faults = []
    for splits in (own, *tested) if "images" in needs else ():
        samples = {sample.path: sample for split in splits for sample in split.train + split.test}
        wanted = [sample if "masks" in needs else replace(sample, mask=None) for sample in samples.values()]
        faults += [fault for each in open_all(splits[0].root, wanted).values() for fault in each.faults]
    return (
        faults if len(faults) <= 3 else [*faults[:3], f"and {len(faults) - 3:,} more, which `check` lists."]
    )


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{max(1, seconds):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
