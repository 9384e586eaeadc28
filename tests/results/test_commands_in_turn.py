"""No command displaces a result, and an edit of the suite redefines its table."""

import json
import os
import shutil
from pathlib import Path

import pytest
import tiny
import trees

from reid_bench import api
from reid_bench.config.changes import parse_change
from reid_bench.results.folder import editing
from reid_bench.results.index import override_text
from reid_bench.suites.attempt import attempt
from reid_bench.suites.execute import execute

A, B = ("s / T", "A"), ("s / T", "B")


def table_lines(text):
    return [line for line in text.splitlines() if "|" in line]


@pytest.mark.parametrize(
    ("debug", "title"),
    [
        ("--rows A --set optimizer.lr=0.5", "s / T (optimizer.lr=0.5)"),
        ("--rows A --steps 1", "s / T (train.steps=1)"),
        ("--rows A --precision fp32", "s / T (train.precision=fp32)"),
    ],
)
def test_overrides_make_a_table_of_their_own(study, debug, title):
    study.run("--seeds 0,1")
    before = study.board()
    assert title in study.run(debug).out
    after = study.board()
    assert list(after) == [A, B, (title, "A")] and after[title, "A"]["seeds"] == [0]
    assert "0 to do" in study.run().err
    assert {key: study.board()[key] for key in before} == before


def test_a_table_with_overrides_takes_in_the_rows_that_they_leave_alone(study):
    study.run("--seeds 0,1")
    printed = study.run("--rows B --seeds 0,1 --set losses.triplet.margin=2")
    board, title = study.board(), "s / T (losses.triplet.margin=2)"
    assert "0 done, 2 to do" in printed.err and board[title, "A"]["runs"] == board[A]["runs"]
    assert board[title, "B"]["mAP_change"] == pytest.approx(board[title, "B"]["mAP"] - board[A]["mAP"])


def test_the_order_and_spelling_of_overrides_make_no_second_table(study):
    study.run("--rows A --steps 1 --set optimizer.lr=1e-3 --set optimizer.momentum=0")
    study.run(
        "--rows B --set optimizer.momentum=0 --set train.steps=1 --set optimizer.lr=0.001 --scale small"
    )
    assert len({title for title, _ in study.board()}) == 1


def test_overrides_whose_order_matters_displace_nothing(study):
    for order in (1, -1):
        study.run(f"--rows A {' '.join(['--set head=GeM', '--set head.power=2'][::order])}")
    assert [bool(run["used_by"]) for run in study.runs()] == [True, True]


def test_an_edited_suite_redefines_its_table_and_run_and_leaderboard_agree(study):
    study.run()
    old = {run["folder"] for run in study.runs()}
    study.edit(
        "      augmentations: null\n    rows:\n      A:", "      optimizer.lr: 0.01\n    rows:\n      Base:"
    )
    printed = study.run()
    assert "no table uses 2 of the finished runs" in printed.err
    assert table_lines(printed.out) == table_lines(study.type("leaderboard runs").out)
    assert list(study.board()) == [("s / T", "Base"), B]
    assert {run["folder"]: run["row"] for run in study.runs() if not run["used_by"]}.keys() == old

    study.edit("A", "A")
    assert "0 to do" in study.run().err
    assert {name for row in study.board().values() for name in row["runs"]} == old


def test_a_row_that_an_edit_changed_is_not_ranked_by_its_old_runs(study):
    study.run()
    study.edit("augmentations: null", "optimizer.lr: 0.01")
    study.run("--rows B")
    board = study.board()
    assert (board[A]["status"], board[A]["mAP"], board[B]["mAP_change"]) == ("missing", None, None)


def test_renamed_rows_and_tables_keep_all_their_seeds(study):
    study.run("--seeds 0,1")
    study.edit("  T:", "  U:")
    Path("s.yaml").write_text(Path("s.yaml").read_text().replace("B:", "C:"))
    assert "0 to do" in study.run("--rows A").err
    assert {key: row["seeds"] for key, row in study.board().items()} == {
        ("s / U", "A"): [0, 1],
        ("s / U", "C"): [0, 1],
    }


def test_a_debug_table_says_that_its_suite_has_since_been_edited(study):
    study.run("--rows A --steps 1")
    study.edit("A: {}", "A: {head: Average}")
    study.run("--rows A")
    assert list(study.board()) == [("s / T (train.steps=1, before an edit of the suite or its code)", "A"), A]


def test_a_table_says_that_its_plugin_has_since_been_edited(study, plugin):
    for source, steps in ((tiny.SHRINK, 1), (tiny.SHRINK.replace("mean()", "amax()"), 2)):
        study.run(f"--rows A --plugin {plugin(source)} --set losses.mine=Shrink --steps {steps}")
    assert ["before an edit" in title for title, _ in study.board()] == [True, False]


def test_adding_or_renaming_a_row_outdates_no_table(study):
    study.run("--rows A")
    study.edit("B: {losses.triplet: Triplet}", "New: {head: Average}\n      C: {losses.triplet: Triplet}")
    study.run("--rows New --steps 1")
    assert list(study.board()) == [A, ("s / T (train.steps=1)", "New")]


