"""From a row's runs to its score and status under each condition."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from reid_bench.contracts.scores import CONDITIONS, METRICS, Condition, in_table_order
from reid_bench.results.catalog import RowRuns
from reid_bench.results.index import RETEST_KEY, RetestSpec, Slot
from reid_bench.results.records import LOG, WEIGHTS
from reid_bench.results.retests import ORACLE, RetestScores, read_retest, retest_folder
from reid_bench.results.scored import FinishedRun, Row, Score, Status
from reid_bench.results.stored_runs import StoredRun

Faults = dict[tuple[Status, str], list[Slot]]  # the runs that each status and cause applies to
_GRAVEST_FIRST: tuple[Status, ...] = ("failed", "damaged", "running", "missing", "unscored")
_NOT_RERANKED = "not scored with this re-ranker yet. Run the suite again: nothing is trained"


def load_row(
    row: RowRuns, retests: Mapping[Condition, RetestSpec], *, with_trials: bool, busy: bool
) -> dict[Condition, Row]:
    """Returns the row's scores and status under each condition.

    `busy` says that some run is training, so those that have not started may only be waiting.
    """
    slots, declared = row.by_slot(), [*row.spec.conditions, *row.spec.reranked_conditions()]
    oracle = row.spec.conditions[:1] == ["oracle-attributes"]
    retests = {name: spec for name, spec in retests.items() if name.endswith(ORACLE) == oracle}
    if row.spec.skipped and not any(run.status == "done" for run in row.runs):
        skipped = [*(declared or ["plain"]), *retests]
        return {condition: Row(row.spec, condition, "skipped", row.spec.skipped) for condition in skipped}
    finished: list[FinishedRun] = []
    faults: Faults = defaultdict(list)
    logs: dict[str, Path] = {}  # of the first run that failed with each error
    notes: list[str] = []
    for slot, copies in slots.items():
        run = copies[0] if copies else None
        if run is None or run.status == "unfinished":
            cause = "not finished. Run the suite again to continue"
            if busy and run is not None:
                cause = f"not {'finished' if run.started else 'started'} yet, while other runs train"
            faults["missing", cause].append(slot)
        elif run.status == "running":
            faults["running", "being trained now"].append(slot)
        elif run.record is None:
            faults["damaged", run.damage].append(slot)
        elif run.status == "failed":
            faults["failed", f"{run.error}. See {logs.setdefault(run.error, run.folder / LOG)}"].append(slot)
        else:
            finished.append(FinishedRun(run.folder, *slot, run.record))
            if not (run.folder / WEIGHTS).exists():
                notes.append(f"the weights of {run.name} are gone. The suite's next run trains them again.")
            others = [other for other in copies if other.record and other.status == "done"]
            notes += [
                f"{other.name} repeats seed {slot[0]} with another score. Only the first to finish counts."
                for other in others
                if other.record and _disagree(run.record.scores, other.record.scores)
            ]
    stored = {key for run in finished for key in (*run.record.scores, *run.record.unscored)}
    built_in = [key for key in stored if key in CONDITIONS]  # a run may also hold other rows' re-rankers
    rows = {}
    for condition in (*(in_table_order([*declared, *built_in]) or ["plain"]), *retests):
        loaded = Row(row.spec, condition, "missing", notes=list(notes), slots=list(slots))
        loaded.stored = [copies[0] for copies in slots.values() if copies]
        runs = finished
        if retest := retests.get(condition):
            runs = [_retested(run, slots[run.seed, run.trial], retest) for run in finished]
        _fill(loaded, runs, faults, with_trials)
        if retest and not retest.data and "dataset masks" in loaded.marks:
            loaded.notes.append("its masks are not corrupted, which favours it.")
        rows[condition] = loaded
    return rows


def _retested(run: FinishedRun, copies: list[StoredRun], retest: RetestSpec) -> FinishedRun:
    """Returns the run with a retest's scores in place of its own. Any copy of that training may hold them."""
    own = run.record.scores
    same = [x for x in copies if x.record and x.record.scores and not _disagree(own, x.record.scores)]
    folders = [retest_folder(copy.folder, retest.version) for copy in same]
    stored = [(folder, found) for folder in folders if (found := read_retest(folder))]
    absent = RetestScores(unscored=f"not scored yet. Run the suite with {retest.flag}: nothing is trained")
    folder, found = max(stored, key=lambda each: bool(each[1].scores), default=(run.folder, absent))
    update = {
        "scores": {RETEST_KEY: found.scores},
        "sizes": found.sizes,
        "unscored": {RETEST_KEY: found.unscored},
        "attribute_accuracy": {},
    }
    return replace(run, folder=folder, record=run.record.model_copy(update=update))


