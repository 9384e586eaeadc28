"""Two machines' output folders, named together or copied into one."""

import json
import shutil
from pathlib import Path

import pytest
import trees

from reid_bench import api

A, B = ("s / T", "A"), ("s / T", "B")


@pytest.fixture
def machines(study):
    """`one` has seed 0 of both rows. `two` has seeds 0 and 1, from other copies of the suite and the data."""
    shutil.copytree("site", "far/copy")
    shutil.copy("s.yaml", "far")
    study.run("--out one")
    study.run("--out two --seeds 0,1 --suite far/s.yaml --root far/copy")
    return study


def scores(board):
    return {key: (row["seeds"], row["mAP"], row["mAP_change_low"]) for key, row in board.items()}


def test_seeds_join_without_the_dataset_and_one_that_both_have_counts_once(machines):
    machines.run("--out one --seeds 2")
    machines.run("--out all --seeds 0,1,2")
    for folder in ("site", "far"):
        shutil.rmtree(folder)
    board = machines.board("one two")
    assert scores(board) == scores(machines.board("all")) == scores(machines.board("two one ./one"))
    assert [Path(name).parts[0] for name in board[A]["runs"]] == ["one", "two", "one"]
    assert all(Path(name, "record.json").exists() for name in board[A]["runs"])


def test_rows_from_two_folders_make_one_table(study):
    study.run("--out one --rows A")
    study.run("--out two --rows B")
    board = study.board("one two")
    assert board[B]["mAP_change"] == pytest.approx(board[B]["mAP"] - board[A]["mAP"])


def test_a_row_with_another_config_under_the_same_label_is_not_joined(study):
    study.run("--out one")
    study.edit("A: {}", "A: {head: Average}")
    study.run("--out two --seeds 1")
    board = study.board("one two")
    assert [(label, row["seeds"]) for (_, label), row in board.items()] == [
        ("A", [0]),
        ("B", [0, 1]),
        ("A", [1]),
        ("B", [0, 1]),
    ]
    assert {title for title, _ in board} == {f"s / T (in {x}, with its own A)" for x in ("one", "two")}
    shutil.copytree("two", "one", dirs_exist_ok=True)
    first, second = dict.fromkeys(title for title, _ in study.board("one"))
    study.type(f"runs one --prune --yes --forget {second.partition('definition ')[2][:6]}")
    assert first != second and list(study.board("one")) == [A, B]


def test_other_data_under_the_same_path_is_not_joined(study):
    study.run("--out one --rows A")
    trees.picture(Path("site/images/cam1/p12/0.png"), 99, False)
    study.run("--out two --rows A --seeds 1")
    assert [
        row["seeds"]
        for row in api.leaderboard(["one", "two"], conditions="plain", protocols="ir-to-vis").rows()
    ] == [[0], [1]]


def test_a_seed_that_scored_otherwise_elsewhere_is_named_and_the_first_counts(machines):
    first = machines.board("one")[A]
    file = Path("two", first["runs"][0], "record.json")
    record = json.loads(file.read_text())
    record["scores"]["plain"]["manifest/ir-to-vis"]["mAP"] = 100.0
    record["provenance"]["finished"] = "2999"
    file.write_text(json.dumps(record))
    row = machines.board("two one")[A]
    assert row["runs"][0] == str(Path("one", first["runs"][0])) and "repeats seed 0" in row["remarks"][0]


def test_copying_one_folder_over_another_loses_no_table(machines):
    machines.run("--out one --rows A --steps 1")
    joined = scores(machines.board("one two"))
    shutil.copytree("two", "one", dirs_exist_ok=True)
    assert scores(machines.board("one")) == joined
    assert machines.runs("one --prune") == []


def test_without_the_index_the_runs_give_the_same_tables(study):
    study.run()
    study.edit("A: {}", "A: {head: Average}")
    study.run("--seeds 0,1")
    before = study.board()
    Path("runs/index.json").write_text('{"format": 2, "tab')
    assert study.board() == before and "Move it away" in study.type("runs runs --prune", status=1).err
    Path("runs/index.json").unlink()
    assert study.board() == before and len(study.runs("runs --prune")) == 1


def test_a_mistyped_folder_among_several_is_refused(machines):
    assert "tow holds no results" in machines.type("leaderboard one tow", status=1).err


def test_one_report_is_made_of_both(machines):
    page = Path(machines.type("report one two --no-people --device cpu").out.strip())
    assert page == Path("one/report/index.html")
    assert "2 seeds" in page.read_text() and 'class="missing"' not in page.read_text()
