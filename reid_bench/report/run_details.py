"""What the page shows of each run: its config, its provenance and its training curves."""

import json
import math
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from reid_bench.results.records import CURVES
from reid_bench.results.stored_runs import StoredRun
from reid_bench.yamlfile import yaml_text

POINTS = 80  # a longer curve is averaged down to this many


@dataclass(frozen=True)
class Curve:
    name: str
    points: str  # of an SVG polyline, in a box of 100 by 100
    steps: tuple[int, int]
    low: float
    high: float
    last: float


@dataclass
class RunDetails:
    label: str
    folder: str
    status: str
    error: str = ""
    config: str = ""
    origin: str = ""
    curves: list[Curve] = field(default_factory=list)


def run_details(run: StoredRun, row: str, *, with_trial: bool) -> RunDetails:
    seed, trial = run.slot
    label = f"{row}, seed {seed}" + (f", trial {trial}" if with_trial else "")
    details = RunDetails(label, run.name, run.status, run.damage, curves=read_curves(run.folder))
    if record := run.record:
        origin = {"steps": record.steps, "train_seconds": round(record.cost.train_seconds, 1)}
        details.error = record.error
        details.config, details.origin = yaml_text(record.config), yaml_text(origin | record.provenance)
    return details


def read_curves(folder: Path) -> list[Curve]:
    """Reads the curves up to the first damaged line, as a running or killed run may leave half a line."""
    series: dict[str, list[tuple[float, float]]] = defaultdict(list)
    try:
        for line in (folder / CURVES).read_bytes().splitlines():
            point = json.loads(line)
            for name, value in point.items():
                if name != "step" and math.isfinite(value):
                    series[name].append((point["step"], value))
    except OSError, ValueError:
        pass
    return [_curve(name, points) for name, points in series.items()]


def _curve(name: str, points: list[tuple[float, float]]) -> Curve:
    starts = np.linspace(0, len(points), min(len(points), POINTS), endpoint=False).astype(int)
    means = np.add.reduceat(np.array(points, float), starts) / np.diff(starts, append=len(points))[:, None]
    low, high = means.min(axis=0), means.max(axis=0)
    scaled = np.divide(100 * (means - low), high - low, out=np.full(means.shape, 50.0), where=high > low)
    drawn = [f"{x:.1f},{100 - y:.1f}" for x, y in scaled.tolist()]
    steps = int(points[0][0]), int(points[-1][0])
    return Curve(
        name, " ".join(drawn * 2 if len(drawn) == 1 else drawn), steps, low[1], high[1], points[-1][1]
    )
