import numpy as np
import pytest
from fake_runs import fake_row, query_scores
from scipy import stats

from reid_bench.api import leaderboard
from reid_bench.results.intervals import jackknife, margin, student_t
from reid_bench.results.queries import read_person_sums, read_query_scores, write_query_scores


def coverage(seeds, seed_sd, *, shared=0.0, paired=True, trials=1, people=30, repeats=4000):
    """How often the interval of two equal methods covers zero.

    People differ in difficulty, in their number of queries and in which method suits them. A training shifts
    every score, and every person's score has noise of its own. Two rows with one seed have the share `shared`
    of that luck in common. Each trial tests half of the people.
    """
    random = np.random.default_rng(0)
    everyone = people * min(trials, 2)
    tested = [np.sort(random.permutation(everyone)[:people]) for _ in range(trials)]
    queries = random.integers(4, 21, (repeats, everyone))
    difficulty = random.normal(50, 15, (repeats, everyone))

    def luck():
        return random.normal(0, seed_sd, (repeats, 1)) + random.normal(0, 5, (repeats, people))

    common = [[luck() for _ in tested] for _ in range(seeds)]
    rows = []
    for row in range(2):
        suited, runs = difficulty + random.normal(0, 3, difficulty.shape), {}
        for seed in range(seeds):
            for members, both in zip(tested, common[seed], strict=True):
                weights = queries[:, members] / queries[:, members].sum(axis=1, keepdims=True)
                scores = suited[:, members] + shared**0.5 * both + (1 - shared) ** 0.5 * luck()
                run = (
                    tuple(f"{person:03}" for person in members),
                    np.stack([weights, weights * scores], axis=1),
                )
                runs.setdefault(seed if paired else seed + row * seeds, []).append(run)
        rows.append(jackknife(runs))
    change = rows[0].scores.mean(axis=0) - rows[1].scores.mean(axis=0)
    return np.mean(np.abs(change) <= margin(*rows))


@pytest.mark.parametrize(
    ("seeds", "seed_sd", "trials"), [(2, 1, 1), (3, 0, 1), (3, 1, 1), (3, 3, 1), (5, 3, 1), (3, 1, 10)]
)
def test_with_other_seeds_the_interval_covers_zero_about_95_times_in_100(seeds, seed_sd, trials):
    assert coverage(seeds, seed_sd, paired=False, trials=trials) == pytest.approx(0.95, abs=0.025)


@pytest.mark.parametrize("shared", [0, 0.9])
@pytest.mark.parametrize(
    ("seeds", "seed_sd", "trials"), [(2, 0, 1), (2, 3, 1), (3, 0, 1), (3, 3, 1), (5, 3, 1), (3, 1, 10)]
)
def test_with_paired_seeds_it_covers_zero_at_least_as_often(seeds, seed_sd, trials, shared):
    assert 0.94 <= coverage(seeds, seed_sd, shared=shared, trials=trials) <= 0.99


def test_the_t_quantile_is_scipys():
    freedom = np.geomspace(1, 1000, 200)
    assert student_t(1 / freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=0.006)


def test_where_only_people_differ_it_is_their_paired_t_interval(tmp_path):
    base, other = np.random.default_rng(1).uniform(0, 1, (2, 16))
    fake_row(tmp_path, "Base", ap=lambda *_: base, seeds=(0, 1))
    fake_row(tmp_path, "Other", ap=lambda *_: other, seeds=(0, 1))
    row = leaderboard(tmp_path).rows()[-1]
    expected = stats.ttest_rel(100 * other, 100 * base).confidence_interval()
    assert (row["mAP_change_low"], row["mAP_change_high"]) == pytest.approx(tuple(expected), abs=0.01)


def test_where_only_shared_seeds_differ_it_is_their_paired_t_interval(tmp_path):
    base, other = np.array([0.30, 0.44, 0.55]), np.array([0.33, 0.48, 0.575])
    fake_row(tmp_path, "Base", ap=lambda seed, _: [base[seed]] * 5, seeds=range(3))
    fake_row(tmp_path, "Other", ap=lambda seed, _: [other[seed]] * 5, seeds=range(3))
    row = leaderboard(tmp_path).rows()[-1]
    expected = stats.ttest_rel(100 * other, 100 * base).confidence_interval()
    assert (row["mAP_change_low"], row["mAP_change_high"]) == pytest.approx(tuple(expected), abs=0.01)


def test_where_only_unlike_seeds_differ_it_is_welchs_interval(tmp_path):
    base, other = np.array([0.30, 0.34, 0.35]), np.array([0.40, 0.51, 0.45, 0.42])
    fake_row(tmp_path, "Base", ap=lambda seed, _: [base[seed]] * 5, seeds=range(3))
    fake_row(tmp_path, "Other", ap=lambda seed, _: [other[seed]] * 5, seeds=range(4))
    row = leaderboard(tmp_path).rows()[-1]
    expected = stats.ttest_ind(100 * other, 100 * base, equal_var=False).confidence_interval()
    assert (row["mAP_change_low"], row["mAP_change_high"]) == pytest.approx(tuple(expected), abs=0.02)
    assert row["interval_covers"] == "people and seeds"


def test_one_test_person_gives_a_change_without_an_interval(tmp_path):
    fake_row(tmp_path, "Base", ap=lambda *_: [0.25], seeds=(0, 1))
    fake_row(tmp_path, "Other", ap=lambda *_: [0.75], seeds=(0, 1))
    row = leaderboard(tmp_path).rows()[-1]
    assert (row["mAP_change"], row["mAP_change_low"]) == (50, None)


def test_query_scores_come_back_as_written_with_each_persons_share(tmp_path):
    uneven = query_scores([0.25, 0.5, 1.0], draw=[0, 0, 1])
    write_query_scores(tmp_path, {"plain": {"a": uneven}, "reranked": {"a": query_scores([0.75])}}, "yxyz")
    scores, kept = read_query_scores(tmp_path), read_person_sums(tmp_path)
    assert scores["plain"]["a"].draw.tolist() == [0, 0, 1]
    assert scores["reranked"]["a"].ap.tolist() == [0.75]
    assert kept.people == ("x", "y", "z")
    weights, *_, ap, _ = kept.sums[kept.keys["plain", "a"]].tolist()
    assert (weights, ap) == ([0.25, 0.75, 0], [12.5, 6.25 + 50, 0])
