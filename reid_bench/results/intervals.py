"""The 95% interval of the difference between two rows, by a jackknife over test people and seeds.

A bootstrap over two or three seeds is far too narrow. Leaving one out at a time, with Student's t, is not.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

# Student's t at 97.5% by degrees of freedom. Importing SciPy for it would add 0.2 s to every leaderboard.
_T = {
    1e9: 1.96, 30: 2.0423, 15: 2.1314, 10: 2.2281, 7: 2.3646, 5: 2.5706, 4: 2.7764, 3: 3.1824,
    2.5: 3.5747, 2: 4.3027, 1.5: 6.0167, 1.25: 8.0058, 1: 12.7062,
}  # fmt: skip
_INVERSE_FREEDOM, _LOG_T = 1 / np.array(list(_T)), np.log(list(_T.values()))


@dataclass(frozen=True)
class Jackknife:
    """Each seed's scores, and how they move when a test person is left out."""

    people: tuple[str, ...]
    seeds: tuple[int, ...]
    scores: Array  # [seed, ...]
    shifts: Array  # [seed, ..., person]


def jackknife(by_seed: Mapping[int, Sequence[tuple[tuple[str, ...], Array]]]) -> Jackknife:
    """Computes each seed's scores, and their shifts when one test person is left out.

    A trial is given as its test people and their sums [..., 1 + metric, person]. A person who is tested in
    several trials is left out of all of them at once.
    """
    seeds = list(by_seed.values())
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
                without_person = rest[..., 1:, :] / rest[..., :1, :]
                shifts[seed][..., places[names]] += (without_person - score) / len(trials)
            scores[seed] += score[..., 0] / len(trials)
    return Jackknife(people, tuple(by_seed), scores, shifts)


def margin(row: Jackknife, baseline: Jackknife) -> Array:
    """Half the interval's width, for rows of two or more seeds.

    People are paired. So are seeds if both rows have the same ones, since a seed gives both the same starting
    weights and batches.
    """
    paired = row.seeds == baseline.seeds
    sides = [(row.scores, row.shifts), (baseline.scores, baseline.shifts)]
    if paired:
        sides = [(row.scores - baseline.scores, row.shifts - baseline.shifts)]
    of_people = _over_people(row.shifts.mean(axis=0) - baseline.shifts.mean(axis=0))
    # Each person's own noise between seeds is in both variances, and counts only with the seeds'.
    twice = sum(_over_people(x - x.mean(axis=0)).sum(axis=0) / (len(x) * (len(x) - 1)) for _, x in sides)
    people_alone, people_freedom = np.maximum(of_people - twice, 0), max(len(row.people) - 1, 1)
    of_seeds = [(scores.var(axis=0, ddof=1) / len(scores), len(scores) - 1) for scores, _ in sides]
    half: Array
    if paired:
        # Each variance takes its own t (Banerjee). Satterthwaite's would cover only 90% with two seeds.
        parts = [(people_alone, people_freedom), *of_seeds]
        half = np.sqrt(np.asarray(sum(student_t(np.array(1 / free)) ** 2 * part for part, free in parts)))
    else:
        variance = people_alone + sum(part for part, _ in of_seeds)
        spread = sum(part**2 / freedom for part, freedom in [(of_people, people_freedom), *of_seeds])
        half = student_t(spread / np.maximum(variance**2, 1e-300)) * np.sqrt(variance)
    return np.asarray(half)


def student_t(inverse_freedom: Array) -> Array:
    """Returns the 97.5% quantile for 1 / degrees of freedom, within 0.6% of SciPy's."""
    quantile: Array = np.exp(np.interp(inverse_freedom, _INVERSE_FREEDOM, _LOG_T))
    return quantile


def _over_people(shifts: Array) -> Array:
    variance: Array = (shifts.shape[-1] - 1) * shifts.var(axis=-1)
    return variance