def test_a_plugins_edit_marks_the_tables_of_other_suites_until_it_is_undone(study, plugin):
    shutil.copy("s.yaml", "other.yaml")
    options = f"--rows A --plugin {plugin(tiny.SHRINK)} --set losses.mine=Shrink"
    study.run(options)
    for source, marked in ((tiny.SHRINK.replace("mean()", "amax()"), True), (tiny.SHRINK, False)):
        plugin(source)
        study.run(f"{options} --suite other.yaml")
        study.run("--rows A --suite other.yaml")
        assert ["before an edit" in title for title, _ in study.board()] == [marked, False, False]


def test_run_names_the_rows_that_it_leaves_out_of_sight(study):
    assert "other rows" not in study.run().out
    assert "other rows: A." in " ".join(study.run("--rows B").out.split())


def test_a_format_1_table_goes_once_each_command_is_repeated_in_any_order(study):
    debug = "--rows B --set optimizer.lr=0.5"
    study.run("--rows A")
    study.run(debug)
    before = study.board()
    with editing(Path("runs")) as folder:  # as format 1 left it: the debug run in row B's place
        table, other = folder.tables
        table.kind, table.rows[1] = "format-1", other.rows[1]
        folder.tables, folder.retired = [table], {other.id}
    assert "0 to do" in study.run(debug).err and "0 to do" in study.run("--rows A").err
    assert study.board() == before


def test_two_suite_files_of_one_name_keep_a_table_each(study):
    study.edit("A: {}", "A: {head: Average}", "other/s.yaml")
    study.run()
    study.run("--suite other/s.yaml")
    board = study.board()
    assert {title for title, _ in board} == {"s / T (from project/s.yaml)", "s / T (from other/s.yaml)"}
    assert len(board) == 4 and len(study.runs()) == 3


def test_two_plugin_files_for_one_part_keep_a_table_each(study, plugin):
    for name, source in (("one.py", tiny.SHRINK), ("two.py", tiny.SHRINK.replace("mean()", "amax()"))):
        study.run(f"--rows A --plugin {plugin(source, name)} --set losses.mine=Shrink")
        api.list_parts("losses", [plugin("", name)])
    assert [title for title, _ in study.board()] == [
        f"s / T (losses.mine=Shrink, from {x}.py)" for x in ("one", "two")
    ]


def test_a_project_that_has_moved_still_redefines_its_table(study, tmp_path, monkeypatch):
    study.run("--rows A")
    monkeypatch.chdir((tmp_path / "project").rename(tmp_path / "moved"))
    study.edit("A: {}", "A: {head: Average}")
    study.run("--rows A")
    assert list(study.board()) == [A]


def test_two_manifests_in_one_folder_keep_a_table_each(study):
    lines = Path("site/manifest.csv").read_text().splitlines()
    for number in (1, 2):
        trees.write_lines(Path(f"site/fold{number}.csv"), [x for x in lines if f",p1{number}," not in x])
        study.run(f"--rows A --root site/fold{number}.csv")
    rows = api.leaderboard("runs", conditions="plain", protocols="ir-to-vis").rows()
    assert [(Path(row["root"]).name, row["status"]) for row in rows] == [
        ("fold1.csv", "done"),
        ("fold2.csv", "done"),
    ]


def test_forgetting_the_attributes_once_loses_no_row_and_fails_if_nothing_is_left(study):
    Path("site/attributes.csv").rename("labels.csv")
    study.edit("B: {losses.triplet: Triplet}", "B: {method: attributes-only}")
    study.run("--rows B --attributes labels.csv")
    assert "every row is skipped" in study.run("--rows B", status=1).err
    assert "every row is skipped" in study.run("--rows B --dry-run", status=1).err
    board = api.leaderboard("runs", protocols="ir-to-vis")
    assert [row["status"] for row in board.rows()] == ["done", "skipped"]
    assert "without attributes" in board.grids()[1].context


def test_a_note_on_the_data_outlasts_a_command_without_it(study):
    study.run("--rows A --note 'Simulated infrared.'")
    study.run("--rows A")
    assert "Simulated infrared." in study.run("--rows A --steps 1").out
    study.run("--rows A --note Real.")
    assert {row["note"] for row in study.board().values()} == {"Real."}


