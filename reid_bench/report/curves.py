"""Training curves: read from the runs, given a total loss, averaged over a row's runs and smoothed."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from reid_bench.results.records import CURVES
from reid_bench.results.stored_runs import StoredRun

TOTAL = "total loss"
POINTS = 100  # the most that a curve has
REACH = 0.05  # a smoothed value is the mean over this share of the training on either side


@dataclass(frozen=True)
class Curve:
    steps: NDArray[np.float64]
    values: NDArray[np.float64]


@dataclass(frozen=True)
class RowCurves:
    label: str
    status: str  # empty if the curves are of finished runs
    curves: dict[str, Curve]  # by name

    @property
    def legend(self) -> str:
        return f"{self.label} ({self.status})" if self.status else self.label

    @property
    def terms(self) -> frozenset[str]:
        return frozenset(name for name in self.curves if name.startswith("loss/"))


def row_curves(label: str, runs: Sequence[StoredRun]) -> RowCurves:
    """Averages the finished runs. Without one, takes the first other run that logged a step."""
    logs = [log for run in runs if run.status == "done" and (log := read_log(run.folder))]
    status = ""
    if not logs:
        for run in runs:
            if log := read_log(run.folder):
                logs, status = [log], run.status
                break
    series: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for log in logs:
        for name, points in log.items():
            series[name] += points
    last = max((step for points in series.values() for step, _ in points), default=0)
    curves = {
        name: smoothed(points, 0 if name == "lr" or name.startswith("val/") else REACH * last)
        for name, points in series.items()
    }
    return RowCurves(label, status, curves)


def read_log(folder: Path) -> dict[str, list[tuple[float, float]]]:
    """Returns the steps and values of each curve. Terms are logged with their weights, so they add up."""
    series: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for step, values in _lines(folder):
        if terms := [value for name, value in values.items() if name.startswith("loss/")]:
            values = {TOTAL: sum(terms)} | values
        for name, value in values.items():
            if math.isfinite(value):
                series[name].append((step, value))
    return series


def _lines(folder: Path) -> Iterator[tuple[float, dict[str, float]]]:
    """Stops at the first damaged line, as a running or killed run may leave half of one."""
    try:
        for line in (folder / CURVES).read_bytes().splitlines():
            values = {name: float(value) for name, value in json.loads(line).items()}
            yield values.pop("step"), values
    except OSError, ValueError, TypeError, KeyError, AttributeError:
        return


def smoothed(points: Sequence[tuple[float, float]], reach: float) -> Curve:
    """Returns, at some of the points' steps, the mean of the values within `reach` steps."""
    steps, values = np.array(sorted(points), np.float64).T
    shown = np.unique(steps)
    shown = shown[np.linspace(0, len(shown) - 1, min(len(shown), POINTS)).round().astype(int)]
    starts, stops = np.searchsorted(steps, shown - reach), np.searchsorted(steps, shown + reach, "right")
    return Curve(shown, np.array([values[a:b].mean() for a, b in zip(starts, stops, strict=True)]))


def curve_names(rows: Sequence[RowCurves]) -> list[str]:
    """Returns the total loss, validation scores, loss terms and the rest. Those of more rows come first."""

    def place(name: str) -> tuple[bool, bool, bool, int]:
        having = sum(name in row.curves for row in rows)
        return name != TOTAL, not name.startswith("val/"), not name.startswith("loss/"), -having

    return sorted(dict.fromkeys(name for row in rows for name in row.curves), key=place)


def curve_title(name: str) -> str:
    """Returns a curve's name for a reader: `loss/triplet/triplet` is `loss: triplet`."""
    if name.startswith("loss/"):
        return f"loss: {'/'.join(dict.fromkeys(name.split('/')[1:]))}"
    return {"lr": "learning rate", "images_per_second": "images per second"}.get(name, name)
