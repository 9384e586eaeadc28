"""The built-in suites, shrunk so that a run takes a fraction of a second."""

import json
from pathlib import Path

from safetensors.torch import load_file

from reid_bench import api
from reid_bench.contracts import DataSpec

CHANGES = [
    "image_size=[48, 32]",
    "batch={people: 3, images: 2}",
    "backbone.weights=random",
    "backbone.model=test_resnet",
    "backbone.depth=4",
]
VIT = [*CHANGES, "backbone.model=test_vit"]
FULL = {"B+CGS+CEM": CHANGES[:-1], "Base+AIE+AEE+MCL": VIT}
SHRINK = """
from reid_bench.contracts import Loss
from reid_bench.registry import LOSSES

@LOSSES.register_module()
class Shrink(Loss):
    def __init__(self, context, *, power: float = 2.0):
        super().__init__()
        self.power = power

    def forward(self, embedding, targets):
        return {"shrink": embedding.pooled.abs().pow(self.power).mean()}
"""


def run_row(row, root, out, *changes, suite="ablation", **options):
    """Runs one row of the ablation on a manifest, and returns its first run's folder."""
    base = VIT if row.startswith("Base") else CHANGES[:-1]
    options = {"steps": 3, "device": "cpu"} | options
    outcome = api.run(
        suite, DataSpec("manifest", root), rows=[row], changes=[*base, *changes], out=out, **options
    )
    return out / outcome.leaderboard.rows()[0]["runs"][0]


def arguments(root, out, rows="B", steps=3):
    """For `reid-bench`, on rows of GSMEN's table."""
    sets = [word for change in CHANGES[:-1] for word in ("--set", change)]
    data = ["--dataset", "manifest", "--root", root, "--out", out, "--device", "cpu"]
    return ["run", "--suite", "ablation", "--rows", rows, "--steps", steps, *data, *sets]


def record(folder: Path):
    return json.loads((folder / "record.json").read_text())


def same_weights(first: Path, second: Path) -> bool:
    a, b = (load_file(folder / "weights.safetensors") for folder in (first, second))
    return a.keys() == b.keys() and all(a[key].equal(b[key]) for key in a)