def test_seeds_that_never_started_are_not_held_against_a_row(study, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("reid_bench.api.running.execute", lambda *_: None)
        study.run("--rows A --seeds 0,1,2", status=1)
    study.run("--rows A")
    assert (study.board()[A]["status"], study.board()[A]["seeds"]) == ("done", [0])


def test_rows_with_one_config_are_said_to_be_the_same_runs(study):
    study.edit("B: {losses.triplet: Triplet}", "B: {head: GeM}")
    text = study.run("--seeds 0,1").out
    row = study.board()[B]
    assert (row["same_runs_as"], row["mAP_change"], row["mAP_change_low"]) == ("A", 0, None)
    assert "the same runs as A" in text and "*" not in text


def test_stored_weights_under_three_seeds_are_one_model(study):
    study.run("--rows A")
    study.edit(
        "losses.triplet: Triplet", f"train.start_from: runs/{study.runs()[0]['folder']}, train.steps: 0"
    )
    study.run("--seeds 0,1,2")
    row = study.board()[B]
    assert (row["n"], row["mAP_sd"], row["mAP_change_low"], study.board()[A]["n"]) == (1, None, None, 3)


def test_lost_weights_are_trained_again_and_the_score_stands_meanwhile(study):
    study.run("--rows A")
    before = study.board()[A]
    weights = Path("runs", before["runs"][0], "weights.safetensors")
    content = weights.read_bytes()
    weights.unlink()
    assert study.board()[A]["mAP"] == before["mAP"] and "weights" in study.board()[A]["remarks"][0]
    assert study.runs()[0]["status"] == "damaged"
    assert "trained again" in study.run("--rows A").err
    assert weights.read_bytes() == content


@pytest.mark.parametrize("name", ["queries.npz", "features.npz", "pictures.json.gz"])
def test_a_lost_file_of_scores_is_made_again_without_training(study, name):
    study.run("--rows A")
    folder = Path("runs", study.runs()[0]["folder"])
    record, curves = tiny.record(folder), (folder / "curves.jsonl").read_bytes()
    (folder / name).unlink()
    assert "scoring its stored weights" in study.run("--rows A").err
    assert (folder / name).exists() and (tiny.record(folder), (folder / "curves.jsonl").read_bytes()) == (
        record,
        curves,
    )


def test_a_renamed_run_folder_stays_in_its_row(study):
    study.run("--rows A")
    shutil.move(Path("runs", study.runs()[0]["folder"]), "runs/keep")
    assert "0 to do" in study.run("--rows A").err
    assert study.board()[A]["runs"] == ["keep"]


def test_a_runs_label_holds_a_command_that_repeats_it(study):
    study.run("--seeds 1 --steps 1 --set 'losses.extra={type: Triplet, weight: 0.5}'")
    label = json.loads(Path("runs", study.runs()[1]["folder"], "run.json").read_text())
    assert (label["suite"], label["table"], label["row"], label["seed"]) == ("s", "T", "B", 1)
    assert label["overrides"] == {"losses.extra": {"type": "Triplet", "weight": 0.5}, "train.steps": 1}
    assert "1 runs: 1 done" in study.type(label["command"].removeprefix("reid-bench")).err
    assert len(study.board()) == 2


def test_another_programs_index_is_left_alone(study):
    Path("index.json").write_text('{"mine": 1}')
    assert "another program's" in study.run("--out .", status=1).err
    assert Path("index.json").read_text() == '{"mine": 1}'


def test_a_command_whose_table_is_redefined_meanwhile_says_so_and_keeps_its_run(study, monkeypatch):
    def edit_and_run_meanwhile(*arguments):
        monkeypatch.setattr("reid_bench.api.running.execute", execute)
        study.edit("A: {}", "A: {head: Average}")
        study.run("--rows A")
        execute(*arguments)

    monkeypatch.setattr("reid_bench.api.running.execute", edit_and_run_meanwhile)
    assert "a later command has redefined T" in study.run("--rows A").err
    assert [(run["status"], bool(run["used_by"])) for run in study.runs()] == [
        ("done", True),
        ("done", False),
    ]


@pytest.mark.parametrize(
    "value", ["GeM", "007", "no", "1e3", "a: b", "../w.pth", "~", 1e-5, None, [1, "x"], {"a": True}]
)
def test_an_override_is_shown_as_it_would_be_typed(value):
    assert parse_change(override_text("key", value)) == ("key", value)


READER = tiny.SHRINK.replace("power: float = 2.0", "file=None").replace(
    "= power", "= float(open(file).read())"
)


def test_a_file_that_an_untyped_option_names_counts_by_its_contents(study, plugin):
    options = f"--rows A --plugin {plugin(READER)} --set 'losses.mine={{type: Shrink, file: power.txt}}'"
    for power, expected in (("2", "1 to do"), ("2", "0 to do"), ("3", "1 to do")):
        Path("power.txt").write_text(power)
        assert expected in study.run(options).err


def test_a_row_whose_data_changes_while_it_waits_is_not_trained_under_the_old_id(study, monkeypatch):
    def attempt_then_edit(*arguments, **options):
        ended = attempt(*arguments, **options)
        trees.picture(Path("site/images/cam1/p01/0.png"), 99, False)
        return ended

    monkeypatch.setattr("reid_bench.suites.execute.attempt", attempt_then_edit)
    assert "changed while it was queued" in study.run(status=1).err
    assert [run["status"] for run in study.runs()] == ["done", "unfinished"]


def test_an_output_folder_that_is_not_utf8_is_refused_before_any_work_and_can_be_read(study):
    latin = os.fsdecode(b"r\xe9sultats")
    assert "not UTF-8" in study.run(f"--out {latin}", status=1).err and not Path(latin).exists()
    study.run("--rows A")
    Path("runs").rename(latin)
    assert study.board(latin)[A]["status"] == "done" and "done" in study.type(f"runs {latin}").out
    assert len(api.embed(Path(latin, study.runs(latin)[0]["folder"])).features) == 16
