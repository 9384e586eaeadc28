"""The `Timm` backbone in a whole method: with blocks, under `verify`, and in a run."""

import re
import signal
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import tiny
import torch
from timm_models import (
    CLIP,
    CONVNEXT,
    DINO,
    NARROW,
    SWIN_T,
    _narrow,  # noqa: F401 (a fixture)
    features,
)

from reid_bench import api
from reid_bench.config.resolve import resolve
from reid_bench.contracts import Context, DataSpec, Inputs, UserError
from reid_bench.engine.build import build_model
from reid_bench.engine.trainer import Trainer
from reid_bench.registry import load_plugin
from reid_bench.report.activations import activation_maps
from reid_bench.verification.verdicts import Candidate, verify_part

SCALE = """
from reid_bench.contracts import Block
from reid_bench.registry import BLOCKS

@BLOCKS.register_module()
class Rescale(Block):
    def __init__(self, context, *, repeats: int = 1):
        super().__init__()
        self.repeats = repeats

    def forward(self, grid, inputs):
        return 2 * grid.repeat(1, 1, self.repeats, 1)
"""


def with_block(plugin, model, **block):
    load_plugin(plugin(SCALE))
    backbone = {"type": "Timm", "model": model}
    raw = {"image_size": [64, 32], "backbone": backbone, "blocks": {"mine": {"type": "Rescale", **block}}}
    return build_model(resolve(raw), Context((64, 32), pretrained=False))


@pytest.mark.parametrize("model", [CONVNEXT, SWIN_T, "vit_small_patch14_dinov2"])
def test_a_block_can_follow_any_layer_and_changes_only_the_map(plugin, model):
    built, images = with_block(plugin, model, after="layer3.0"), torch.rand(2, 3, 64, 32)
    actual = built(Inputs(images, torch.arange(2))).pooled

    def doubled(layer, given, x):  # the class token comes first
        return torch.cat([x[:, :1], 2 * x[:, 1:]], dim=1) if x.ndim == 3 else 2 * x

    built.backbone.stages[3].layers[0].register_forward_hook(doubled)
    torch.testing.assert_close(actual, features(built.backbone, images).grid.mean((2, 3)))


def test_a_block_that_resizes_a_vits_map_is_refused(plugin):
    with pytest.raises(UserError, match=r"built for a map of \[4, 2\] got one of \[8, 2\]"):
        with_block(plugin, CLIP, after="layer2", repeats=2)


@pytest.mark.parametrize("model", [CONVNEXT, SWIN_T, CLIP, DINO])
def test_verify_passes(model):
    verdicts = verify_part(Candidate("backbones", "Timm", {"model": model, "specific_stages": 2}))
    assert {(verdict.status, verdict.reason) for verdict in verdicts} == {("passed", "")}


def test_the_manuals_suite_resumes_exports_and_gets_activation_maps(people, tmp_path, monkeypatch):
    for model in (CLIP, DINO):  # exporting takes a second for each block
        monkeypatch.setitem(NARROW, model, NARROW[model] | {"depth": 2})
    manual = (Path(__file__).parents[2] / "docs/backbones.md").read_text()
    (suite := tmp_path / "backbones.yaml").write_text(re.search("```yaml\n(.*?)```", manual, re.DOTALL)[1])
    changes = ["backbone.weights=random", "image_size=[48, 32]", "batch={people: 3, images: 2}"]

    def run(out):
        options = {
            "changes": changes,
            "steps": 3,
            "device": "cpu",
            "precision": "fp32",
            "out": tmp_path / out,
        }
        return api.run(suite, DataSpec("manifest", people), **options).leaderboard.rows()

    step, starts = Trainer.train_step, []

    def stop_after_two(trainer, *arguments):
        starts.append(trainer.step)
        if trainer.step == 1:
            signal.raise_signal(signal.SIGINT)
        return step(trainer, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "train_step", stop_after_two)
        for _ in range(4):
            with pytest.raises(KeyboardInterrupt):
                run("resumed")
        run("resumed")
    assert starts == [0, 1, 2] * 4

    folders = {row["runs"][0] for row in run("whole")}
    files = sorted(people.rglob("*.png"))[:3]
    assert len(folders) == 4
    for folder in folders:
        assert tiny.same_weights(tmp_path / "whole" / folder, tmp_path / "resumed" / folder)
        model = api.load_model(tmp_path / "whole" / folder, precision="fp32")
        api.export(tmp_path / "whole" / folder, tmp_path / "model.onnx")
        [exported] = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(
            None, model.inputs(files, "infrared")
        )
        np.testing.assert_allclose(exported, model.embed(files, "infrared"), atol=1e-4)
        inputs = Inputs(torch.rand(1, 3, 48, 32), torch.ones(1, dtype=torch.long), visible_first=0)
        heat = activation_maps(
            model.encoder.model, inputs, torch.randn(1, exported.shape[1]), model.config.test.rank_by
        )
        assert heat.ndim == 3 and heat.isfinite().all() and heat.any()
