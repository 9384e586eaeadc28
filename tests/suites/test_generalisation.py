"""`--also-test` scores finished runs on another dataset."""

import shutil
from pathlib import Path
from statistics import fmean, stdev

import pytest
import tiny
import trees
from PIL import Image
from retested import IR, by_hand, objects, one, other_site, repainted, stamps

from reid_bench import api
from reid_bench.contracts import DataSpec, UserError
from reid_bench.suites import retests
from reid_bench.suites.run_options import PlanOptions


def test_another_datasets_table_has_each_seeds_own_score_its_sizes_and_an_interval(study, tmp_path):
    data = DataSpec("manifest", other_site("other"))
    shown = " ".join(study.run("--seeds 0,1 --also-test manifest=other").out.split())
    means = {}
    for row in "AB":
        found = one("on-manifest", row=row)
        seeds = [by_hand(Path("runs", run), data, tmp_path)[IR]["mAP"] for run in found["runs"]]
        means[row] = fmean(seeds)
        assert (found["n"], found["mAP"], found["mAP_sd"]) == pytest.approx((2, means[row], stdev(seeds)))
    assert found["mAP_change"] == pytest.approx(means["B"] - means["A"])
    assert found["mAP_change_low"] < found["mAP_change"] < found["mAP_change_high"]
    assert (found["people"], found["queries"], found["gallery"]) == (7, 21, 21)
    assert (Path(found["root"]).name, Path(found["trained_on"]["root"]).name) == ("other", "site")
    caption = shown.partition("== manifest (other), data version")[2]
    assert "Trained on manifest (site)" in caption and "7 test people, 21 queries" in caption


def test_the_runs_own_data_gives_its_plain_scores_and_intervals(study):
    shutil.copytree("site", "copy")
    study.run("--seeds 0,1 --also-test manifest=copy")
    keys = ("rank1", "mAP", "mAP_sd", "mAP_change_low", "mAP_change_high", "queries")
    assert [one("on-manifest", row="B")[key] for key in keys] == [one("plain", row="B")[key] for key in keys]


def test_finished_runs_are_only_scored_once_and_their_tables_stay(study):
    other_site("other")
    study.run()
    before, files = objects(), stamps()
    study.run("--also-test manifest=other --corruptions")
    added = stamps()
    assert files.items() <= added.items()
    assert {file.parts[2] for file in added.keys() - files.keys()} == {"retests"}
    assert objects(conditions="plain,reranked") == before
    everything = objects()
    assert {x["condition"] for x in everything} == {"plain", "reranked", "corrupted", "on-manifest"}
    assert "2 done, 0 to do" in study.run("--corruptions --also-test manifest=other").err
    assert "corrupted" in study.run().out
    assert (stamps(), objects()) == (added, everything)
    Path("runs/index.json").unlink()
    assert objects() == everything


def test_a_later_seed_is_named_with_the_flag_that_scores_it(study):
    study.run("--rows A --corruptions")
    study.run("--rows A --seeds 1")
    found = one("corrupted")
    assert (found["status"], found["n"]) == ("partial", 1)
    assert found["reason"].startswith("seed 1: not scored yet. Run the suite with --corruptions")


def test_two_manifests_stay_apart_and_a_moved_one_keeps_its_scores(study, tmp_path):
    other_site("north", 1), other_site("south", 2, test=5)
    study.run("--rows A --also-test manifest=north")
    study.run("--rows A --also-test manifest=south")
    for name in ("north", "south"):
        found = one(f"on-manifest-{name}")
        expected = by_hand(Path("runs", found["runs"][0]), DataSpec("manifest", Path(name)), tmp_path)
        assert found["mAP"] == pytest.approx(expected[IR]["mAP"])
    Path("south").rename("west")
    assert "1 done, 0 to do" in study.run("--rows A --also-test manifest=west").err
    assert one("on-manifest-west")["mAP"] == found["mAP"]
    assert len({x["condition"] for x in objects()}) == 4


def test_changed_data_shows_no_earlier_score(study, tmp_path):
    data = DataSpec("manifest", other_site("other"))
    study.run("--also-test manifest=other")
    earlier = one("on-manifest")["mAP"]
    repainted("other", 9)
    study.run("--rows A --also-test manifest=other/manifest.csv")
    found = one("on-manifest")
    assert found["mAP"] == pytest.approx(by_hand(Path("runs", found["runs"][0]), data, tmp_path)[IR]["mAP"])
    assert found["mAP"] != earlier
    assert (one("on-manifest", row="B")["status"], one("on-manifest", row="B")["mAP"]) == ("unscored", None)


