"""Tiny runs of the built-in methods, whose results `config/pinned_runs.json` holds.

After `repin --changed`, write it again: python tests/pinned_runs.py
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import tiny
import trees

from reid_bench import api

STORED = Path(__file__).with_name("config") / "pinned_runs.json"
RESNET, VIT = tiny.CHANGES[:-1], [*tiny.VIT, "backbone.stride=null"]
ROWS = {"AGW": RESNET, "CAJ": RESNET, "Hc-Tri": RESNET, "PMT": VIT, "GSMEN": RESNET, "DAEMCL": VIT}
ROWS |= dict.fromkeys(["MMN", "MPANet", "DEEN", "SAAI", "DNS", "MFENet"], RESNET)
ROWS["Combined"] = [*RESNET, "test.flip=false"]
# At the others' rate, their rounding errors grow a thousandfold in a step.
RATES = dict.fromkeys(ROWS.keys() - {"AGW", "CAJ", "PMT", "DAEMCL"}, 1e-5)


def results(row, root, out):
    """Every loss term at each step, and the distances from one test image to some others."""
    rate = RATES.get(row, 0.003)
    changes = [*ROWS[row], "train.precision=fp32", "optimizer.type=SGD", f"optimizer.lr={rate}"]
    data = api.DataSpec("manifest", root)
    outcome = api.run("methods", data, rows=[row], changes=changes, steps=3, out=out, device="cpu")
    folder = out / outcome.leaderboard.rows()[0]["runs"][0]
    points = [json.loads(line) for line in (folder / "curves.jsonl").read_text().splitlines()]
    features = np.load(folder / "features.npz")["features"]
    return {
        "losses": [
            round(x, 5) for point in points for key, x in sorted(point.items()) if key.startswith("loss/")
        ],
        "distances": np.linalg.norm(features[1:9] - features[0], axis=1).astype(float).round(5).tolist(),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        root = trees.manifest(Path(home, "people"))
        found = {row: results(row, root, Path(home, row)) for row in ROWS}
    STORED.write_text("{\n" + ",\n".join(f'"{row}": {json.dumps(x)}' for row, x in found.items()) + "\n}\n")
