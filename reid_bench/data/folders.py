"""Finds a dataset's files, ignoring clutter and differences in how their names are spelt."""

import os
import posixpath
import unicodedata
from pathlib import Path

from reid_bench.contracts import UserError

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
_CLUTTER = (".", "__MACOSX", "@eaDir")


def _entries(folder: Path | str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return [entry for entry in entries if not entry.name.startswith(_CLUTTER)]
    except FileNotFoundError, NotADirectoryError:
        return []
    except OSError as error:
        raise UserError(f"{folder}: cannot be listed: {error.strerror}. Check its permissions.") from error


def image_names(folder: Path | str) -> list[str]:
    """The sorted names of the images directly in a folder; none if there is no such folder."""
    return sorted(entry.name for entry in _entries(folder) if entry.name.lower().endswith(IMAGE_SUFFIXES))


def image_files(folder: Path) -> list[Path]:
    """Every image under a folder, sorted, without clutter. Links to folders are followed."""
    if not folder.is_dir():
        raise UserError(f"{folder}: no such folder. Give a folder of images.")

    def walk(here: Path, above: frozenset[Path]) -> list[Path]:
        found: list[Path] = []
        if (real := here.resolve()) not in above:
            for entry in sorted(_entries(here), key=lambda entry: entry.name):
                if entry.is_dir():
                    found += walk(here / entry.name, above | {real})
                elif entry.name.lower().endswith(IMAGE_SUFFIXES):
                    found.append(here / entry.name)
        return found

    return walk(folder, frozenset())


def folded(text: str) -> str:
    """Returns a key that ignores letter case and how accents are encoded."""
    return unicodedata.normalize("NFC", text).casefold()


class Spelling:
    """Turns a path as an index file writes it into the path as it is on disk, relative to the root."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._folders: dict[str, tuple[str, dict[str, str]]] = {}

    def __call__(self, written: str) -> str:
        """Returns the path as it is on disk. A missing file's path is returned as written."""
        return self._on_disk(posixpath.normpath(written.replace("\\", "/")))

    def _on_disk(self, path: str) -> str:
        parent, slash, name = path.rpartition("/")
        if parent + slash not in self._folders:
            folder = self._folder(parent + slash)
            names = sorted(entry.name for entry in _entries(self._root / folder))
            self._folders[parent + slash] = folder, {folded(n): n for n in names} | {n: n for n in names}
        folder, known = self._folders[parent + slash]
        return folder + (known.get(name) or known.get(folded(name), name))

    def _folder(self, written: str) -> str:
        """With a final slash, or empty for the root. An absolute folder outside the root stays absolute."""
        if Path(written).is_absolute():
            inside = [
                way for way in (Path(written), Path(written).resolve()) if way.is_relative_to(self._root)
            ]
            if not inside:
                return written
            written = "".join(f"{step}/" for step in inside[0].relative_to(self._root).parts)
        return written and self._on_disk(written[:-1]) + "/"