def test_a_dataset_with_trials_is_averaged_over_all_of_them(study, tmp_path):
    data = DataSpec("regdb", repainted(trees.regdb(Path("RegDB")), 0))
    shown = " ".join(study.run("--rows A --also-test regdb=RegDB").out.split())
    found = one("on-regdb", protocol="regdb/vis-to-ir")
    model = api.load_model(Path("runs", found["runs"][0]))
    trials = [by_hand(model, data, tmp_path, trial)["regdb/vis-to-ir"] for trial in range(1, 11)]
    for metric in ("rank1", "mAP"):
        assert found[metric] == pytest.approx(fmean(each[metric] for each in trials))
    assert (found["dataset"], found["tested_trials"], found["people"]) == ("regdb", list(range(1, 11)), 6)
    assert "mean over its 10 trials" in shown


def test_tuning_scores_the_other_datasets_held_out_people(study, tmp_path):
    data = DataSpec("manifest", other_site("other", train=15), "val")
    study.run("--rows A --split val --also-test manifest=other")
    found = one("on-manifest", protocol="manifest/val/ir-to-vis")
    expected = by_hand(Path("runs", found["runs"][0]), data, tmp_path)[found["protocol"]]
    assert (found["people"], found["mAP"]) == pytest.approx((3, expected["mAP"]))


def leaking(root):
    """One test image is a training picture of `site`, in another format and under another person's name."""
    other_site(root)
    Image.open("site/images/cam1/p01/0.png").save(f"{root}/images/cam1/p09/0.png", "BMP")


def test_a_leak_is_refused_before_training(study):
    leaking("other")
    error = study.run("--also-test manifest=other", status=1).err
    assert "--also-test manifest=other: the model trains on 1 of its test people (p09)" in error
    assert not Path("runs").exists()


def test_a_leak_through_the_starting_weights_is_refused(study):
    leaking("other"), other_site("third", 3, train=6, test=3)
    study.run("--rows A")
    start = f"--set train.start_from=runs/{study.runs()[0]['folder']}"
    assert "(p09)" in study.run(f"--root third {start} --also-test manifest=other --out new", status=1).err
    assert not Path("new").exists()


def test_a_leak_is_refused_again_at_scoring_and_costs_no_other_score(study, monkeypatch):
    leaking("other")
    monkeypatch.setattr(retests, "refuse_leak", lambda *_: None)
    study.run("--rows A --also-test manifest=other", status=1)
    found = one("on-manifest")
    assert (found["status"], found["mAP"], one("plain")["status"]) == ("unscored", None, "done")
    assert "(p09)" in found["reason"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("data/RegDB", "write NAME=ROOT"),
        ("regdb=", "write NAME=ROOT"),
        ("regbd=site", "Did you mean 'regdb'?"),
        ("manifest=nowhere", "--also-test manifest=nowhere: "),
    ],
)
def test_a_mistaken_dataset_is_refused_before_training(study, given, message):
    assert message in study.run(f"--also-test {given}", status=1).err
    assert not Path("runs").exists()


def test_the_api_takes_texts_a_mapping_or_specs():
    expected = [DataSpec("regdb", Path("a=b")), DataSpec("synthetic")]
    for given in (["regdb=a=b", "synthetic"], {"regdb": Path("a=b"), "synthetic": None}, expected):
        assert PlanOptions("smoke", also_test=given).other_datasets == expected
    with pytest.raises(UserError, match="give True or False"):
        PlanOptions("smoke", corruptions=["noise"])


@pytest.mark.parametrize(
    ("row", "change", "condition", "remedy"),
    [
        ("B+CEM", "contour=Masks", "on-manifest", "`mask` column"),
        ("Base+AIE", "attribute_source=TrueAttributes", "on-manifest-oracle-attributes", "attributes.csv"),
    ],
)
def test_a_row_whose_inputs_the_data_lacks_is_unscored_until_it_has_them(
    people, tmp_path, row, change, condition, remedy
):
    other, out = other_site(tmp_path / "other", masks=False, attributes=False), tmp_path / "runs"
    run = tiny.run_row(row, people, out, change, also_test={"manifest": other})
    found = one(condition, out, row)
    assert found["status"] == "unscored" and remedy in found["reason"]
    tiny.run_row(row, people, out, change, also_test={"manifest": other_site(other)})
    expected = by_hand(run, DataSpec("manifest", other), tmp_path)
    assert one(condition, out, row)["mAP"] == pytest.approx(expected[IR]["mAP"])
    assert {x["condition"] for x in objects(out) if x["condition"].startswith("on-")} == {condition}
