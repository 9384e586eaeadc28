import json
from collections import Counter

import pytest
from fake_runs import fake_row
from rich.cells import cell_len

from reid_bench.api import leaderboard
from reid_bench.results.published import quotes

ROW = {"suite": "ablation", "table": "GSMEN", "dataset": "sysu", "conditions": ["plain", "reranked"]}


def test_published_numbers_print_without_a_run_and_keep_both_papers_figures(cli):
    rows = json.loads(cli("leaderboard", "--published", "--format", "json").out)
    figures = {
        row["table"]: row["rank1"] for row in rows if (row["row"], row["column"]) == ("cm-SSFT", "All-Search")
    }
    assert figures == {"DAEMCL, Table 1": 47.70, "GSMEN, Table 1": 61.60}
    assert {row["status"] for row in rows} == {"quoted"}


def test_published_tables_fit_100_columns_and_mark_no_best(cli):
    text = cli("leaderboard", "--published").out
    assert max(map(cell_len, text.splitlines())) <= 100
    assert "72.97" in text
    assert "*" not in text


def test_a_quoted_figure_stands_beside_its_own_condition_and_protocols(tmp_path):
    fake_row(tmp_path, "B", ap=lambda *_: [0.5] * 2, **ROW)
    board = leaderboard(tmp_path)
    gaps = {(r["condition"], r["protocol"]): r["mAP_minus_quoted"] for r in board.rows() if r["mAP_quoted"]}
    assert gaps == {
        ("reranked", f"sysu/{kind}/{search}/single"): pytest.approx(50 - figure)
        for kind in ("official", "community")
        for search, figure in (("all", 60.81), ("indoor", 67.01))
    }
    text = " ".join(str(board).split())
    assert "quoted [1] | 62.73 60.81 | 66.32 67.01 difference | +37.27 -10.81 | +33.68 -17.01" in text
    assert "[1] quoted from GSMEN, Table 2, not measured here. Re-ranking: yes" in text


@pytest.mark.parametrize(
    "other",
    [
        {"dataset": "synthetic"},
        {"dataset": "regdb"},
        {"split": "val"},
        {"table": "T"},
        {"suite_file": "/mine/ablation.yaml"},
    ],
)
def test_nothing_is_quoted_beside_other_data_or_another_table(tmp_path, other):
    fake_row(tmp_path, "B", **ROW | other)
    assert {row["source"] for row in leaderboard(tmp_path).rows()} == {None}


def test_no_measured_row_has_two_quotes():
    places = [(q.dataset, b.suite, b.row, c) for q in quotes() for b in q.row.beside for c in b.conditions]
    assert set(Counter(places).values()) == {1}
