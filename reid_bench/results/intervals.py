"""The 95% interval of the difference between two rows, by a jackknife over test people and seeds.

A bootstrap over two or three seeds is far too narrow. Leaving one out at a time, with Student's t, is not.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

# Student's t at 97.5% by degrees of freedom. Importing SciPy for it would double a leaderboard's time.
_T = {
    1e9: 1.96, 30: 2.0423, 15: 2.1314, 10: 2.2281, 7: 2.3646, 5: 2.5706, 4: 2.7764, 3: 3.1824,
    2.5: 3.5747, 2: 4.3027, 1.5: 6.0167, 1.25: 8.0058, 1: 12.7062,
}  # fmt: skip
_INVERSE_FREEDOM, _LOG_T = 1 / np.array(list(_T)), np.log(list(_T.values()))


@dataclass(frozen=True)
class Jackknife:
    """How a row's scores move when a test person or a seed is left out."""

    people: tuple[str, ...]
    shifts: Array  # [..., person]: of the mean over seeds, without that person's queries
    seeds: int
    seed_variance: Array  # [...]: of the mean over seeds
    shared_variance: Array  # [...]: the part of it that leaving out people also finds


def jackknife(seeds: Sequence[Sequence[tuple[tuple[str, ...], Array]]]) -> Jackknife:
    """Takes each seed's trials, each as its test people and their sums [..., 1 + metric, person].

    A person who is tested in several trials leaves all of them at once.
    """
    groups = {names for trials in seeds for names, _ in trials}
    people = tuple(sorted(set().union(*groups)))
    numbers = {person: number for number, person in enumerate(people)}
    places = {names: slice(None) if names == people else [numbers[n] for n in names] for names in groups}
    shape = seeds[0][0][1][..., 1:, 0].shape
    scores, shifts = np.zeros((len(seeds), *shape)), np.zeros((len(seeds), *shape, len(people)))
    for seed, trials in enumerate(seeds):
        for names, sums in trials:
            total = sums.sum(axis=-1, keepdims=True)
            rest = total - sums
            with np.errstate(invalid="ignore", divide="ignore"):  # NaN where one person has every query
                score = total[..., 1:, :] / total[..., :1, :]
                shifts[seed][..., places[names]] += (rest[..., 1:, :] / rest[..., :1, :] - score) / len(
                    trials
                )
            scores[seed] += score[..., 0] / len(trials)
    mean, count = shifts.mean(axis=0), len(seeds)
    if count == 1:
        return Jackknife(people, mean, 1, np.zeros(shape), np.zeros(shape))
    shared = _over_people(shifts - mean).sum(axis=0) / (count * (count - 1))
    return Jackknife(people, mean, count, scores.var(axis=0, ddof=1) / count, shared)


def margin(row: Jackknife, baseline: Jackknife) -> Array:
    """Half the interval's width. People are paired; seeds count only if both rows have several."""
    variance = _over_people(row.shifts - baseline.shifts)
    doubt = variance**2 / max(len(row.people) - 1, 1)  # the denominator of Satterthwaite's degrees of freedom
    if row.seeds > 1 and baseline.seeds > 1:
        of_seeds = row.seed_variance + baseline.seed_variance
        variance = np.maximum(variance - row.shared_variance - baseline.shared_variance, 0) + of_seeds
        doubt = doubt + sum(side.seed_variance**2 / (side.seeds - 1) for side in (row, baseline))
    half: Array = student_t(doubt / np.maximum(variance**2, 1e-300)) * np.sqrt(variance)
    return half


def student_t(inverse_freedom: Array) -> Array:
    quantile: Array = np.exp(np.interp(inverse_freedom, _INVERSE_FREEDOM, _LOG_T))
    return quantile


def _over_people(shifts: Array) -> Array:
    variance: Array = (shifts.shape[-1] - 1) * shifts.var(axis=-1)
    return variance
