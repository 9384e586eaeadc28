"""Keeps the drawn files. One process draws at a time, and a file that fails its checksum is drawn again."""

import zlib
from collections.abc import Sequence
from pathlib import Path

from reid_bench.data.exclusive import exclusive
from reid_bench.progress import progress
from reid_bench.storage import writing
from reid_bench_plugins.datasets.synthetic.shots import Shot

CHECKSUMS = "checksums"  # a line for each file that has been drawn


def draw_missing(root: Path, shots: Sequence[Shot]) -> None:
    with writing(root):
        if not _missing(root, shots):
            return
        from reid_bench_plugins.datasets.synthetic.camera import encode, photograph

        # `atomic` would wait for the disk at each of thousands of files.
        partial = root / ".drawing.00000000.partial"
        with exclusive(root):
            missing, listed = _missing(root, shots), _listed(root)
            with (
                progress("Drawing people", len(missing)) as advance,
                (root / CHECKSUMS).open("ab", 0) as checksums,
            ):
                for shot in missing:
                    for name, pixels in zip(shot.files, photograph(shot), strict=True):
                        file = root / name
                        file.parent.mkdir(parents=True, exist_ok=True)
                        partial.write_bytes(content := encode(pixels, file.suffix))
                        partial.replace(file)
                        if (line := _line(name, content)) not in listed:
                            checksums.write(b"\n" + line)
                    advance(1)


def _missing(root: Path, shots: Sequence[Shot]) -> list[Shot]:
    listed = _listed(root)
    return [shot for shot in shots if any(_line(x, _content(root / x)) not in listed for x in shot.files)]


def _listed(root: Path) -> set[bytes]:
    return set(_content(root / CHECKSUMS).split(b"\n"))


def _line(name: str, content: bytes) -> bytes:
    return f"{zlib.crc32(content):08x} {name}".encode()


def _content(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except FileNotFoundError:
        return b""
