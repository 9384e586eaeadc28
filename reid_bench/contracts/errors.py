"""Mistakes that a user can mend. The command line prints them without a traceback."""

import difflib
import os
import sysconfig
import traceback
from collections.abc import Iterable
from pathlib import Path


class UserError(Exception):
    """Names the thing, what is wrong with it and what to do."""


class Unavailable(UserError):
    """A row needs something that is not there, such as masks. It is skipped, and the others run."""


class MissingTensor(UserError, KeyError):
    """A part asked for a tensor that no part provides."""

    def __init__(self, name: object, known: Iterable[str] = ()) -> None:
        super().__init__(name)
        self.name, self.known, self.place = name, list(known), ""

    def __str__(self) -> str:
        where, known = f"{self.place}: " if self.place else "", ", ".join(self.known) or "none"
        return f"{where}no part provides the tensor '{self.name}'. These exist: {known}."


class ByName[T](dict[str, T]):
    """Tensors or their shapes. A missing name raises `MissingTensor`."""

    def __missing__(self, name: str) -> T:
        raise MissingTensor(name, self)


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name closest to a misspelt one, or else all of them."""
    names = {candidate.lower(): candidate for candidate in known}
    if close := difflib.get_close_matches(name.lower(), names, n=1):
        return f"Did you mean '{names[close[0]]}'?"
    return f"Choose from: {', '.join(names.values())}." if names else "There are none."


def described(error: Exception) -> str:
    """Returns an exception in one line, with the last place in a plugin that it passed, if any."""
    own = (str(Path(__file__).parents[1]) + os.sep, sysconfig.get_path("stdlib"), "<")
    frames = [x for x in traceback.extract_tb(error.__traceback__) if "-packages" not in x.filename]
    frames = [frame for frame in frames if not frame.filename.startswith(own)]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {next(iter(str(error).splitlines()), '')}{place}"
