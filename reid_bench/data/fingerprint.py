"""Hashes of what a dataset holds, wherever it lies."""

import hashlib
import os
import time
from collections.abc import Iterable
from pathlib import Path

from reid_bench.contracts import Split
from reid_bench.data.images import unreadable
from reid_bench.data.memory import Memory
from reid_bench.progress import progress
from reid_bench.storage import digest

_SETTLED_NS = 20_000_000  # a file younger than this could change again without a new time stamp


def fingerprint(split: Split) -> str:
    """Changes with any sample, protocol, attribute, image or mask, but not with the dataset's place."""
    samples = split.train + split.test
    contents = file_digests(split.root, [path for s in samples for path in (s.path, s.mask) if path])
    listed = [
        (
            s.path,
            contents[s.path],
            s.identity,
            s.camera,
            s.modality,
            s.attributes,
            s.mask and contents[s.mask],
        )
        for s in samples
    ]
    protocols = [
        (
            protocol.name,
            protocol.cmc,
            sorted(protocol.excluded_cameras),
            protocol.exclude_same_person_and_camera,
            [(draw.queries.tolist(), draw.gallery.tolist()) for draw in protocol.draws],
        )
        for protocol in split.protocols
    ]
    return digest([len(split.train), listed, protocols, split.attribute_names])


def file_digest(path: Path | str) -> str:
    file = Path(path).expanduser().resolve()
    return file_digests(file.parent, [file.name])[file.name]


def file_digests(root: Path, paths: Iterable[str], *, strict: bool = True) -> dict[str, str]:
    """A hash of each file's bytes. The cache remembers it until the file's size or time stamps change.

    Unless `strict`, a file that cannot be read is left out, for whoever needs its pixels to report.
    """
    memory, prefix = Memory(root, "files"), str(root)
    known = memory.recall()
    found: dict[str, str] = {}
    stale: list[tuple[str, str, str, int]] = []
    for path in paths:
        file = os.path.join(prefix, path)  # noqa: PTH118 (pathlib would triple the time of this loop)
        try:
            status = os.stat(file)  # noqa: PTH116
        except (OSError, ValueError) as error:
            if strict:
                raise unreadable(file, error) from error
            continue
        stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        remembered, _, contents = known.get(path, "").partition("=")
        if remembered == stamp:
            found[path] = contents
        else:
            stale.append((path, file, stamp, status.st_ctime_ns))
    if not stale:
        return found
    learnt: dict[str, str] = {}
    with progress("hashing files", len(stale)) as advance:
        for path, file, stamp, changed in stale:
            settled = abs(time.time_ns() - changed) > _SETTLED_NS
            try:
                found[path] = contents = _hashed(file)
            except OSError as error:
                if strict:
                    raise unreadable(file, error) from error
                continue
            if settled:
                learnt[path] = f"{stamp}={contents}"
            advance(1)
    memory.add(learnt)
    return found


def _hashed(file: str) -> str:
    hashed = hashlib.sha256()
    with open(file, "rb", buffering=0) as stream:  # noqa: PTH123
        while block := stream.read(2**16):
            hashed.update(block)
    return hashed.hexdigest()[:16]
