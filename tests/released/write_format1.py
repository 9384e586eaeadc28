"""Writes `format1.tar.xz`: a user's project, with the output folder that commit 692927b made of it.

Run it with that commit installed, and with its `tests` folder on the path: python write_format1.py ARCHIVE
"""

import json
import os
import signal
import sys
import tarfile
from contextlib import suppress
from pathlib import Path

import theirs
import torch
import trees

from reid_bench import api
from reid_bench.engine.trainer import Trainer

HOME = Path("/data/study")  # the tests replace this path with the folder that they unpack it to
PARTS = """
from torch import nn

from reid_bench import contracts, registry


@registry.BACKBONES.register_module()
class Narrow(contracts.Backbone):
    def __init__(self, context):
        layers = [nn.Conv2d(8 if n else 3, 8, 3, 2, 1) for n in range(5)]
        super().__init__([contracts.GridStage(layer, nn.Tanh()) for layer in layers], specific_stages=1)
"""
SUITE = """
plugins: [narrow.py]
tables:
  Study:
    method: gsmen
    set:
      image_size: [48, 32]
      train: {steps: 6, precision: fp32}
      batch: {people: 3, images: 2}
      backbone: {type: ResNet, model: test_resnet, weights: random, groups: 3}
      head: Average
      fusion: null
      sampler: RandomSampler
    rows:
      ResNet: {}
      ViT: {backbone: {type: ViT, model: test_vit, weights: random, depth: 1}, head: ClassToken}
      Flip: {test.flip: true, head: GeM}
      Plugin: {backbone: Narrow}
      Stopped: {sampler: GraphSampler}
      Stopped plugin: {backbone: Narrow, head: GeM}
"""
IMPORT = ["backbone.model=test_vit", "backbone.depth=1", "image_size=[40,28]"]
DATA = api.DataSpec("manifest", HOME / "site")


def run(rows, out="runs", **options):
    return api.run("study.yaml", DATA, rows=rows, out=out, device="cpu", **options)


def stop_at_step_3(row):
    advance = Trainer.advance

    def advance_and_stop(trainer, feed):
        if trainer.step == 2:
            signal.raise_signal(signal.SIGINT)
        return advance(trainer, feed)

    Trainer.advance = advance_and_stop
    with suppress(KeyboardInterrupt):
        run([row])
    Trainer.advance = advance


def anonymous(member):
    if "tensorboard" in member.name or "__pycache__" in member.name:
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def main(archive):
    HOME.mkdir(parents=True)
    os.chdir(HOME)
    trees.manifest(HOME / "site", train=4, test=5, attributes=False, masks=False)
    Path("narrow.py").write_text(PARTS)
    Path("study.yaml").write_text(SUITE)
    run(["Plugin"], seeds=[0, 1, 2])
    run(["Plugin"], steps=1)  # which displaces those three
    run(["ResNet", "ViT", "Flip", "Plugin"])
    torch.manual_seed(0)
    network = theirs.pmt(depth=1, width=64)
    network.base.blocks[0].mlp.update({"fc1": torch.nn.Linear(64, 192), "fc2": torch.nn.Linear(192, 64)})
    torch.save(network.state_dict(), "best.pth")
    options = {"changes": IMPORT, "trained_on_dataset": True, "device": "cpu", "precision": "fp32"}
    api.import_checkpoint("best.pth", "pmt", "runs/old", DATA, **options)
    api.embed("runs/old", images="site/images/cam1", modality="visible", out="day.npz")
    for row in ("Stopped", "Stopped plugin"):
        stop_at_step_3(row)
    undisturbed = run(["Stopped", "Stopped plugin"], out=HOME.with_name("undisturbed")).leaderboard.rows()
    losses = {
        each["row"]: [
            json.loads(line)["loss/identity/identity"]
            for line in (HOME.with_name("undisturbed") / each["runs"][0] / "curves.jsonl").open()
        ]
        for each in undisturbed
    }
    expected = {"leaderboard": api.leaderboard("runs").rows(), "undisturbed_losses": losses}
    Path("expected.json").write_text(json.dumps(expected))
    with tarfile.open(archive, "w:xz") as file:
        file.add(HOME, "study", filter=anonymous)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
