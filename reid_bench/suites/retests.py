"""Plans `--also-test` and `--corruptions`, and refuses a leak into another dataset before any training."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from reid_bench.contracts import DataSpec, Split, UserError
from reid_bench.data.exposure import TrainingSet, training_set
from reid_bench.data.fingerprint import fingerprint
from reid_bench.data.requirements import training_pool, training_steps
from reid_bench.data.splits import anchored, load_split, open_dataset
from reid_bench.results.index import RetestSpec, TableData, also_test_flag
from reid_bench.runner.finished import finished_record
from reid_bench.runner.lineage import full_history
from reid_bench.runner.retests import CORRUPTED, Retest, refuse_leak
from reid_bench.runner.run import Run
from reid_bench.storage import digest
from reid_bench.suites.run_options import PlanOptions


def plan_retests(options: PlanOptions, runs: Iterable[Run], splits: Mapping[int, Split]) -> list[Retest]:
    """Returns the retests that the command asks of these runs. `splits` are the runs' own, by trial."""
    retests = {CORRUPTED.spec.version: CORRUPTED} if options.corruptions else {}
    histories = list(_histories(runs, splits)) if options.other_datasets else []
    own = options.dataset
    for given in options.other_datasets:
        with _naming(given):
            # While tuning, no dataset's test people are scored.
            data = anchored(replace(given, split="val") if own.split == "val" else given)
            trials = {trial: load_split(data, trial) for trial in open_dataset(data).trials}
            for history in histories:
                refuse_leak(history, data, list(trials.values()))
            by_trial = {trial: fingerprint(split) for trial, split in trials.items()}
            if (data.name, data.root, data.options) == (own.name, own.root, own.options):
                raise UserError("that is the run's own dataset, which is scored anyway. Name another.")
        first = next(iter(trials))
        described = TableData.of(data, trials[first], by_trial[first], by_trial, len(trials))
        version = digest([data.name, list(by_trial.values())])
        retests.setdefault(version, Retest(RetestSpec(version=version, data=described), data))
    return list(retests.values())


def _histories(runs: Iterable[Run], splits: Mapping[int, Split]) -> Iterator[list[TrainingSet]]:
    """Yields what the runs' weights will have trained on: each trial's people, and any starting weights'."""
    runs = list(runs)
    for start in dict.fromkeys(run.config.train.start_from for run in runs):
        if start:
            yield full_history(start, finished_record(start))
    for trial, split in splits.items():
        if run := next((x for x in runs if x.trial == trial and training_steps(x.config, split)), None):
            people = {
                split.train[visible[0]].identity for visible, _ in training_pool(run.config, split).images
            }
            yield [training_set(run.data, split, people)]


@contextmanager
def _naming(data: DataSpec) -> Iterator[None]:
    """Says which flag an error is about, since a dataset's own messages speak of `--root`."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{also_test_flag(data.name, str(data.root or ''))}: {error}") from error