def _disagree(scores: Mapping[str, object], others: Mapping[str, object]) -> bool:
    return any(scores.get(key, each) != each for key, each in others.items())


def _fill(row: Row, finished: list[FinishedRun], known: Faults, with_trials: bool) -> None:
    faults: Faults = defaultdict(list, known)
    by_seed: dict[int, list[FinishedRun]] = defaultdict(list)
    for run in finished:
        if run.record.scores.get(row.score_key):
            by_seed[run.seed].append(run)
        else:
            cause = _NOT_RERANKED if row.reranker else f"no {row.condition} score."
            cause = run.record.unscored.get(row.score_key, cause)
            faults["unscored", cause].append((run.seed, run.trial))
    reasons = [
        ("" if len(slots) == len(row.slots) else _named(slots, with_trials)) + cause.rstrip(".")
        for (_, cause), slots in faults.items()
    ]
    if not by_seed:
        row.status = next(status for status in _GRAVEST_FIRST if any(status == own for own, _ in faults))
        row.reason = "; ".join(reasons)
        return
    # Seeds are averaged only over the same trials: those of the seed that finished the most.
    trials = {seed: {run.trial for run in runs} for seed, runs in by_seed.items()}
    most = max(trials.values(), key=len)
    reasons += [
        f"seed {seed} is left out, as it lacks {_listed('trial', most - own)}"
        for seed, own in trials.items()
        if own != most
    ]
    complete = [runs for seed, runs in by_seed.items() if trials[seed] == most]
    row.seeds = _independent(complete, row.score_key)
    if len(row.seeds) < len(complete):
        row.notes.append("it trains nothing, so its seeds all score one model, which counts once.")
    row.status, row.reason = "partial" if reasons else "done", "; ".join(reasons)
    row.scores = _scores(row.seeds, row.score_key)


def _independent(seeds: list[list[FinishedRun]], key: str) -> list[list[FinishedRun]]:
    """Returns only the first seed if none trained and all score the same model, or else all of them."""
    records = [[run.record for run in trials] for trials in seeds]
    if any(record.steps for trials in records for record in trials):
        return seeds
    scores = [[record.scores[key] for record in trials] for trials in records]
    return seeds[:1] if records[0][0].origin or scores.count(scores[0]) == len(scores) else seeds


def _scores(seeds: list[list[FinishedRun]], key: str) -> dict[str, dict[str, Score]]:
    scored = [[run.record.scores[key] for run in trials] for trials in seeds]
    return {
        protocol: {
            metric: _score([sum(run[protocol][metric] for run in runs) / len(runs) for runs in scored])
            for metric in METRICS
        }
        for protocol in scored[0][0]
        if all(protocol in run for runs in scored for run in runs)
    }


def _score(values: list[float]) -> Score:
    if len(values) == 1:
        return Score(values[0], None)
    mean = sum(values) / len(values)
    return Score(mean, math.sqrt(sum((value - mean) ** 2 for value in values) / (len(values) - 1)))


def _named(slots: list[Slot], with_trials: bool) -> str:
    """Returns the prefix of a fault's message, which lists the seeds and trials that have it."""
    seeds = {seed for seed, _ in slots}
    if not with_trials:
        return _listed("seed", seeds) + ": "
    names = (
        f"seed {s}, {_listed('trial', {trial for seed, trial in slots if seed == s})}" for s in sorted(seeds)
    )
    return "; ".join(names) + ": "


def _listed(noun: str, numbers: set[int]) -> str:
    return f"{noun}{'s' if len(numbers) > 1 else ''} {', '.join(map(str, sorted(numbers)))}"
