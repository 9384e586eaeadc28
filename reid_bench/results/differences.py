"""The settings in which two configs differ."""

from collections.abc import Iterator, Mapping
from typing import Any

ABSENT = "(absent)"


def differences(first: Any, second: Any, key: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Each dotted key with its two values. A part of another type differs as a whole."""
    if isinstance(first, Mapping) and isinstance(second, Mapping) and first.get("type") == second.get("type"):
        for name in {**first, **second}:
            yield from differences(
                first.get(name, ABSENT), second.get(name, ABSENT), f"{key}.{name}".lstrip(".")
            )
        shared = [
            [name for name in ours if name in theirs] for ours, theirs in ((first, second), (second, first))
        ]
        if key in ("augmentations", "embedders") and shared[0] != shared[1]:
            yield f"{key} (order)", list(first), list(second)
    elif first != second:
        yield key, first, second
