"""Keeps ids stable across releases: a pin says that today's code scores as some earlier code did.

Code without a matching pin is known by its own digest, so an edit gives new ids until it is pinned.
"""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from reid_bench.registry.sources import BUILT_IN, Search, Source
from reid_bench.registry.syntax import code_digest
from reid_bench.storage import digest
from reid_bench.yamlfile import read_yaml

PINS = Path(__file__).with_name("pins.yaml")
ENGINE = "engine"
FORMAT1_ENGINE = "format-1"
OWN = "code-"  # starts an identity that is a digest of code. The others are those of format 1

# A new file in these folders counts unless it is listed below. A dataset counts by its fingerprint.
_SCORE_BEARING = (
    "contracts/*.py", "engine/**/*.py", "evaluation/*.py", "runner/run.py", "runner/scoring.py",
    "config/build.py", "config/seeding.py", "data/requirements.py", "data/source.py",
)  # fmt: skip
_DECODER = (
    "data/cache.py",
    "data/contours.py",
    "data/decoding.py",
    "data/images.py",
    "data/resizers.py",
    "data/store.py",
)
_BOOKKEEPING = {
    "contracts": "errors importing",
    "engine": "allocator checkpoints curves interrupts",
    "evaluation": "collapse features matlab",
}


def _engine_texts() -> dict[str, bytes]:
    root = Path(__file__).parents[1]
    patterns = _SCORE_BEARING + _DECODER
    files = [file for pattern in patterns for file in root.glob(pattern) if file.stem.isidentifier()]
    kept = [file for file in files if file.stem not in _BOOKKEEPING.get(file.parent.name, "").split()]
    return {file.relative_to(root).as_posix(): file.read_bytes() for file in kept}


_ENGINE_TEXTS = _engine_texts()  # read on import: a later edit does not change the code that runs


@cache
def read_pins() -> dict[str, list[str]]:
    """By `engine` or a built-in module's name: the digest of its code, and the identity that stands for."""
    return dict(read_yaml(PINS))


def sources_digest(sources: Iterable[Source]) -> str:
    return digest([code for source in sources if (code := source.digest())])


@cache
def current_digest(name: str) -> str:
    """Of the engine, or of a built-in module with the built-in modules that it imports."""
    if name == ENGINE:
        return digest(sorted(filter(None, map(code_digest, _ENGINE_TEXTS.values()))))
    return sources_digest(Search([BUILT_IN], only_own=True).add_module(name).sources())


def decoder_digest() -> str:
    """Of the code that fills the pixel caches. An edit to the rest of the engine keeps them."""
    return digest(sorted(code_digest(x) for name, x in _ENGINE_TEXTS.items() if name in _DECODER))


def pinned(name: str) -> str | None:
    """The identity that the code is pinned to; None if it has no pin, or was edited since."""
    pin = read_pins().get(name)
    return pin[1] if pin and pin[0] == current_digest(name) else None


def engine_identity() -> str:
    return pinned(ENGINE) or OWN + current_digest(ENGINE)
