"""`--layout main`: one table of all methods and datasets."""

import csv
import io
import json

import pytest
from fake_runs import fake_row

from reid_bench.api import leaderboard
from reid_bench.contracts import UserError

FULL = {"scale": "paper", "steps": None, "record": {"steps": 50_000}, "suite": "mine"}
TRIALS = {"trials": 10, "trial_numbers": range(1, 11)}


def row(out, label, ap, dataset="sysu", **fields):
    """Its mAP is `100 * ap`, and its Rank-1 is 100 from a half up."""
    usual = FULL | (TRIALS if dataset == "regdb" else {})
    return fake_row(
        out, label, ap=ap if callable(ap) else lambda *_: [ap] * 4, dataset=dataset, **usual | fields
    )


def sheet(*folder, **options):
    text = leaderboard(*folder, layout="main", **options).render("csv")
    rows = list(csv.DictReader(io.StringIO(text)))
    keyed = {(each["section"], each["Method"]): each for each in rows}
    assert len(keyed) == len(rows)
    return keyed


def test_a_row_is_gathered_from_three_datasets_under_the_papers_names(tmp_path):
    for dataset, ap in {"llcm": 0.25, "regdb": 0.5, "sysu": 0.875}.items():
        row(tmp_path, "Ours", ap, dataset)
    (table,) = leaderboard(tmp_path, layout="main").formatted()
    assert [(group.over, group.heading) for group in table.groups[2:]] == [
        ("SYSU-MM01", "All-Search"), ("SYSU-MM01", "Indoor-Search"), ("RegDB", "VIS to IR"),
        ("RegDB", "IR to VIS"), ("LLCM", "IR to VIS"), ("LLCM", "VIS to IR"),
    ]  # fmt: skip
    (ours,) = [line for line in table.lines if line.section == "Measured"]
    assert [cells[1].text for cells in ours.cells[2:]] == [
        x for x in ("87.50", "50.00", "25.00") for _ in "ab"
    ]
    assert list(filter(None, table.new_sections()))[:3] == ["Quoted", "Measured", "Quoted, re-ranked"]


def test_the_papers_figures_appear_once_each_and_their_ablations_not_at_all():
    found = sheet()
    agw = found["Quoted", "AGW"]
    assert (agw["Venue"], agw["SYSU-MM01 Indoor-Search mAP"], agw["LLCM IR to VIS R-1"]) == (
        "TPAMI 2021", "62.9700", "49.1300",
    )  # fmt: skip
    assert agw["LLCM VIS to IR R-1"] == ""  # what its source calls so has infrared queries
    assert found["Quoted, re-ranked", "GSMEN"]["Venue"] == "Sensors 2023"
    assert ("Quoted, with attribute labels", "DAEMCL") in found
    assert not {method for _, method in found} & {"B+CEM", "Base", "SCHP", "XIV-ReID"}
    assert [found["Quoted", x]["SYSU-MM01 Galleries"] for x in ("SAAI", "DNS", "DDAG")] == [
        "official", "community", "unknown",
    ]  # fmt: skip


def test_best_and_second_are_among_quoted_and_measured_rows_of_one_kind(tmp_path):
    row(tmp_path, "Ours", 0.75, conditions=["plain", "reranked", "oracle-attributes", "mirrored"])
    objects = leaderboard(tmp_path, layout="main", metrics="mAP").rows()
    marked = {
        (x["section"], x["method"]): "best" if x["best"] else "second"
        for x in objects
        if x["column"] == "SYSU-MM01 All-Search" and (x["best"] or x["second"])
    }
    assert marked == {
        ("Measured", "Ours"): "best",
        ("Quoted", "DNS"): "second",
        ("Measured, re-ranked", "Ours"): "best",
    }
    assert {x["condition"] for x in objects} == {"quoted", "plain", "reranked"}


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"scale": "small"}, "small scale"),
        ({"overrides": {"train.steps": 5000}, "record": {"steps": 5000}}, "5,000 steps"),
        ({"record": {"steps": 200}}, "200 steps"),
        ({"trial_numbers": [1, 2]}, "2 of 10 trials"),
        (
            {"note": "Scores will not compare with published ones, as this copy differs."},
            "data unlike the published",
        ),
    ],
)
def test_a_small_or_partial_score_is_marked_in_every_format_and_is_never_the_best(tmp_path, fields, reason):
    row(tmp_path, "Ours", 1.0, "regdb", **fields)
    board = leaderboard(tmp_path, layout="main")
    ours = [x for x in json.loads(board.render("json")) if x["row"] == "Ours"]
    assert [(x["partial"], x["best"], x["second"]) for x in ours] == [([reason], [], [])] * 2
    for format, marked in {
        "table": "100.00†",
        "markdown": "100.00†",
        "latex": r"100.00\rlap{$^\dagger$}",
    }.items():
        text = " ".join(board.render(format).split())
        assert text.count(marked) == text.count("100.00") == 4 and reason in text
    (line,) = [x for (section, _), x in sheet(tmp_path).items() if section == "Measured"]
    assert "RegDB VIS to IR mAP" in line["partial"] and reason in line["notes"]


