"""Keeps the drawn files. One process draws at a time, and a file appears whole or not at all."""

from collections.abc import Sequence
from pathlib import Path

from reid_bench.data.exclusive import exclusive
from reid_bench.progress import progress
from reid_bench.storage import writing
from reid_bench_plugins.datasets.synthetic.shots import Shot


def draw_missing(root: Path, shots: Sequence[Shot]) -> None:
    with writing(root):
        if not _missing(root, shots):
            return
        from reid_bench_plugins.datasets.synthetic.camera import encode, photograph

        partial = root / ".drawing.partial"  # `atomic` would wait for the disk at each of thousands of files
        with exclusive(root):
            missing = _missing(root, shots)
            with progress("Drawing people", len(missing)) as advance:
                for shot in missing:
                    for name, pixels in zip(shot.files, photograph(shot), strict=True):
                        file = root / name
                        file.parent.mkdir(parents=True, exist_ok=True)
                        partial.write_bytes(encode(pixels, file.suffix))
                        partial.replace(file)
                    advance(1)


def _missing(root: Path, shots: Sequence[Shot]) -> list[Shot]:
    return [shot for shot in shots if not all(_written(root / name) for name in shot.files)]


def _written(file: Path) -> bool:
    """A power cut can leave a new file empty."""
    return file.is_file() and file.stat().st_size > 0
