"""Other sites, and their scores as a leaderboard gives them and as worked out by hand."""

from pathlib import Path

import numpy as np
import trees
from PIL import Image

from reid_bench import api

IR = "manifest/ir-to-vis"


def repainted(root, seed):
    """Gives every image new pixels, so that its people are only namesakes of another dataset's."""
    rng = np.random.default_rng(seed)
    for file in sorted(Path(root).rglob("*.*")):
        if file.suffix in (".png", ".bmp") and "masks" not in file.parts:
            pixels = np.array(Image.open(file))
            Image.fromarray(pixels // 2 + rng.integers(0, 128, pixels.shape, np.uint8)).save(file)
    return Path(root)


def other_site(root, seed=0, **options):
    return repainted(trees.manifest(Path(root), **{"train": 2, "test": 7, "images": 3} | options), seed)


def objects(out="runs", **options):
    return api.leaderboard(out, **options).rows()


def one(condition, out="runs", row="A", protocol=IR):
    [found] = [x for x in objects(out, conditions=condition) if (x["row"], x["protocol"]) == (row, protocol)]
    return found


def by_hand(run, data, scratch, trial=None):
    api.embed(run, data, trial=trial, out=scratch / "by-hand.npz")
    return api.score(scratch / "by-hand.npz", data, trial=trial)


def stamps(out="runs"):
    """When each file of the runs was written, but for their tables, logs and locks."""
    files = [file for file in Path(out).glob("*/**/*.*") if file.parent.name != "tables"]
    return {file: file.stat().st_mtime_ns for file in files if file.name not in ("log.txt", ".lock")}
