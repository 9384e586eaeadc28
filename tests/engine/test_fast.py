"""`--fast` ends with the plain path's weights. The cases marked `gpu` replay real CUDA graphs."""

import re
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest
import tiny
import torch
import unreplayable
from training import part, recipe, snapshot, trainer_of

from reid_bench.contracts import DataSpec
from reid_bench.data.source import noise_source
from reid_bench.data.splits import load_split
from reid_bench.engine.fast import replay
from reid_bench.engine.fast.preloaded import Preloaded
from reid_bench.engine.hardware import Hardware
from reid_bench.engine.trainer import Trainer
from reid_bench.registry import load_plugin
from reid_bench.suites.files import built_in

STEPS = 10
SMALL = """
    def __init__(self, context):
        super().__init__()
        self.backbone = nn.Sequential(nn.Conv2d(3, 8, 4, 4), nn.BatchNorm2d(8), nn.ReLU())
        self.neck = nn.BatchNorm1d(8)
    def forward(self, inputs):
        pooled = self.backbone(inputs.images).mean((2, 3)).float()
        return Embedding(pooled, self.neck(pooled))
"""
CHANGES = {"model": "Small", "backbone": None, "optimizer.lr": 0.01}


@pytest.fixture(autouse=True)
def _small_model(plugin):
    load_plugin(plugin(part("MODELS", "Model", SMALL, "Small"), "small.py"))


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", True)
    return request.param


def trained(people, changes, device, *, fast):
    trainer, source = trainer_of(people, CHANGES | changes, fast=fast, device=device)
    for _ in range(trainer.steps):
        trainer.train_step(source)
    return trainer


def paths_to_the_same_weights(people, changes, device="cpu"):
    plain = trained(people, changes, device, fast=False)
    fast = trained(people, changes, device, fast=True)
    exact = {"rtol": 0, "atol": 0} if device == "cpu" else {"rtol": 1e-2, "atol": 1e-3}
    torch.testing.assert_close(snapshot(fast.objective), snapshot(plain.objective), **exact)
    return fast.fast.taken


