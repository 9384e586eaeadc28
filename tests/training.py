"""A trainer of a tiny network on the tiny dataset, for tests that look inside a step."""

from reid_bench.config.changes import changed
from reid_bench.config.resolve import resolve
from reid_bench.contracts import DataSpec
from reid_bench.data.source import image_sources
from reid_bench.data.splits import load_split
from reid_bench.engine.distributed import ONE_PROCESS
from reid_bench.engine.hardware import Hardware
from reid_bench.engine.trainer import Trainer
from reid_bench.suites.files import locate, read_method, read_scale

TINY = {
    "image_size": [32, 16],
    "backbone": {"type": "ResNet", "model": "test_resnet", "weights": "random"},
    "batch": {"people": 3, "images": 2},
    "losses": {"identity": "Identity"},
    "optimizer": {"type": "SGD", "lr": 0.1, "momentum": 0},
    "schedule": "step",
    "train": {"steps": 10},
}


def trainer_of(root, changes=None, distributed=ONE_PROCESS, *, fast=False, device="cpu"):
    """Returns the trainer and its training images."""
    config, split = resolve(changed(TINY, changes or {})), load_split(DataSpec("manifest", root))
    precision = "fp32" if config.train.precision == "auto" else config.train.precision
    trainer = Trainer(config, split, 0, Hardware.choose(device, precision, fast=fast), distributed)
    return trainer, image_sources(config, split, trainer.context)[0]


def recipe(method, dataset="sysu", scale="paper", changes=None):
    """Returns a built-in method's config."""
    settings = read_scale(locate(scale, "scale"))
    raw = read_method(locate(method, "method")).at(scale, settings, dataset)
    return resolve(changed(raw, changes or {}), settings.parts)


def snapshot(module):
    return {name: x.clone() for name, x in module.state_dict().items()}


def part(registry, contract, body, name="Mine"):
    """The source of a plugin with one part."""
    return (
        "import torch\nfrom torch import nn\nfrom reid_bench.contracts import *\n"
        f"from reid_bench.registry import *\n@{registry}.register_module()\nclass {name}({contract}):{body}\n"
    )
