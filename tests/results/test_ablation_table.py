"""`--layout ablation`: a column for each module, worked out from the rows' configs."""

import csv
import io

import pytest
from fake_suites import fake_suite

from reid_bench.api import leaderboard
from reid_bench.results.modules import modules


def columns(out, table):
    objects = leaderboard(out, layout="ablation", tables=table, protocols="ir-to-vis").rows()
    return {each["row"]: each["modules"] for each in objects}


def test_both_papers_ablations_get_their_papers_ticks(tmp_path):
    fake_suite(tmp_path, "ablation")
    for table, names in {"DAEMCL": ["AIE", "AEE", "MCL"], "GSMEN": ["CEM", "CGS"]}.items():
        found = columns(tmp_path, table)
        assert found.pop("Attributes only", None) is None and len(found) == 4
        assert found == {label: {name: name in label for name in names} for label in found}
    board = leaderboard(tmp_path, layout="ablation", tables="GSMEN")
    assert [
        board.render(x).count(tick) for x, tick in {"table": "✓", "markdown": "✓", "latex": "surd"}.items()
    ] == [4] * 3
    assert "The column CGS is the setting sampler." in str(board)
    sheet = list(csv.DictReader(io.StringIO(board.render("csv"))))
    assert [(x["row"], x["CEM"], x["CGS"]) for x in sheet[1:3]] == [
        ("B+CEM", "yes", "no"),
        ("B+CGS", "no", "yes"),
    ]
    assert float(sheet[1]["synthetic IR to VIS mAP"]) == pytest.approx(board.rows()[2]["mAP"], abs=0.005)


def test_a_sweep_shows_its_values_and_other_methods_get_no_columns(tmp_path):
    for name in ("fusion", "methods"):
        fake_suite(tmp_path, name)
    found = columns(tmp_path, "Fusion")
    assert found["Concatenate"] == {"fusion": "Concat", "fusion.stage": ""}
    assert found["Add at stage 0"] == {"fusion": "Add", "fusion.stage": "0"}
    assert "differ in too many settings" in str(leaderboard(tmp_path, layout="ablation", tables="Methods"))


GATE = {"blocks": {"gate": {"type": "Gate", "after": "layer3"}}}
SMOOTH = {"losses": {"identity": {"type": "Identity", "smoothing": 0.1}}}
BASE = {
    "blocks": {},
    "losses": {"identity": {"type": "Identity", "smoothing": 0.0}},
    "fusion": {"type": "NoFusion"},
}


@pytest.mark.parametrize(
    ("rows", "names", "expected"),
    [
        ({"A": {}, "B": GATE}, {}, {"Gate": [False, True]}),
        ({"Full": GATE, "w/o gate": {}}, {}, {"Gate": [True, False]}),
        ({"A": {}, "B": SMOOTH}, {}, {"losses.identity.smoothing": ["0", "0.1"]}),
        ({"A": {}, "A + LS": SMOOTH}, {}, {"LS": [False, True]}),
        ({"A": {}, "B": SMOOTH}, {"LS": "losses.identity.smoothing=1e-1"}, {"LS": [False, True]}),
        ({"A": {}, "B": SMOOTH}, {"eps": "losses.identity.smoothing"}, {"eps": ["0", "0.1"]}),
        ({"A": {}, "B": {"fusion": {"type": "Add", "stage": 2}}}, {}, {"Add": [False, True]}),
        # A label that no setting follows makes no tick.
        ({"A": GATE, "A+X": GATE, "C": {}}, {}, {"Gate": [True, True, False]}),
        (
            {"A": {}, "B": GATE, "C": {"blocks": {"gate": {"type": "Gate", "after": "layer4"}}}},
            {},
            {"Gate": [False, True, True], "blocks.gate.after": ["", "layer3", "layer4"]},
        ),
        (
            {"A": {"augmentations": {"a": {}, "b": {}}}, "B": {"augmentations": {"b": {}, "a": {}}}},
            {},
            {"augmentations (order)": ["a, b", "b, a"]},
        ),
    ],
)
def test_columns_follow_the_settings(rows, names, expected):
    found = modules(list(rows), [BASE | each for each in rows.values()], names)
    assert {column.name: column.values for column in found} == expected


def test_a_second_change_that_hides_behind_a_tick_is_named():
    (column,) = modules(["A", "A+Gate"], [BASE, BASE | GATE | SMOOTH], {})
    assert column.keys == ["losses.identity.smoothing", "blocks.gate"]
