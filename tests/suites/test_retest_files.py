"""What both kinds of retest share: their files, joined folders, dry runs and workers."""

import shutil
from pathlib import Path

import pytest
from retested import objects, one, other_site, stamps

from reid_bench import api
from reid_bench.contracts import DataSpec
from reid_bench.launch.cluster import run_on_cluster
from reid_bench.launch.task import Task
from reid_bench.results.register import register
from reid_bench.suites.plan import make_plan
from reid_bench.suites.run_options import PlanOptions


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
