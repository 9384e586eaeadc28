"""Training images that are ready when a step asks for them: on the device, or else read one batch ahead."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from reid_bench.contracts import Indices, Pixels
from reid_bench.contracts.tensors import to_device
from reid_bench.data.source import ImageSource, Read
from reid_bench.engine.hardware import Hardware
from reid_bench.progress import log

_CHUNK = 256  # images that are copied at a time


class _Reader:
    def __init__(self, read: Read) -> None:
        self.read = read
        self.on_device: Tensor | None = None
        self.ahead: tuple[Indices, Future[Pixels | Tensor]] | None = None

    def __call__(self, positions: Indices) -> Pixels | Tensor:
        if self.on_device is not None:
            return self.on_device[to_device(torch.from_numpy(positions), self.on_device.device)]
        if self.ahead:
            (expected, future), self.ahead = self.ahead, None
            pixels = future.result()  # also if they are not wanted, so that one thread reads at a time
            if np.array_equal(expected, positions):
                return pixels
        return self.read(positions)


class Preloaded:
    """`source` gives the same pixels as the one that it is made from."""

    def __init__(self, source: ImageSource, hardware: Hardware) -> None:
        images, maps = _Reader(source.images), {name: _Reader(read) for name, read in source.maps.items()}
        self.source, self.readers = replace(source, images=images, maps=maps), [images, *maps.values()]
        self.hardware, self.thread, self.decided = hardware, ThreadPoolExecutor(1), False

    def expect(self, positions: Indices) -> None:
        """Call it after a step, with the next batch. By then the step holds the memory that it needs."""
        if not self.decided:
            self.decided = True
            self._copy_to_device()
        for reader in self.readers:
            if reader.on_device is None:
                reader.ahead = positions, self.thread.submit(reader.read, positions)

    def release(self) -> bool:
        """Frees the device's copy for good. Returns whether there was one."""
        self.decided = True
        had_any = any(reader.on_device is not None for reader in self.readers)
        for reader in self.readers:
            reader.on_device = None
        return had_any

    def _copy_to_device(self) -> None:
        count = len(self.source.modality)
        shapes = [(count, *reader.read(np.arange(1)).shape[1:]) for reader in self.readers]
        size = sum(int(np.prod(shape)) for shape in shapes)
        if size > self.hardware.free_memory() // 2:
            return
        try:
            for reader, shape in zip(self.readers, shapes, strict=True):
                pixels = torch.empty(shape, dtype=torch.uint8, device=self.hardware.device)
                for start in range(0, count, _CHUNK):
                    rows = np.arange(start, min(count, start + _CHUNK))
                    pixels[start : start + _CHUNK] = torch.as_tensor(reader.read(rows))
                reader.on_device = pixels
        except torch.OutOfMemoryError:  # another process has taken it meanwhile
            self.release()
        else:
            log.info("the training images are on the device: %.0f MB", size / 1e6)
