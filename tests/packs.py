"""Plugins to pack, and ways to train, read and repeat a pack."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

GATE = """
from pathlib import Path
import torch
from reid_bench.contracts import Loss
from reid_bench.registry import LOSSES
from my_parts.heads import Scaled

POWER = float((Path(__file__).parent / "power.txt").read_text())

@LOSSES.register_module()
class Weighted(Loss):
    def __init__(self, context, *, factor: Path):
        super().__init__()
        self.factor = float(factor.read_text())

    def forward(self, embedding, targets):
        return {"weighted": self.factor * embedding.pooled.abs().pow(POWER).mean()}
"""
DATASET_AND_RERANKER = """
from reid_bench.contracts import Reranker
from reid_bench.registry import DATASETS, RERANKERS

@DATASETS.register_module("site")
class Site(DATASETS.find("manifest", "")):
    pass

@RERANKERS.register_module()
class Cosine(Reranker):
    def distances(self, queries, gallery, protocol):
        return -queries @ gallery.T
"""
FROM_FILE = GATE.replace("from my_parts.heads import Scaled", "").replace("POWER = float", "POWER = 2  # ")


def shell(line, folder, cache, **variables):
    """Types a line in a fresh process, with nothing of this one's on its path."""
    env = {name: x for name, x in os.environ.items() if name not in ("PYTHONPATH", "OMP_NUM_THREADS")}
    env |= {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}", "REID_BENCH_CACHE": str(cache)}
    env |= {name: str(value) for name, value in variables.items()}
    return subprocess.run(["sh", "-c", line], cwd=folder, env=env, capture_output=True, text=True)


def card_command(pack):
    return re.search(r"(?m)^`{3,}sh\n(.*)\n", (pack / "README.md").read_text())[1]


def only_run(out):
    [record] = Path(out).glob("*/record.json")
    return record.parent


def contents(folder):
    return {x.relative_to(folder).as_posix(): x.read_bytes() for x in Path(folder).rglob("*") if x.is_file()}


def trained(study, options="", out="runs"):
    study.run(f"--rows A --out {out} {options}")
    return only_run(out)


def repeated(study, pack, monkeypatch):
    """Types the pack's command in this process, and returns the new run."""
    line = (
        card_command(pack)
        .partition("reid-bench ")[2]
        .replace('"$DATA"', shlex.quote(str(Path("site").resolve())))
    )
    monkeypatch.chdir(pack)
    study.type(line)
    return only_run("runs").resolve()
