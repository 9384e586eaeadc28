import json

import pytest
import tiny
import torch

from reid_bench import api
from reid_bench.config.build import build_part
from reid_bench.config.resolve import resolve
from reid_bench.contracts import Context, DataSpec, Progress
from reid_bench.engine.optimizer import rate_factor


def factors(schedule, steps):
    config = resolve({"backbone": "NoPixels", "schedule": schedule})
    part = build_part(config, "schedule", Context((16, 16), warmup=config.schedule.warmup))
    return list(map(rate_factor(part, config.schedule.warmup, Progress(steps=steps)), range(steps)))


def test_a_step_schedule_warms_up_and_drops_twice():
    schedule = {"type": "step", "warmup": "2/8", "milestones": ["4/8", "6/8"]}
    assert factors(schedule, 8) == pytest.approx([0.5, 1, 1, 1, 0.1, 0.1, 0.01, 0.01])


def test_a_cosine_schedule_is_torchs():
    optimizer = torch.optim.SGD([torch.zeros(1)], 1.0)
    theirs = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 10, eta_min=0.1)
    for factor in factors({"floor": 0.1}, 10):
        assert factor == pytest.approx(theirs.get_last_lr()[0])
        optimizer.step()
        theirs.step()


def test_an_epoch_holds_the_larger_modality_once(people, tmp_path):
    folder = tiny.run_row("B", people, tmp_path, "train={epochs: 3}", steps=None)
    assert tiny.record(folder)["steps"] == 3 * (16 // 6)


def test_a_backbone_rate_of_zero_trains_the_rest_only(people, tmp_path):
    from safetensors.torch import load_file

    start, end = (
        load_file(
            tiny.run_row("B+CEM", people, tmp_path, "optimizer.backbone_lr_scale=0", steps=steps)
            / "weights.safetensors"
        )
        for steps in (0, 2)
    )
    moved = {key.split(".")[1] for key in start if key.endswith("weight") and not start[key].equal(end[key])}
    assert moved == {"reduce", "norm"}


def test_curves_hold_each_term_and_validation_scores_also_for_tensorboard(tmp_path):
    import trees
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    data = DataSpec("manifest", trees.manifest(tmp_path / "data", train=10), "val")
    changes = [*tiny.FULL["B+CGS+CEM"], "train.validate_every=2"]
    row = api.run("ablation", data, rows=["B"], steps=4, changes=changes, out=tmp_path).leaderboard.rows()[0]
    folder = tmp_path / row["runs"][0]
    points = [json.loads(line) for line in (folder / "curves.jsonl").read_text().splitlines()]
    assert {"loss/identity/identity", "loss/barlow/barlow", "lr", "images_per_second"} < points[0].keys()
    assert points[-1]["val/manifest/val/ir-to-vis/mAP"] == row["mAP"]
    events = EventAccumulator(str(folder / "tensorboard")).Reload()
    assert [event.step for event in events.Scalars("val/manifest/val/ir-to-vis/mAP")] == [2, 4]
