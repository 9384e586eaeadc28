"""Features whose cosines are all nearly 1, and distances of either sign."""

import numpy as np
import pytest
import slow_evaluator
import torch
from slow_evaluator import as_rows, make_split, random_case, slow_order, slow_scores

from reid_bench.contracts import UserError
from reid_bench.evaluation import neighbours
from reid_bench.evaluation.evaluate import collapsed_modalities, evaluate
from reid_bench.evaluation.labels import Labels
from reid_bench.evaluation.metrics import Scorer
from reid_bench.evaluation.nearest import nearest, smallest
from reid_bench.evaluation.offset import common_direction


def exact_distances(features):
    """By differences in extended precision, where no offset cancels anything."""
    unit = features.astype(np.longdouble)
    unit /= np.sqrt((unit**2).sum(axis=1, keepdims=True))
    return np.array([((unit - row) ** 2).sum(axis=1) for row in unit], float)


@pytest.mark.parametrize("route", ["plain", "stored", "streamed"])
@pytest.mark.parametrize(
    ("offset", "dtype", "tiles"),
    [(100, "f4", 1), (100, "f4", 128), (3, "f4", 128), (-1e4, "f4", 8), (1e7, "f8", 1), (1e7, "f8", 8)],
)
def test_an_offset_leaves_the_scores_exact_at_any_width(monkeypatch, route, offset, dtype, tiles):
    split, signal = random_case(1, images=90, width=16)
    features = (offset + 0.2 * signal.astype(float)).astype(dtype)
    monkeypatch.setattr(slow_evaluator, "squared_distances", exact_distances)
    monkeypatch.setattr(neighbours, "MOST_IMAGES", 0 if route == "streamed" else 1000)
    scores = evaluate(split, np.tile(features, tiles), rerank=route != "plain")["p"]
    np.testing.assert_allclose(as_rows(scores), slow_scores(split, features, route != "plain"), 1e-6)


def test_a_few_features_without_the_offset_do_not_hide_it():
    signal = random_case(2, images=90, width=128)[1]
    features = 100 + 0.2 * signal
    features[[20, 89]] = signal[[20, 89]]
    expected = exact_distances(features)[:20, 20:].argsort(axis=1, kind="stable")[:, :60]
    assert nearest(features[:20], features[20:], 60)[0].tolist() == expected.tolist()
    assert nearest(features[:1], features[20:], 60)[0].tolist() == expected[:1].tolist()


def test_ordinary_features_stay_in_single_precision():
    noise = np.random.default_rng(0).normal(size=(32, 2048))
    for features in (noise, noise.clip(0), 3 + noise, noise[np.arange(32) % 3]):  # cosines up to 0.9; copies
        assert common_direction(features) is None


@pytest.mark.parametrize(("people", "images"), [(4, 2), (20, 1), (40, 6)])
def test_features_are_collapsed_only_if_their_differences_tell_nobody_apart(people, images):
    person = np.tile(np.repeat(np.arange(people), images), 2)
    half, rng = len(person) // 2, np.random.default_rng(0)
    split = make_split(person, [0] * len(person), [(range(half), range(half, 2 * half))])
    noise, constant = rng.normal(size=(len(person), 256)), rng.normal(size=256)
    signal = rng.normal(size=(people, 256))[person] + noise

    def collapsed(features):
        return collapsed_modalities(split, np.asarray(features, np.float32))

    assert collapsed(100 + 0.1 * signal) == []
    in_bf16 = torch.tensor(constant * (1 + 1e-3 * noise)).bfloat16().float()
    mostly = np.where(person[:, None] < people // 5, signal, constant)
    for features in (constant + 0 * noise, constant + 1e-7 * noise, in_bf16, mostly):
        assert collapsed(features) == ["visible", "infrared"]
    assert collapsed(np.vstack([constant + 1e-7 * noise[:half], signal[half:]])) == ["infrared"]


VALUES = np.float32([-np.inf, -3e38, -0.9, -1e-45, -0.0, 0.0, 1e-45, 0.1, 3e38, np.inf])


@pytest.mark.parametrize("seed", range(6))
def test_distances_of_either_sign_rank_as_a_stable_sort_does(seed):
    split = random_case(seed)[0]
    protocol, draw = split.protocols[0], split.protocols[0].draws[2]
    distances = np.random.default_rng(seed).choice(VALUES, (len(draw.queries), len(draw.gallery)))
    outcomes = Scorer(Labels(split.test), protocol, draw.gallery)(draw.queries, distances)
    for query, row, outcome in zip(draw.queries, distances, outcomes, strict=True):
        people = [split.test[image].identity for image in slow_order(split, query, draw.gallery, row)]
        places = 1 + np.flatnonzero(np.array(people) == (person := split.test[query].identity))
        listed = list(dict.fromkeys(people)) if protocol.cmc == "identities" else people
        precisions = np.arange(1, len(places) + 1) / places
        expected = [listed.index(person) + 1, precisions.mean(), precisions[-1]] if len(places) else [0] * 3
        assert outcome.tolist() == pytest.approx(expected)
    assert smallest(distances, 7)[0].tolist() == distances.argsort(axis=1, kind="stable")[:, :7].tolist()


@pytest.mark.parametrize("nan", [np.nan, -np.nan])
def test_a_distance_that_is_nan_is_refused(nan):
    split, distances = make_split("aab", "011", [([0], [1, 2])]), np.float32([[0.5, nan]])
    with pytest.raises(UserError, match="NaN"):
        Scorer(Labels(split.test), split.protocols[0], np.array([1, 2]))(np.array([0]), distances)
    with pytest.raises(UserError, match="NaN"):
        smallest(distances, 1)
