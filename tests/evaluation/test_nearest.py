import numpy as np
import pytest
from slow_evaluator import random_case, slow_order, squared_distances

from reid_bench.contracts import UserError
from reid_bench.evaluation import nearest as module
from reid_bench.evaluation.nearest import nearest, ranked, smallest


@pytest.mark.parametrize("top", [0, 1, 7, 500])
@pytest.mark.parametrize(("kind", "width"), [("spread", 70), ("copies", 70), ("signs", 5)])
def test_the_nearest_images_are_the_head_of_a_stable_sort(kind, width, top, monkeypatch):
    monkeypatch.setattr(module, "IN_MEMORY", 300)
    _, features = random_case(3, kind=kind, width=width)
    distances = squared_distances(features)[:20, 20:]
    found, similarity = nearest(features[:20], features[20:], top)
    assert found.tolist() == distances.argsort(axis=1, kind="stable")[:, :top].tolist()
    np.testing.assert_allclose(similarity, 1 - np.sort(distances, axis=1)[:, :top] / 2, atol=1e-6)


def test_features_of_different_lengths_are_refused():
    with pytest.raises(UserError, match="3 values and the gallery's 4"):
        nearest(np.ones((1, 3), np.float32), np.ones((1, 4), np.float32), 1)


@pytest.mark.parametrize("top", [5, 500])
def test_a_ranking_leaves_out_what_the_protocol_drops(top):
    split, features = random_case(1, kind="copies")
    protocol, distances = split.protocols[0], squared_distances(features)
    draw = protocol.draws[2]
    rankings = ranked(split, protocol, 2, features, draw.queries, top)
    for query, ranking in zip(draw.queries, rankings, strict=True):
        expected = slow_order(split, query, draw.gallery, distances[query, draw.gallery])[:top]
        assert (ranking.query, ranking.gallery.tolist()) == (query, expected)
        assert ranking.match.tolist() == [
            split.test[i].identity == split.test[query].identity for i in expected
        ]
        np.testing.assert_allclose(ranking.similarity, 1 - distances[query, expected] / 2, atol=1e-6)


@pytest.mark.parametrize("levels", [3, 400, 10**6])
@pytest.mark.parametrize(("width", "top"), [(1013, 1), (1013, 21), (67, 2), (4, 4)])
def test_the_smallest_of_a_wide_row_are_found_wherever_they_lie(width, top, levels):
    distances = np.random.default_rng(0).integers(0, levels, (30, width)).astype(np.float32)
    distances[0].sort()
    distances[1] = distances[0, ::-1]
    columns, values = smallest(distances, top)
    assert columns.tolist() == distances.argsort(axis=1, kind="stable")[:, :top].tolist()
    assert values.tolist() == np.sort(distances, axis=1)[:, :top].tolist()
