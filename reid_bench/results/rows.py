"""From a row's runs to its score and status under each condition."""

import math
from collections import defaultdict
from pathlib import Path
from textwrap import shorten
from typing import get_args

from reid_bench.contracts.errors import UserError
from reid_bench.contracts.scores import METRICS, Condition
from reid_bench.results.index import Entry, RunRef
from reid_bench.results.records import LOG, RECORD, Record, read_record
from reid_bench.results.tables import Row, Run, Score, Status

CONDITIONS: tuple[Condition, ...] = get_args(Condition)
Faults = dict[tuple[Status, str], list[RunRef]]  # the runs that each status and cause applies to
_GRAVEST_FIRST: tuple[Status, ...] = ("failed", "damaged", "missing", "unscored")


def load_row(out: Path, entry: Entry) -> dict[Condition, Row]:
    finished: list[Run] = []
    faults: Faults = defaultdict(list)
    logs: dict[str, Path] = {}  # of the first run that failed with each error
    for ref in entry.runs:
        folder = out / ref.folder
        try:
            record = _checked_record(folder)
        except UserError as error:
            faults["damaged", str(error)].append(ref)
            continue
        if record is None:
            faults["missing", "not finished. Run the suite again to continue."].append(ref)
        elif record.status == "failed":
            error_text = shorten(record.error, 300).rstrip(". ") or "failed"
            faults["failed", f"{error_text}. See {logs.setdefault(error_text, folder / LOG)}"].append(ref)
        else:
            finished.append(Run(ref, folder, record))
    named = {*entry.conditions, *(c for run in finished for c in (*run.record.scores, *run.record.unscored))}
    conditions = [condition for condition in CONDITIONS if condition in named] or [CONDITIONS[0]]
    return {condition: _row(entry, condition, finished, faults) for condition in conditions}


def _checked_record(folder: Path) -> Record | None:
    try:
        record = read_record(folder)
    except OSError as error:
        raise UserError(f"cannot read {folder / RECORD}: {error.strerror}.") from error
    scores = [each for named in record.scores.values() for each in named.values()] if record else []
    if not all(math.isfinite(each.get(metric, math.nan)) for each in scores for metric in METRICS):
        raise UserError(f"{folder / RECORD} lacks a score. Delete it and run the suite again.")
    return record


def _row(entry: Entry, condition: Condition, finished: list[Run], known: Faults) -> Row:
    if entry.skipped:
        return Row(entry, "skipped", entry.skipped)
    faults: Faults = defaultdict(list, known)
    by_seed: dict[int, list[Run]] = defaultdict(list)
    for run in finished:
        if run.record.scores.get(condition):
            by_seed[run.ref.seed].append(run)
        else:
            faults["unscored", run.record.unscored.get(condition, f"no {condition} score.")].append(run.ref)
    reasons = [_name(refs, entry) + cause.rstrip(".") for (_, cause), refs in faults.items()]
    if not by_seed:
        found = [status for status in _GRAVEST_FIRST if any(status == own for own, _ in faults)]
        status: Status = found[0] if found else "missing"
        return Row(entry, status, "; ".join(reasons) or "no runs. Run the suite again")
    # Seeds are averaged only over the same trials: those of the seed that finished the most.
    trials = {seed: {run.ref.trial for run in runs} for seed, runs in by_seed.items()}
    most = max(trials.values(), key=len)
    seeds = [runs for seed, runs in by_seed.items() if trials[seed] == most]
    reasons += [
        f"seed {seed} is left out, as it lacks {_listed('trial', most - own)}"
        for seed, own in trials.items()
        if own != most
    ]
    return Row(entry, "partial" if reasons else "done", "; ".join(reasons), seeds, _scores(seeds, condition))


def _scores(seeds: list[list[Run]], condition: Condition) -> dict[str, dict[str, Score]]:
    scored = [[run.record.scores[condition] for run in trials] for trials in seeds]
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


def _name(refs: list[RunRef], entry: Entry) -> str:
    """Which runs a fault applies to; nothing if to all."""
    if len(refs) == len(entry.runs):
        return ""
    if entry.trials == 1:
        return _listed("seed", {ref.seed for ref in refs}) + ": "
    seeds = sorted({ref.seed for ref in refs})
    names = (f"seed {s}, {_listed('trial', {ref.trial for ref in refs if ref.seed == s})}" for s in seeds)
    return "; ".join(names) + ": "


def _listed(noun: str, numbers: set[int]) -> str:
    return f"{noun}{'s' * (len(numbers) > 1)} {', '.join(map(str, sorted(numbers)))}"
