"""Hashes of what a dataset holds, wherever it lies."""

import hashlib
import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from reid_bench.contracts import Split
from reid_bench.data.exclusive import exclusive
from reid_bench.data.images import unreadable
from reid_bench.progress import progress
from reid_bench.storage import CannotWrite, atomic, cache_folder, digest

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


def file_digests(root: Path, paths: Iterable[str]) -> dict[str, str]:
    """A hash of each file's bytes. The cache remembers it until the file's size or time stamps change."""
    memory = cache_folder() / "digests" / digest(str(root)) / "digests.json"
    known, prefix = _recall(memory), str(root)
    found: dict[str, str] = {}
    stale: dict[str, tuple[str, str, int]] = {}
    learnt: dict[str, str] = {}
    try:
        for path in paths:
            file = os.path.join(prefix, path)  # noqa: PTH118 (pathlib would triple the time of this loop)
            status = os.stat(file)  # noqa: PTH116
            stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
            remembered, _, found[path] = known.get(path, "").partition("=")
            if remembered != stamp:
                stale[path] = file, stamp, status.st_ctime_ns
        if not stale:
            return found
        with progress("hashing files", len(stale)) as advance:
            for path, (file, stamp, changed) in stale.items():
                settled = abs(time.time_ns() - changed) > _SETTLED_NS
                found[path] = _hashed(file)
                if settled:
                    learnt[path] = f"{stamp}={found[path]}"
                advance(1)
    except OSError as error:
        raise unreadable(file, error) from error
    with suppress(CannotWrite), exclusive(memory.parent), atomic(memory) as partial:
        partial.write_text(json.dumps(_recall(memory) | learnt))
    return found


def _hashed(file: str) -> str:
    hashed = hashlib.sha256()
    with open(file, "rb", buffering=0) as stream:  # noqa: PTH123
        while block := stream.read(2**16):
            hashed.update(block)
    return hashed.hexdigest()[:16]


def _recall(memory: Path) -> dict[str, str]:
    try:
        return dict(json.loads(memory.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