@pytest.mark.parametrize("method", sorted(built_in("methods").keys() - {"attributes-only"}))
def test_every_built_in_method_is_replayed_from_its_first_step(people, method, device, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", False)  # as in a run
    changes = {"image_size": [64, 32], "batch": {"people": 3, "images": 2}, "backbone.weights": "random"}
    if recipe(method).backbone.type == "ViT":
        changes |= {"backbone.model": "test_vit", "backbone.depth": 4}
    else:
        changes |= {"backbone.model": "test_resnet"}
    if method == "mfenet":  # that network has one layer in each group
        changes |= {"blocks.split1": None, "blocks.split3": None}
    config = recipe(method, "manifest", "small", changes | {"train.steps": 2})
    split = load_split(DataSpec("manifest", people))
    trainer = Trainer(config, split, 0, Hardware.choose(device, "bf16", fast=True))
    for _ in range(2):  # the second has the losses that start late
        trainer.train_step(noise_source(config, split.train))
    assert trainer.fast.taken == {"replayed": 2}


@pytest.mark.parametrize("case", unreplayable.REFUSED)
def test_a_part_that_cannot_be_replayed_trains_on_the_plain_path_and_is_named(
    people, plugin, caplog, case, device
):
    setup, body, reason = unreplayable.REFUSED[case]
    for name in ("First", "Second"):  # each training has its own globals
        load_plugin(plugin(unreplayable.source(setup, body).replace("Mine", name), f"{name}.py"))
    plain = trained(people, {"losses.mine": "First"}, device, fast=False)
    fast = trained(people, {"losses.mine": "Second"}, device, fast=True)
    assert fast.fast.taken == {"plain": STEPS}
    assert "losses.mine" in caplog.text and reason in caplog.text
    torch.testing.assert_close(snapshot(fast.objective), snapshot(plain.objective), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("case", unreplayable.ACCEPTED)
def test_state_in_buffers_dropout_caches_and_the_epoch_are_replayed(people, plugin, case, device):
    load_plugin(plugin(unreplayable.source(*unreplayable.ACCEPTED[case])))
    taken = paths_to_the_same_weights(people, {"losses.mine": "Mine"}, device)
    assert taken["replayed"] == STEPS - (case == "cache")


@pytest.mark.parametrize(
    "changes",
    [
        {"losses.late": {"type": "Triplet", "start": 0.5}, "train.clip": 0.5},
        {"hooks.freeze": {"type": "Freeze", "match": ["backbone"], "stop": 0.5}, "train.clip": 0.5},
        {"hooks.mean": "EMA", "optimizer": {"type": "AdamW", "lr": 1e-3}},
        {"train.precision": "fp16", "train.clip": 0.5},
        {"augmentations.copies": {"type": "VisibleCopies", "start": 0.5}},
    ],
    ids=["late loss", "freezing", "averaging", "fp16", "another shape"],
)
def test_the_recording_follows_what_changes_in_a_training(people, changes, device):
    assert paths_to_the_same_weights(people, changes, device)["replayed"] >= STEPS / 2


@pytest.mark.parametrize(("every", "replayed"), [(7, STEPS), (1, 6)])
def test_a_python_value_that_a_hook_sets_is_never_stale(people, plugin, caplog, every, replayed):
    body = f"\n    def before_step(self, t): t.losses['t'].margin = 0.5 * (t.progress.step // {every} % 2)"
    load_plugin(plugin(part("HOOKS", "Hook", body)))
    taken = paths_to_the_same_weights(people, {"hooks.mine": "Mine", "losses.t": "Triplet"})
    assert taken["replayed"] == replayed
    assert ("losses.t reads changes every few steps" in caplog.text) == (every == 1)


@pytest.mark.parametrize(
    "body",
    [
        """
    def setup(self, t): t.model.neck.weight.register_hook(lambda gradient: gradient * self.factor)
    def before_step(self, t): self.factor = 1.0 if t.progress.step < 3 else 50.0
""",
        """
    def before_step(self, t):
        if t.progress.step == 3:
            t.model.neck.weight.register_post_accumulate_grad_hook(lambda x: setattr(x, "grad", 50 * x.grad))
""",
    ],
    ids=["its value changes", "it comes late"],
)
def test_a_hook_on_a_gradient_is_never_stale(people, plugin, body, device):
    load_plugin(plugin(part("HOOKS", "Hook", body)))
    assert paths_to_the_same_weights(people, {"hooks.mine": "Mine"}, device)["replayed"] >= 3


def test_a_module_that_reads_the_clock_when_it_is_first_imported_is_no_obstacle(
    people, plugin, tmp_path, monkeypatch
):
    (tmp_path / "imported_late.py").write_text("import time\nBEGUN = time.time()\n")
    monkeypatch.syspath_prepend(tmp_path)
    body = """
    def forward(self, embedding, targets):
        import imported_late
        return {"mine": embedding.pooled.square().mean()}
"""
    load_plugin(plugin(part("LOSSES", "Loss", body)))
    trainer, source = trainer_of(people, CHANGES | {"losses.mine": "Mine"}, fast=True)
    assert "imported_late" not in sys.modules
    trainer.train_step(source)
    assert trainer.fast.taken == {"replayed": 1}


def test_the_globals_of_a_library_in_another_environment_are_not_followed(
    people, plugin, tmp_path, monkeypatch
):
    (libraries := tmp_path / "site-packages").mkdir()
    (libraries / "borrowed.py").write_text("COUNTER = iter(range(9))\ndef same(x): return COUNTER and x\n")
    monkeypatch.syspath_prepend(libraries)
    body = "\n    def forward(self, embedding, targets): return {'x': borrowed.same(embedding.pooled).mean()}"
    load_plugin(plugin("import borrowed\n" + part("LOSSES", "Loss", body)))
    assert paths_to_the_same_weights(people, {"losses.mine": "Mine"}) == {"replayed": STEPS}


@pytest.mark.gpu
def test_a_wait_that_watching_misses_costs_only_the_replay(people, plugin, monkeypatch):
    monkeypatch.setattr("reid_bench.engine.fast.watch._WAITS", re.compile("none"))
    load_plugin(plugin(unreplayable.source(*unreplayable.REFUSED["product"][:2])))
    assert paths_to_the_same_weights(people, {"losses.mine": "Mine"}, "cuda") == {"plain": STEPS}


def test_a_late_loss_that_needs_the_images_memory_gets_it(people, tmp_path, monkeypatch):
    backward = Trainer.backward

    def tight(self, *arguments, **keywords):
        if self.step >= 4 and self.preloaded and self.preloaded.readers[0].on_device is not None:
            raise torch.OutOfMemoryError
        return backward(self, *arguments, **keywords)

    monkeypatch.setattr(Hardware, "free_memory", lambda self: 2**30)
    monkeypatch.setattr(Trainer, "backward", tight)
    late = "losses.late={type: Triplet, start: 0.5}"
    plain, fast = (tiny.run_row("B", people, tmp_path / str(x), late, steps=8, fast=x) for x in (False, True))
    assert tiny.record(fast)["provenance"]["paths"] == {"replayed": 4, "plain": 4}
    assert tiny.same_weights(plain, fast)


def test_a_recording_that_ignores_its_batch_is_caught_by_the_comparison(people, monkeypatch, caplog):
    monkeypatch.setattr(replay, "tensors", lambda inputs, targets: [])
    assert paths_to_the_same_weights(people, {}) == {"plain": STEPS}
    assert "differs from the plain step" in caplog.text


def test_a_recording_that_runs_out_of_memory_gives_way(people, monkeypatch, caplog):
    def full(work):
        work()
        raise torch.OutOfMemoryError("no room")

    monkeypatch.setattr(replay, "_traced_graph", full)
    assert paths_to_the_same_weights(people, {}) == {"plain": STEPS}
    assert "no room" in caplog.text


def test_a_recording_gives_its_memory_to_a_batch_that_needs_it(people, monkeypatch, caplog):
    prepare = Trainer.prepare_batch

    def tight(self, *arguments):
        if self.step >= 4 and self.fast.chosen:
            raise torch.OutOfMemoryError
        return prepare(self, *arguments)

    monkeypatch.setattr(Trainer, "prepare_batch", tight)
    assert paths_to_the_same_weights(people, {}) == {"replayed": 4, "plain": STEPS - 4}
    assert "out of memory" in caplog.text


def test_images_that_do_not_fit_the_device_are_read_ahead_once(people):
    trainer, source = trainer_of(people, CHANGES)
    readers = []

    def read(positions):
        readers.append((len(positions), threading.current_thread() is threading.main_thread()))
        return source.images(positions)

    preloaded = Preloaded(replace(source, images=read), trainer.hardware)
    for expected, wanted in (([3, 1], [3, 1]), ([0, 1, 2], [2, 1, 0])):
        preloaded.expect(np.array(expected))
        assert np.array_equal(preloaded.source.images(np.array(wanted)), source.images(np.array(wanted)))
    assert readers[1:] == [(2, False), (3, False), (3, True)]


def test_a_whole_fast_run_has_the_plain_ones_id_and_weights(people, tmp_path, monkeypatch):
    monkeypatch.setattr(Hardware, "free_memory", lambda self: 2**30)
    plain, fast = (
        tiny.run_row("B+CGS+CEM", people, tmp_path / str(x), steps=8, fast=x) for x in (False, True)
    )
    assert plain.name == fast.name and tiny.same_weights(plain, fast)
    assert tiny.record(fast)["provenance"]["paths"] == {"replayed": 8}
    assert "are on the device" in (fast / "log.txt").read_text()


def test_a_fast_training_resumes_to_the_plain_ones_weights(people):
    changes = CHANGES | {"optimizer.momentum": 0.9}
    first, source = trainer_of(people, changes, fast=True)
    for _ in range(4):
        first.train_step(source)
    second, _ = trainer_of(people, changes, fast=True)
    second.load_state_dict(first.state_dict())
    for _ in range(STEPS - 4):
        second.train_step(source)
    expected = trained(people, changes, "cpu", fast=False)
    torch.testing.assert_close(snapshot(second.objective), snapshot(expected.objective), rtol=0, atol=0)
