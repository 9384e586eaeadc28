"""Each check of `verify` catches the mistake that it is there for."""

import guide
import pytest
import tiny
import unreplayable
from training import part

from reid_bench import api

TEMPLATE = """
import torch
from dataclasses import replace
from reid_bench.contracts import *
from reid_bench.registry import *

@{registry}.register_module()
class Mine({contract}):
    def __init__(self, context):
        super().__init__()
        self.calls = 0
        {setup}

    def {method}:
        self.calls += 1
        return {result}
"""
KINDS = {
    "loss": ("LOSSES", "Loss", "forward(self, e, t)"),
    "head": ("HEADS", "Head", "forward(self, f)"),
    "sampler": ("SAMPLERS", "Sampler", "plan(self, pool, rng, embed)"),
    "augmentation": ("AUGMENTATIONS", "Augmentation", "__call__(self, b)"),
    "contour": ("CONTOURS", "ContourDetector", "detect(self, image, mask)"),
}


@pytest.mark.parametrize(
    ("kind", "setup", "result", "check"),
    [
        ("loss", "", "{'x': e.pooled.mean(0)}", "shapes"),
        ("loss", "", "{'x': e.pooled.detach().mean()}", "gradients"),
        ("loss", "self.w = torch.nn.Linear(2, 2)", "{'x': e.pooled.mean()}", "gradients"),
        (
            "loss",
            "",
            "{'x': (e.pooled[:, None] - e.pooled).square().sum(2).sqrt().mean()}",
            "mixed precision",
        ),
        ("loss", "", "{'x': (e.pooled[:4] - e.pooled[-4:]).square().mean()}", "shuffled and uneven batches"),
        ("loss", "", "{'x': e.pooled.square().mean() * self.calls}", "saved state"),
        ("head", "", "[f.grid.mean((2, 3)) - f.grid.mean((0, 2, 3))]", "shuffled and uneven batches"),
        ("head", "self.w = torch.rand(context.width)", "[f.grid.mean((2, 3)) * self.w]", "saved state"),
        ("sampler", "", "[[0, 99]]", "shapes"),
        ("sampler", "", "[pool.batch([0, self.calls], rng)]", "saved state"),
        ("augmentation", "", "replace(b, images=b.images.flip(3))", "aligned contours"),
        ("augmentation", "", "replace(b, images=b.images[:, :1])", "shapes"),
        ("contour", "", "image[:, :, 0]", "shapes"),
    ],
)
@pytest.mark.usefixtures("narrow_hosts")
def test_a_broken_part_fails_the_check_for_its_fault(plugin, kind, setup, result, check):
    registry, contract, method = KINDS[kind]
    source = TEMPLATE.format(registry=registry, contract=contract, method=method, setup=setup, result=result)
    assert {verdict.check: verdict.status for verdict in api.verify(plugin(source))}[check] == "failed"


def test_the_command_passes_a_sound_part_and_asks_for_a_required_option(cli, plugin):
    assert cli("verify", "--plugin", plugin(tiny.SHRINK)).out.count("passed") == 6
    file = plugin(tiny.SHRINK.replace(" = 2.0", ""))
    outcome = cli("verify", "--plugin", file)
    assert outcome.status == 1 and "required" in outcome.out
    assert cli("verify", "--plugin", file, "--set", "Shrink.power=2").status == 0


@pytest.mark.parametrize(
    ("registry", "contract", "body"),
    [
        ("HOOKS", "Hook", "def after_step(self, t): self.n += 1; t.model.neck.norm.weight.data += self.n"),
        ("SCHEDULERS", "Schedule", "def __call__(self, p): self.n += 1; return 1 / self.n"),
    ],
)
def test_a_hook_or_a_schedule_that_counts_in_python_fails_to_resume(plugin, registry, contract, body):
    verdicts = api.verify(plugin(part(registry, contract, f"\n    n = 0\n    {body}")))
    assert [verdict.check for verdict in verdicts if verdict.status == "failed"] == ["saved state"]


def test_a_loss_passes_with_its_files_block_under_any_name_and_fails_on_a_tensor_that_none_has(plugin):
    source = guide.FILES["gate.py"].partition("\n\n\n@LOSSES.register_module()\nclass StageIdentity")[0]
    verdicts = api.verify(plugin(source), {"Coverage.tensor": "blocks.attention.map"})
    assert {verdict.status for verdict in verdicts} == {"passed"}
    verdicts = api.verify(plugin(source), {"Coverage.tensor": "blocks.gate.mask"})
    failed = [verdict for verdict in verdicts if verdict.status == "failed"]
    assert {verdict.part for verdict in failed} == {"Coverage"} and "blocks.gate.map" in failed[0].reason


@pytest.mark.parametrize("case", [*unreplayable.REFUSED, *unreplayable.ACCEPTED])
@pytest.mark.usefixtures("narrow_hosts")
def test_verify_says_on_a_cpu_whether_a_loss_can_be_replayed(plugin, case):
    setup, body, *reason = (unreplayable.REFUSED | unreplayable.ACCEPTED)[case]
    (verdict,) = [x for x in api.verify(plugin(unreplayable.source(setup, body))) if x.check == "replay"]
    assert verdict.status == ("slow" if reason else "passed")
    assert all(words in verdict.reason for words in reason)


@pytest.mark.usefixtures("narrow_hosts")
@pytest.mark.parametrize(
    ("registry", "contract", "body"),
    [
        ("BLOCKS", "Block", "def forward(self, x, inputs): return x * (1 + 0 * x.max().item())"),
        ("HOOKS", "Hook", "def before_step(self, t): t.model.neck.norm.eps = 1e-5 * (1 + t.progress.step)"),
    ],
)
def test_a_part_that_cannot_be_replayed_is_named_and_does_not_fail(cli, plugin, registry, contract, body):
    outcome = cli("verify", "--plugin", plugin(part(registry, contract, f"\n    {body}")))
    assert outcome.status == 0 and "cannot replay a step with: Mine." in outcome.out
