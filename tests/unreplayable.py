"""Losses that a recorded step would get wrong, some only after many steps, and some that only look so."""

SOURCE = """
import itertools, random, time
import numpy as np
import torch
from reid_bench.contracts import *
from reid_bench.registry import *

CALLS, SEEN = 0, []

def counted():
    global CALLS
    CALLS += 1
    return CALLS

def counter():
    calls = 0
    def count():
        nonlocal calls
        calls += 1
        return calls
    return count

class Meter:
    calls = 0

@LOSSES.register_module()
class Mine(Loss):
    calls = 0

    def __init__(self, context):
        super().__init__()
        {setup}

    def forward(self, e, t):
        x = e.pooled.square().mean(dim=1)
        {body}
        return {{"x": x.mean()}}
"""
LATE = "x = x * (1 + ({} > 6))"  # the first steps are all alike

# By name: the constructor, the forward pass, and words of the reason.
REFUSED = {
    "attribute": ("self.n = 0", "self.n += 1; " + LATE.format("self.n"), "keeps state"),
    "class attribute": ("", "Mine.calls += 1; " + LATE.format("Mine.calls"), "keeps state"),
    "global": ("", LATE.format("counted()"), "keeps state"),
    "global list": ("", "SEEN.append(0); " + LATE.format("len(SEEN)"), "keeps state"),
    "closure": ("self.count = counter()", LATE.format("self.count()"), "keeps state"),
    "helper object": ("self.m = Meter()", "self.m.calls += 1; " + LATE.format("self.m.calls"), "keeps state"),
    "iterator": ("self.n = itertools.count()", LATE.format("next(self.n)"), "keeps state"),
    "array": ("self.n = np.zeros(1)", "self.n += 1; " + LATE.format("float(self.n[0])"), "keeps state"),
    "loose tensor": ("self.n = torch.zeros(())", "self.n.data += 1; x = x * self.n", "keeps state"),
    "rebound buffer": (
        "self.register_buffer('n', torch.zeros(()))",
        "self.n = self.n + 1; x = x * self.n",
        "keeps state",
    ),
    "own generator": (
        "self.rng = random.Random(0)",
        "x = x * (1 + (self.rng.random() < 0.2))",
        "keeps state",
    ),
    "random": ("", "x = x * (1 + (random.random() < 0.2))", "random numbers on the host"),
    "numpy": ("", "x = x * (1 + (np.random.rand() < 0.2))", "random numbers on the host"),
    "clock": ("", LATE.format("min(time.time(), 0)"), "the clock"),
    "unseeded": ("", LATE.format("np.random.default_rng().random()"), "the system's random numbers"),
    "host tensor": ("", "x = x[torch.randperm(len(x)).to(x.device)][:4]", "pass `device=`"),
    "progress": ("", LATE.format("10 * t.progress.fraction"), "`progress`"),
    "item": ("", "x = x / x.max().item()", "reads a tensor on the host"),
    "if": ("", "x = x if t.identity[0] > 1 else 2 * x", "reads a tensor on the host"),
    "tolist": ("", "x = x * t.identity.tolist()[0]", "`tolist`"),
    "mask": ("", "x = x[t.modality == 0]", "indexes by a mask"),
    "product": ("", "x = x * x.sigmoid().prod()", "`prod`"),
    "unique": ("", "x = x * len(t.identity.unique())", "shape depends on the values"),
    "list": ("", "x = x[[0, 2]]", "copies a Python list"),
    "constant": ("", "x = x * torch.tensor(2.0, device=x.device)", "copies Python values"),
}
ACCEPTED = {
    "buffer": ("self.register_buffer('n', torch.zeros(()))", "self.n += 1; " + LATE.format("self.n")),
    "dropout": ("", "x = torch.nn.functional.dropout(x, 0.5) * torch.rand(len(x), device=x.device)"),
    "cache": ("self.w = None", "self.w = torch.ones_like(x) if self.w is None else self.w; x = x * self.w"),
    "epoch": ("", "x = x * (1 + t.progress.epoch)"),
    "one-hot": ("", "x = x * torch.nn.functional.one_hot(t.modality, 2)[:, 0]"),
    "filled": ("", "x = x.clone(); x[t.modality == 0] = 0"),
}


def source(setup, body):
    return SOURCE.format(setup=setup, body=body)
