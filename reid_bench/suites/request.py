"""What a user asks of `run`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reid_bench.contracts import DataSpec


@dataclass(frozen=True)
class Request:
    suite: str | Path
    data: DataSpec
    out: Path
    scale: str | None = None
    rows: Sequence[str] | None = None
    seeds: Sequence[int] = (0,)
    trials: Sequence[int] | None = None
    changes: Sequence[tuple[str, Any]] = ()
    plugins: Sequence[Path] = ()
