import json
import signal

import children
import numpy as np
import pytest
import tiny
import torch

from reid_bench.contracts import DataSpec
from reid_bench.data.requirements import context_for
from reid_bench.data.source import image_sources
from reid_bench.data.splits import load_split
from reid_bench.engine.checkpoints import Checkpoints
from reid_bench.engine.embed import Encoder, embed
from reid_bench.engine.hardware import Hardware
from reid_bench.engine.trainer import Trainer
from reid_bench.runner.weights import stored_model
from reid_bench.suites.plan import make_plan
from reid_bench.suites.run_options import PlanOptions

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("precision", ["bf16", "fp16", "fp32"])
@pytest.mark.parametrize("row", tiny.FULL)
def test_cuda_trains_in_each_precision_and_scores_the_features_that_a_cpu_gives(
    people, tmp_path, row, precision
):
    folder = tiny.run_row(row, people, tmp_path, device="cuda", precision=precision, steps=12)
    model, config, record = stored_model(folder)
    assert record.provenance["precision"] == precision
    split = load_split(DataSpec("manifest", people))
    _, source = image_sources(config, split, context_for(config, split, "cpu"))
    on_cpu = embed(Encoder(model, config), source, Hardware.choose("cpu", "fp32")).features
    assert (on_cpu * np.load(folder / "features.npz")["features"]).sum(axis=1).min() > 0.99


@pytest.mark.parametrize("fast", [False, True])
@pytest.mark.parametrize("row", tiny.FULL)
def test_cuda_resumes_with_its_loss_scaler(processes, people, tmp_path, row, fast):
    def finish(*fault):
        options = {"device": "cuda", "precision": "fp16", "fast": fast}
        child = processes.Process(target=children.train, args=(row, people, tmp_path, *fault), kwargs=options)
        child.start()
        child.join(120)
        return child.exitcode

    assert finish("step", 9) == -signal.SIGKILL
    (folder,) = [path for path in tmp_path.iterdir() if path.is_dir()]
    state = Checkpoints(folder).load()["trainer"]
    assert state["step"] == 9 and state["scaler"]["scale"] > 0
    assert finish() == 0
    assert tiny.record(folder)["steps"] == children.STEPS
    assert "resuming at step 9" in (folder / "log.txt").read_text()


@pytest.mark.parametrize("row", ["AGW", "CAJ", "Hc-Tri", "PMT", "DAEMCL", "GSMEN", "Combined"])
def test_a_step_never_waits_for_the_gpu(people, tmp_path, row):
    options = PlanOptions(
        "methods",
        DataSpec("manifest", people),
        out=tmp_path,
        rows=[row],
        changes={"backbone.weights": "random"},
    )
    plan = make_plan(options)
    (run,) = plan.runs.values()
    trainer = Trainer(run.config, plan.splits[1], 0, Hardware.choose("cuda"))
    source, _ = image_sources(run.config, plan.splits[1], trainer.context)
    trainer.train_step(source)
    torch.cuda.set_sync_debug_mode("error")
    try:
        terms = trainer.train_step(source)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert all(term.is_cuda and term.isfinite() for term in terms.values())


@pytest.mark.parametrize("fast", [False, True])
def test_a_compiled_training_follows_the_plain_one(people, tmp_path, fast):
    curves = []
    for compiled in ("false", "true"):
        changes = [f"train.compile={compiled}", "optimizer.lr=1e-4"]
        options = {"device": "cuda", "precision": "fp32", "steps": 12, "fast": fast and compiled == "true"}
        folder = tiny.run_row("B+CGS+CEM", people, tmp_path / compiled, *changes, **options)
        lines = (folder / "curves.jsonl").read_text().splitlines()
        curves.append([json.loads(line)["loss/triplet/triplet"] for line in lines])
    assert tiny.record(folder)["provenance"]["paths"] == {"compiled and replayed" if fast else "compiled": 12}
    assert curves[1] == pytest.approx(curves[0], rel=0.05)
