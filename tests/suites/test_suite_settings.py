"""A suite may hold its seeds, its dataset and the words for its tables."""

import json
from pathlib import Path

import pytest
from study import SUITE

from reid_bench.contracts import DataSpec
from reid_bench.suites.run_options import PlanOptions

HEAD = "seeds: 1,2\ndataset: {name: manifest, root: ../site, split: val, note: Ours.}\n"


def test_a_suite_runs_on_its_own_data_and_seeds_unless_the_command_says_otherwise(study):
    Path("inner").mkdir()
    Path("inner/s.yaml").write_text(HEAD + SUITE)
    for flags, expected in {"": ("val", [1, 2]), "--split test --seeds 0": ("test", [0])}.items():
        study.type(f"run --suite inner/s.yaml --rows A --set batch.people=2 --out {expected[0]} {flags}")
        row = json.loads(study.type(f"leaderboard {expected[0]} --format json").out)[0]
        assert (row["dataset"], row["split"], row["seeds"]) == ("manifest", *expected)
        assert row["note"].endswith("Ours.")
    assert "--split test" in study.runs("test")[0]["command"]


def test_the_suites_dataset_options_are_merged_and_apply_to_no_other_dataset(tmp_path):
    suite = tmp_path / "s.yaml"
    suite.write_text("dataset: {options: {train_people: 8, test_people: 4}}" + SUITE)
    assert PlanOptions(suite, DataSpec(options={"test_people": 6})).dataset.options == {
        "train_people": 8,
        "test_people": 6,
    }
    assert PlanOptions(suite, DataSpec("regdb")).dataset == DataSpec("regdb")


def test_new_words_reach_every_table_of_the_suite_and_train_nothing(study):
    study.run()
    study.run("--steps 1")
    before = [run["folder"] for run in study.runs()]
    study.edit(
        "    rows:\n      A: {}", "    caption: Two losses\n    rows:\n      A: {about: the usual one}"
    )
    assert "0 to do" in study.run().err
    text = study.type("leaderboard runs --conditions plain --layout ablation --format markdown").out
    assert text.count("Two losses") == 2 and "A: the usual one." in text
    assert [run["folder"] for run in study.runs()] == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("columns: {T: losses.tripplet}", "Did you mean 'losses.triplet'"),
        ("columns: {T: losses.triplet=Identity}", "in no row is losses.triplet Identity"),
    ],
)
def test_a_column_that_fits_no_row_is_refused_before_training(study, line, message):
    study.edit("    rows:", f"    {line}\n    rows:")
    assert message in study.run(status=1).err
    assert not Path("runs").exists()
