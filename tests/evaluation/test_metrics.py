import numpy as np
import pytest
from slow_evaluator import as_rows, make_split, random_case, slow_scores
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from reid_bench.contracts import UserError
from reid_bench.evaluation import blocks, metrics, vectors
from reid_bench.evaluation import evaluate as evaluator
from reid_bench.evaluation.blocks import multiply_tiles
from reid_bench.evaluation.evaluate import evaluate


def at_angles(*degrees):
    return np.column_stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))]).astype(np.float32)


@pytest.mark.parametrize(("cmc", "rank"), [("images", 4), ("identities", 3)])
def test_a_ranking_worked_out_by_hand(cmc, rank):
    split = make_split("abbcaca", "0111111", [([0], range(1, 7))], cmc=cmc)
    scores = evaluate(split, at_angles(0, 10, 20, 30, 40, 50, 60))["p"]
    assert as_rows(scores)[0] == pytest.approx([0, 0, rank, (1 / 4 + 2 / 6) / 2, 2 / 6])


@pytest.mark.parametrize(
    ("kind", "width"), [("spread", 8), ("spread", 70), ("copies", 8), ("copies", 131), ("signs", 7)]
)
def test_scores_equal_those_of_the_definition(kind, width):
    for seed in range(30):
        split, features = random_case(seed, kind=kind, width=width)
        np.testing.assert_allclose(
            as_rows(evaluate(split, features)["p"]), slow_scores(split, features), 1e-6
        )


def test_scores_do_not_depend_on_the_size_of_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "IN_MEMORY", 300)
    monkeypatch.setattr(evaluator, "IN_CACHE", 130)
    monkeypatch.setattr(metrics, "IN_CACHE", 50)
    monkeypatch.setattr(vectors, "IN_CACHE", 500)
    monkeypatch.setattr(vectors, "TILE", 5000)
    for seed in range(6):
        split, features = random_case(seed, kind="copies", width=70)
        np.testing.assert_allclose(
            as_rows(evaluate(split, features)["p"]), slow_scores(split, features), 1e-6
        )


def test_equal_vectors_go_by_gallery_order_at_any_length():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(74, 2048)).astype(np.float32)
    features[37:] = features[37] * 2.0 ** rng.integers(-3, 4, (37, 1))
    split = make_split([*range(37)] * 2, [0] * 74, [(range(37), range(73, 36, -1))])
    assert evaluate(split, features)["p"].rank.tolist() == list(range(37, 0, -1))


def test_a_query_with_no_match_left_counts_in_nothing():
    rules = {"excluded_cameras": frozenset({("3", "2")})}
    split = make_split("abcab", "36622", [([0, 1, 2], [3, 4])], **rules)
    scores = evaluate(split, at_angles(0, 10, 20, 30, 40))["p"]
    assert scores.query.tolist() == [1]
    assert scores.metrics() == {"rank1": 0, "rank5": 100, "rank10": 100, "rank20": 100, "mAP": 50, "mINP": 50}


@pytest.mark.parametrize("width", [8, 70])
@pytest.mark.parametrize(("dtype", "power"), [(np.float32, 120), (np.float32, -100), (np.float64, 900)])
def test_huge_and_tiny_features_score_as_ordinary_ones(dtype, power, width):
    split, features = random_case(1, width=width)
    scores = evaluate(split, np.ldexp(features.astype(dtype), power))["p"]
    np.testing.assert_allclose(as_rows(scores), slow_scores(split, features), 1e-6)


@pytest.mark.parametrize("dtype", [np.float16, np.int8, ">f4"])
def test_features_of_any_numeric_type_and_layout_are_scored_and_left_alone(dtype):
    split, features = random_case(2, width=70)
    features = np.asfortranarray((features * 80).clip(-128, 127).astype(dtype))
    features.flags.writeable = False
    np.testing.assert_allclose(as_rows(evaluate(split, features)["p"]), slow_scores(split, features), 1e-6)


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity"), (0, "zeros")])
def test_a_faulty_feature_is_refused_by_its_image(value, word):
    features = at_angles(0, 10, 0)
    features[2, 0] = value
    with pytest.raises(UserError, match=rf"1/b/2\.jpg.*{word}"):
        evaluate(make_split("aab", "011", [([0], [1, 2])]), features)


def test_features_of_another_count_are_refused():
    with pytest.raises(UserError, match="3 test images"):
        evaluate(make_split("aab", "011", [([0], [1, 2])]), at_angles(0, 10))


@pytest.mark.parametrize("rerank", [False, True])
@pytest.mark.parametrize("draw", [([0], [1, 2]), ([0], []), ([], [1])])
def test_a_protocol_without_any_match_is_refused(draw, rerank):
    with pytest.raises(UserError, match="p: no query has a true match"):
        evaluate(make_split("abc", "011", [draw], cmc="identities"), at_angles(0, 10, 20), rerank=rerank)


def test_only_collapsed_features_draw_a_warning(caplog):
    split = make_split("abcabc", "000111", [([0, 1, 2], [3, 4, 5])])
    evaluate(split, at_angles(0, 10, 20, 0, 10, 20))
    assert not caplog.text
    evaluate(split, at_angles(5, 5, 5.001, 0, 10, 20))
    assert "collapsed: most infrared images" in caplog.text


@pytest.mark.parametrize("rerank", [False, True])
def test_features_in_another_order_and_among_others_score_the_same(rerank):
    split, features = random_case(3, images=90, width=70)
    order = np.random.default_rng(0).permutation(120)[:90]
    saved = np.full((120, 70), np.nan, np.float32)
    saved[order] = features
    scores = evaluate(split, saved, order=order, rerank=rerank)["p"]
    np.testing.assert_allclose(as_rows(scores), slow_scores(split, features, rerank=rerank), 1e-6)


def test_features_of_very_different_lengths_in_one_file_score_as_unit_ones():
    split, features = random_case(4, images=90, width=70)
    powers = np.random.default_rng(0).integers(-100, 100, (90, 1))
    scores = evaluate(split, np.ldexp(features, powers))["p"]
    np.testing.assert_allclose(as_rows(scores), slow_scores(split, features), 1e-6)


def test_scoring_limits_the_blas_only_while_it_multiplies_and_leaves_the_features_alone():
    split, features = random_case(5, images=90, width=70)
    before = features.copy()
    with threadpool_limits(2, "blas"):
        threads = threadpool_info()
        evaluate(split, features, rerank=True)
        assert threadpool_info() == threads
        inside = []
        multiply_tiles(lambda _: inside.extend(ThreadpoolController().info()), range(3))
    assert min(x["num_threads"] for x in inside if x["user_api"] == "blas") == 1
    assert (features == before).all()
