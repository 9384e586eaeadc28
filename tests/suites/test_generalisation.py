"""`run --also-test` and `run --corruptions`, against `embed` followed by `score`."""

import shutil
from pathlib import Path
from statistics import fmean, stdev

import numpy as np
import pytest
import tiny
import trees
from PIL import Image

from reid_bench import api
from reid_bench.contracts import DataSpec, Modality, UserError
from reid_bench.data.corruptions import CORRUPTIONS, Corruption, corrupted
from reid_bench.data.images import read_image
from reid_bench.deploy import reading, retesting
from reid_bench.launch.cluster import run_on_cluster
from reid_bench.launch.task import Task
from reid_bench.results.queries import read_person_sums
from reid_bench.results.register import register
from reid_bench.suites import retests
from reid_bench.suites.plan import make_plan
from reid_bench.suites.run_options import PlanOptions

IR = "manifest/ir-to-vis"


def repainted(root, seed):
    """Gives every image new pixels, so that its people are only namesakes of another dataset's."""
    rng = np.random.default_rng(seed)
    for file in sorted(Path(root).rglob("*.*")):
        if file.suffix in (".png", ".bmp") and "masks" not in file.parts:
            pixels = np.array(Image.open(file))
            Image.fromarray(pixels // 2 + rng.integers(0, 128, pixels.shape, np.uint8)).save(file)
    return Path(root)


def other_site(root, seed=0, **options):
    return repainted(trees.manifest(Path(root), **{"train": 2, "test": 7, "images": 3} | options), seed)


def objects(out="runs", **options):
    return api.leaderboard(out, **options).rows()


def one(condition, out="runs", row="A", protocol=IR):
    [found] = [x for x in objects(out, conditions=condition) if (x["row"], x["protocol"]) == (row, protocol)]
    return found


def by_hand(run, data, scratch, trial=None):
    api.embed(run, data, trial=trial, out=scratch / "by-hand.npz")
    return api.score(scratch / "by-hand.npz", data, trial=trial)


def stamps(out="runs"):
    """When each file of the runs was written, but for their tables, logs and locks."""
    files = [file for file in Path(out).glob("*/**/*.*") if file.parent.name != "tables"]
    return {file: file.stat().st_mtime_ns for file in files if file.name not in ("log.txt", ".lock")}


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


def test_each_corruption_scores_as_a_folder_of_such_files_does_and_the_mean_is_theirs(tmp_path):
    """The model has a contour stream and resizes, so both must follow the corruption."""
    site, out = other_site(tmp_path / "site", train=4), tmp_path / "runs"
    run = tiny.run_row("B+CEM", site, out, "contour=Canny", corruptions=True)
    found = {
        (x["corruption"], x["strength"]): x
        for x in objects(out, conditions="corrupted")
        if IR in x["protocol"]
    }
    mean = found.pop((None, None))
    assert list(found) == list(CORRUPTIONS) and mean["protocol"] == IR
    assert mean["mAP"] == pytest.approx(fmean(x["mAP"] for x in found.values()))
    model = api.load_model(run)
    for corruption in (Corruption("noise", 2), Corruption("low-light", 3), Corruption("occlusion", 1)):
        copy = shutil.copytree(site, tmp_path / corruption.name)
        for side in Modality:
            for file in copy.glob(f"images/cam{side + 1}/*/*.png"):
                Image.fromarray(corrupted(read_image(file), side, [corruption])[0]).save(file)
        expected = by_hand(model, DataSpec("manifest", copy), tmp_path)[IR]
        assert {metric: found[corruption][metric] for metric in expected} == pytest.approx(expected)


def test_images_are_decoded_once_and_more_passes_give_the_same_scores(study, monkeypatch):
    study.run("--rows A")
    shutil.copytree("runs", "again")
    opened = []
    monkeypatch.setattr(reading, "read_image", lambda file: opened.append(file) or read_image(file))
    study.run("--rows A --corruptions")
    assert len(opened) == len(set(opened)) == 16
    monkeypatch.setattr(
        retesting, "_FEATURE_BYTES", 4 * next(Path("runs").glob("*/features.npz")).stat().st_size
    )
    study.run("--rows A --corruptions --out again")
    assert len(opened) == 16 + 5 * 16
    assert objects("again") == objects()


def test_the_means_interval_rests_on_each_persons_mean_over_the_corruptions(study):
    study.run("--rows A --corruptions")
    stored = read_person_sums(next(Path("runs").glob("*/retests/*")))
    sums = {protocol: stored.sums[place] for (_, protocol), place in stored.keys.items()}
    singles = [sums[f"{IR}/{name}-{strength}"] for name, strength in CORRUPTIONS]
    np.testing.assert_allclose(sums[IR], np.mean(singles, axis=0))


def test_a_row_that_reads_masks_says_that_they_stay_clean(people, tmp_path):
    tiny.run_row("B+CEM", people, tmp_path, "contour=Masks", corruptions=True)
    assert one("corrupted", tmp_path, "B+CEM")["remarks"] == [
        "its masks are not corrupted, which favours it."
    ]


def test_an_unreadable_image_fails_only_its_own_table_and_is_tried_again(study):
    broken = other_site("other") / "images/cam1/p05/0.png"
    broken.write_bytes(broken.read_bytes()[:200])
    study.run("--rows A --also-test manifest=other --corruptions", status=1)
    assert "p05/0.png: truncated" in one("on-manifest")["reason"] and one("corrupted")["status"] == "done"
    assert "0 done, 1 to do" in study.run("--rows A --also-test manifest=other", status=1).err


def test_flip_averaging_is_left_out(study):
    other_site("other")
    study.edit("B: {losses.triplet: Triplet}", "B: {test.flip: true}")
    study.run("--also-test manifest=other")
    assert one("on-manifest", row="B")["mAP"] == one("on-manifest")["mAP"]


def test_joined_folders_show_what_either_copy_of_a_run_has(study):
    other_site("other")
    study.run("--rows A")
    shutil.copytree("runs", "copy")
    study.run("--rows A --corruptions")
    study.run("--rows A --also-test manifest=other --out copy")
    assert one("corrupted", ["runs", "copy"])["mAP"] == one("corrupted")["mAP"]
    assert one("on-manifest", ["runs", "copy"])["mAP"] == one("on-manifest", "copy")["mAP"]


def test_pruning_deletes_a_runs_retests_with_it(study):
    study.run("--rows A --corruptions --steps 1")
    study.type("runs runs --prune --forget train.steps=1 --yes")
    assert [folder for folder in Path("runs").iterdir() if folder.is_dir()] == []


@pytest.mark.parametrize("name", ["scores.json", "queries.npz"])
def test_a_lost_file_is_made_again(study, name):
    study.run("--rows A --corruptions")
    before, [file] = objects(), Path("runs").glob(f"*/retests/*/{name}")
    file.unlink()
    study.run("--rows A --corruptions")
    assert file.exists() and objects() == before


def test_weights_that_are_trained_again_do_not_keep_the_old_ones_scores(study):
    study.run("--rows A --corruptions")
    next(Path("runs").glob("*/weights.safetensors")).unlink()
    study.run("--rows A")
    assert one("corrupted")["status"] == "unscored"


def test_a_dry_run_lists_what_is_left_to_score_and_opens_the_other_images(study):
    other_site("other")
    study.run("--rows A")
    files = stamps()
    plan = api.plan(
        "s.yaml", DataSpec("manifest", Path("site")), also_test="manifest=other", corruptions=True
    )
    assert [(run.state, run.seconds > 0) for run in plan.runs] == [("to score", True), ("to do", True)]
    assert stamps() == files
    broken = Path("other/images/cam1/p05/0.png")
    broken.write_bytes(broken.read_bytes()[:200])
    assert "p05/0.png: truncated" in study.run("--also-test manifest=other --dry-run", status=1).err


def test_a_worker_and_a_cluster_job_give_the_scores_of_this_process(study):
    other_site("other")
    flags = "--rows A --also-test manifest=other --corruptions"
    study.run("--rows A")
    for name in ("workers", "cluster"):
        shutil.copytree("runs", name)
    study.run(flags)
    study.run(f"{flags} --jobs 2 --out workers")
    asked = {"rows": "A", "also_test": "manifest=other", "corruptions": True, "out": "cluster"}
    plan = make_plan(PlanOptions("s.yaml", DataSpec("manifest", Path("site")), **asked))
    register(plan.out, plan.registration)
    tasks = [Task(run, plan.out.resolve(), (), None, tuple(plan.retests)) for run in plan.pending()]
    run_on_cluster(tasks, "cpu", {}, cluster="local")
    assert objects("workers") == objects("cluster") == objects()
