"""The processes that train one run together under `torchrun`. Without it, every collective is a no-op."""

import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any, cast

import torch
from torch import Tensor
from torch import distributed as dist
from torch.distributed.nn.functional import all_reduce

from reid_bench.contracts import UserError
from reid_bench.engine.devices import usable_gpus

_TIMEOUT = timedelta(days=7)  # the others wait while rank 0 fills a cache or scores


@dataclass(frozen=True)
class Distributed:
    rank: int = 0
    world_size: int = 1
    control: Any = None  # a gloo group, so that no message waits for a GPU
    after_fault: Any = None  # another, since a fault may leave the first in mid-message

    @property
    def is_rank_zero(self) -> bool:
        """Only rank 0 writes files."""
        return self.rank == 0

    @property
    def share(self) -> slice:
        """This process's rows of a batch. Every n-th, so that it gets both modalities."""
        return slice(self.rank, None, self.world_size)

    def broadcast[T](self, value: T) -> T:
        values = [value]
        if self.world_size > 1:
            dist.broadcast_object_list(values, group=self.control)
        return values[0]

    def on_rank_zero[T](self, work: Callable[[], T]) -> T:
        """Rank 0 does the work, and every process gets its result or its failure."""
        if not self.is_rank_zero:
            failure, result = self.broadcast((False, cast(T, None)))
            if failure:
                raise RuntimeError("the process of rank 0 failed")
            return result
        try:
            result = work()
        except Exception:
            self.broadcast((True, None))
            raise
        return self.broadcast((False, result))[1]

    def any_rank(self, flag: bool) -> bool:
        if self.world_size == 1:
            return flag
        count = torch.tensor(int(flag))
        dist.all_reduce(count, group=self.control)
        return bool(count)

    def all_gather(self, rows: Tensor, images: int) -> Tensor:
        """Returns the rows of a whole batch of `images`, in each of its views, from every process's share.

        Each process gets the sum of all their gradients. DDP averages those, which gives one process's.
        """
        if self.world_size == 1:
            return rows
        views = rows.unflatten(0, (-1, len(range(images)[self.share])))
        spread = rows.new_zeros(len(views), images, *rows.shape[1:])  # since the shares may differ in size
        spread[:, self.share] = views
        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # its successor is private
            total: Tensor = all_reduce(spread)
        return total.flatten(0, 1)

    def all_failed(self) -> bool:
        """After a fault, returns whether every process met one, so that they can go on together."""
        try:
            if self.world_size > 1:
                dist.monitored_barrier(self.after_fault, timeout=timedelta(seconds=60))
        except RuntimeError:
            return False
        return True


ONE_PROCESS = Distributed()


def under_torchrun() -> bool:
    return int(os.environ.get("WORLD_SIZE", "1")) > 1 and "RANK" in os.environ


def own_device(requested: str) -> str:
    """Under `torchrun`, each process takes the GPU of its local rank, among the usable or those listed."""
    if not under_torchrun():
        return requested
    rank, listed = int(os.environ["LOCAL_RANK"]), requested.split(",")
    if requested == "cpu":
        return "cpu"
    if requested in ("auto", "cuda"):
        gpus, processes = usable_gpus(requested), int(os.environ.get("LOCAL_WORLD_SIZE", rank + 1))
        if 0 < len(gpus) < processes:
            raise UserError(
                f"torchrun started {processes} processes here, and torch can use only {', '.join(gpus)}. "
                f"Use --nproc-per-node {len(gpus)}."
            )
        return gpus[rank] if gpus else "cpu"
    if rank >= len(listed):
        raise UserError(
            f"--device {requested}: list a GPU for each process on this machine, as cuda:2,cuda:3."
        )
    return listed[rank].strip()


@cache
def init_distributed(device: torch.device) -> Distributed:
    if not under_torchrun():
        return Distributed()
    if device.type == "cuda":
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=timedelta(hours=2))
    groups = [dist.new_group(backend="gloo", timeout=_TIMEOUT) for _ in range(2)]
    return Distributed(dist.get_rank(), dist.get_world_size(), *groups)
