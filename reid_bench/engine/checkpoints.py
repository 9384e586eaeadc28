"""Saves a training in progress, often enough by the clock that a kill loses little."""

import io
import time
import zipfile
from pathlib import Path
from typing import Any

import torch

from reid_bench.progress import log
from reid_bench.results.records import CHECKPOINT
from reid_bench.storage import atomic

LONGEST_GAP = 180.0  # seconds
SHORTEST_GAP = 2.0


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self.path = folder / CHECKPOINT
        self.saved_at = time.monotonic()
        self.cost = 0.0

    def due(self, run_seconds: float) -> bool:
        """After a tenth of the run or three minutes, but so that saving takes under 5% of the time."""
        gap = min(LONGEST_GAP, max(SHORTEST_GAP, run_seconds / 10, 20 * self.cost))
        return time.monotonic() - self.saved_at >= gap

    def save(self, state: dict[str, Any]) -> None:
        started = time.monotonic()
        buffer = io.BytesIO()  # torch would report a full disk as an obscure RuntimeError
        torch.serialization.set_crc32_options(True)  # the default, which `load` relies on
        torch.save(state, buffer)
        with atomic(self.path) as partial:
            partial.write_bytes(buffer.getbuffer())
        self.saved_at = time.monotonic()
        self.cost = self.saved_at - started

    def load(self) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        content = io.BytesIO(self.path.read_bytes())  # a fault in reading is not damage, and stops the run
        try:
            _verify(content)
            state: dict[str, Any] = torch.load(content, map_location="cpu", weights_only=True)
        except Exception as error:  # damaged bytes raise errors of many kinds
            if isinstance(error, MemoryError) or "can't allocate memory" in str(error):
                raise
            log.warning("%s is damaged, so this run starts again from its first step.", self.path)
            return None
        return state


def _verify(content: io.BytesIO) -> None:
    """A checkpoint is a zip file with a CRC-32 of each entry, which `torch.load` does not check."""
    with zipfile.ZipFile(content) as archive:
        # No CRC covers an entry's attributes, and torch reads nothing from one that is marked as a folder.
        if archive.testzip() or any(entry.external_attr for entry in archive.infolist()):
            raise zipfile.BadZipFile
    content.seek(0)


def saved_step(folder: Path) -> int:
    state = Checkpoints(folder).load()
    return int(state["trainer"]["step"]) if state else 0
