"""Where and with what a run was made."""

import platform
import subprocess
from datetime import UTC, datetime
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from reid_bench.engine.hardware import Hardware
from reid_bench.evaluation.evaluate import VERSION

_LIBRARIES = (
    "reid-bench",
    "torch",
    "torchvision",
    "timm",
    "numpy",
    "scipy",
    "opencv-python-headless",
    "pillow",
)


def provenance(hardware: Hardware, processes: int) -> dict[str, Any]:
    versions = {name: found.version for name in _LIBRARIES for found in list(distributions(name=name))[:1]}
    return {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {"python": platform.python_version(), **versions},
        "evaluator": VERSION,
        "commit": _commit(),
        "hardware": hardware.name(),
        "processes": processes,
        "precision": hardware.precision,
    }


def _commit() -> str | None:
    """Of the checkout that reid-bench runs from, if it does."""
    checkout = Path(__file__).parents[2]
    if not (checkout / ".git").exists():
        return None
    command = ["git", "-C", str(checkout), "describe", "--always", "--dirty", "--abbrev=12"]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except OSError, subprocess.CalledProcessError:
        return None