def test_a_row_with_a_failed_seed_is_partial_and_one_without_a_score_is_named(tmp_path, caplog):
    (row(tmp_path, "Ours", 0.9, seeds=(0, 1))[1] / "record.json").unlink()
    row(tmp_path, "Other", 0.9, skipped="no masks.")
    assert {tuple(x["partial"]) for x in leaderboard(tmp_path, layout="main", published=False).rows()} == {
        ("some runs unfinished",)
    }
    assert "Other on sysu (skipped)" in caplog.text


@pytest.mark.parametrize(("galleries", "has"), [("official", "official"), ("community", "community")])
def test_the_galleries_are_chosen_and_named(tmp_path, galleries, has):
    fake_row(tmp_path, "Ours", dataset="sysu", **FULL)
    usual = {x["protocol"]: x["mAP"] for x in leaderboard(tmp_path).rows()}
    line = sheet(tmp_path, galleries=galleries)["Measured", "Ours"]
    assert line["SYSU-MM01 Galleries"] == has
    assert float(line["SYSU-MM01 All-Search mAP"]) == pytest.approx(
        usual[f"sysu/{has}/all/single"], abs=0.005
    )


def test_without_the_official_galleries_the_table_says_community(tmp_path):
    row(tmp_path, "Ours", 0.5, protocols=["sysu/community/all/single"])
    assert sheet(tmp_path)["Measured", "Ours"]["SYSU-MM01 Galleries"] == "community"


def test_own_data_gets_its_columns_and_note_and_equal_budgets_are_ranked(tmp_path):
    for label, ap in {"A": 0.25, "B": 0.75}.items():
        fake_row(tmp_path, label, ap=lambda seed, _, ap=ap: [ap + seed / 8], seeds=(0, 1), note="Generated.")
    line = sheet(tmp_path)["Measured", "B"]
    assert (line["synthetic IR to VIS mAP"], line["synthetic IR to VIS mAP sd"]) == ("81.2500", "8.8400")
    assert "synthetic IR to VIS mAP" in line["best"] and "synthetic: Generated." in line["data"]
    fake_row(tmp_path, "C", table="Longer", steps=400)
    assert sheet(tmp_path)["Measured", "B"]["best"] == ""


def test_rows_of_one_label_are_told_apart_and_held_out_people_stay_out(tmp_path, caplog):
    row(tmp_path, "Base", 0.25, table="One")
    row(tmp_path, "Base", 0.5, table="Two")
    row(tmp_path, "Tuned", 0.75, table="Two", split="val")
    assert list(sheet(tmp_path, published=False)) == [("Measured", "One: Base"), ("Measured", "Two: Base")]
    assert "--split val" in caplog.text


def test_rows_and_conditions_choose_among_quoted_and_measured(tmp_path, cli):
    row(tmp_path, "Ours", 0.75, conditions=["plain", "reranked"])
    row(tmp_path, "Other", 0.5)
    assert list(sheet(tmp_path, rows="ours,AGW,GSMEN", conditions="plain")) == [
        ("Quoted", "AGW"),
        ("Measured", "Ours"),
    ]
    assert "Did you mean 'Ours'" in cli("leaderboard", tmp_path, "--layout", "main", "--rows", "Uors").err
    with pytest.raises(UserError, match="no layout 'mian'"):
        leaderboard(tmp_path, layout="mian")


def test_pieces_of_a_wide_table_share_its_number_and_have_no_row_of_dashes(tmp_path):
    row(tmp_path, "Ours", 0.5, "regdb")
    for name in ("north", "south"):
        fake_row(tmp_path, "Ours", seeds=(0, 1), fingerprint=name)
    text = leaderboard(tmp_path, layout="main").render("latex")
    assert (
        text.count("label{tab:main}") == 1
        and text.count("addtocounter") == text.count("begin{table*}") - 1 == 1
    )
    assert text.count("cmGAN") == 1


@pytest.mark.parametrize("folder", ["/home/ada/data", "/home/ada lovelace/my data", r"C:\Users\ada"])
def test_a_path_in_a_rows_note_does_not_reach_a_paper(tmp_path, folder):
    row(tmp_path, "Base", 0.5)
    row(tmp_path, "Other", 0.5, skipped=f"no file. Pass --set x={folder}/RegDB. See runs/log.txt.")
    board = leaderboard(tmp_path)
    assert "ada" in str(board)
    for format in ("latex", "markdown"):
        assert "x=.../RegDB. See runs/log.txt" in board.render(format) and "ada" not in board.render(format)
