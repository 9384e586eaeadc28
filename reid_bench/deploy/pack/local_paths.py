"""Finds the paths of a user's own machine in text, so that none is published."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

_REST = r"""[^\s'"`,;:()\[\]{}<>]*"""
_ABSOLUTE = rf"(?<![\w./}})\]*>\\-])(?:(?<=file:)//)?(?:~?/|[A-Za-z]:[\\/])(?=[\w.\\]){_REST}"
_HOMES = re.compile(r"~/|[A-Za-z]:(\\+|/)\w{2}.*[\\/.]|/(home|Users|root|mnt|media|scratch|Volumes)/.")
_ON_EVERY_MACHINE = ("bin", "dev", "etc", "proc", "sys", "usr")


class LocalPaths:
    """A path is local if it lies under a usual home or mount, in a folder of this machine, or near `known`.

    `known` are paths that a run has recorded, perhaps on another machine. Text such as "/exp/ids.txt",
    which code appends to a root, is not local.
    """

    def __init__(self, known: Iterable[str | Path | None]) -> None:
        paths = {str(path) for path in known if path and is_absolute(str(path))}
        self._tops = {PurePosixPath(path).parts[:3] for path in paths}
        folders = {str(x) for path in paths for x in (Path(path), *Path(path).parents) if " " in x.name}
        spaced = [re.escape(folder) + _REST for folder in sorted(folders, key=len, reverse=True)]
        self._pattern = re.compile("|".join([*spaced, _ABSOLUTE]))

    def first_in(self, text: str) -> tuple[int, str] | None:
        """Returns the first local path, after the number of its line."""
        for found in self._pattern.finditer(text):
            if self._is_local(found[0]):
                return text.count("\n", 0, found.start()) + 1, found[0]
        return None

    def is_local(self, value: str) -> bool:
        """Whether a whole value is such a path. It may hold spaces."""
        return is_absolute(value) and self._is_local(value)

    def hidden(self, value: Any) -> Any:
        """Returns JSON values with only the last name of each local path in them."""
        return with_texts(value, self._hidden)

    def _hidden(self, text: str) -> str:
        return self._pattern.sub(lambda x: last_name(x[0]) if self._is_local(x[0]) else x[0], text)

    def _is_local(self, path: str) -> bool:
        path = path.removeprefix("//").rstrip(".")
        top = PurePosixPath(path).parts[:3]
        if _HOMES.match(path) or top in self._tops:
            return True
        return len(top) == 3 and top[1] not in _ON_EVERY_MACHINE and os.path.lexists(Path(*top))


def is_absolute(text: str) -> bool:
    return text.startswith(("/", "~/")) or PureWindowsPath(text).is_absolute()


def last_name(path: str) -> str:
    """A home folder's name is its user's, so it is left out too."""
    parts = PureWindowsPath(path).parts
    is_home = Path(path) == Path.home() or parts[-2:-1] in (("home",), ("Users",))
    return "home" if is_home else parts[-1]


def with_texts(value: Any, change: Callable[[str], Any]) -> Any:
    """Returns JSON values with `change` applied to each text, at any depth and in keys too."""
    if isinstance(value, dict):
        return {with_texts(key, change): with_texts(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [with_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
