"""Loss terms, learning rate, speed and validation scores over a training."""

import importlib.util
import json
import time
from pathlib import Path

import torch
from torch import Tensor

from reid_bench.results.records import CURVES
from reid_bench.storage import writing

Point = dict[str, float]


class Diverged(Exception):
    pass


class Curves:
    """Terms wait on the device until `flush`, so that a step never waits for it."""

    def __init__(self, folder: Path | None, points: list[Point]) -> None:
        """Starts the files anew from `points`. Without a folder, it only watches for NaN."""
        self.folder = folder
        self.points: list[Point] = []
        self.pending: list[dict[str, Tensor]] = []
        self.since = time.monotonic()
        self.board = None
        if folder:
            with writing(folder / CURVES):
                (folder / CURVES).write_text("")
                if importlib.util.find_spec("tensorboard"):
                    from torch.utils.tensorboard import SummaryWriter

                    for earlier in folder.glob("tensorboard/events.out.tfevents.*"):
                        earlier.unlink()
                    self.board = SummaryWriter(str(folder / "tensorboard"))
        for point in points:
            self.add(point)

    def flush(self, step: int, lr: float, images_per_step: int) -> None:
        """Adds the mean of the pending steps, the last of which is `step`."""
        if not self.pending:
            return
        names = [(age, name) for age, terms in enumerate(self.pending) for name in terms]
        values = torch.stack([term for terms in self.pending for term in terms.values()]).cpu()
        series: dict[str, list[float]] = {}
        for (age, name), value, finite in zip(
            names, values.tolist(), values.isfinite().tolist(), strict=True
        ):
            if not finite:
                cause = f"the loss term {name} is {value} at step {step - len(self.pending) + age + 1}"
                terms = self.pending[age].values()
                if len(terms) > 1 and not any(term.isfinite() for term in terms):
                    cause += ", as are all others: the weights diverged. Lower the rate, or try `verify`"
                raise Diverged(cause)
            series.setdefault(f"loss/{name}", []).append(value)
        speed = len(self.pending) * images_per_step / max(time.monotonic() - self.since, 1e-9)
        means = {name: sum(each) / len(each) for name, each in series.items()}
        self.add({"step": step, **means, "lr": lr, "images_per_second": speed})
        self.pending = []

    def add(self, point: Point) -> None:
        self.points.append(point)
        if self.folder:
            with writing(self.folder / CURVES), (self.folder / CURVES).open("a", encoding="utf-8") as file:
                file.write(json.dumps(point) + "\n")
        if self.board:
            for name in point.keys() - {"step"}:
                self.board.add_scalar(name, point[name], int(point["step"]))
        self.since = time.monotonic()

    def close(self) -> None:
        if self.board:
            self.board.close()
