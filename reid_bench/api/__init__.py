"""The Python API: one function for each command. Each loads on first use, so light ones import no torch."""

import importlib
from typing import TYPE_CHECKING, Any

from reid_bench.contracts import DataSpec, UserError

if TYPE_CHECKING:
    from reid_bench.api.checking import check
    from reid_bench.api.comparing import diff
    from reid_bench.api.downloading import download
    from reid_bench.api.embedding import embed, load_model
    from reid_bench.api.exporting import export
    from reid_bench.api.importing import import_checkpoint
    from reid_bench.api.leaderboards import leaderboard
    from reid_bench.api.listing import list_parts
    from reid_bench.api.packing import pack
    from reid_bench.api.reporting import report
    from reid_bench.api.running import plan, run
    from reid_bench.api.scoring import score
    from reid_bench.api.searching import search
    from reid_bench.api.showing import show
    from reid_bench.api.stored_runs import prune, runs
    from reid_bench.api.verifying import verify

_MODULES = {
    "check": "checking",
    "diff": "comparing",
    "download": "downloading",
    "embed": "embedding",
    "export": "exporting",
    "import_checkpoint": "importing",
    "leaderboard": "leaderboards",
    "list_parts": "listing",
    "load_model": "embedding",
    "pack": "packing",
    "plan": "running",
    "prune": "stored_runs",
    "report": "reporting",
    "run": "running",
    "runs": "stored_runs",
    "score": "scoring",
    "search": "searching",
    "show": "showing",
    "verify": "verifying",
}

__all__ = [
    "DataSpec", "UserError", "check", "diff", "download", "embed", "export", "import_checkpoint",
    "leaderboard", "list_parts", "load_model", "pack", "plan", "prune", "report", "run", "runs", "score",
    "search", "show", "verify",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
