"""The files other than code that a run read. A pack holds the small texts, and lists the others."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reid_bench.config.option_files import by_contents
from reid_bench.contracts import UserError
from reid_bench.data.fingerprint import file_digest
from reid_bench.deploy.pack.local_paths import LocalPaths, is_absolute, last_name, with_texts
from reid_bench.results.code import RunCode
from reid_bench.storage import digest

FILES = "files"
LARGEST_TEXT = 2**20  # bytes
# Any other file may hold pictures, features or paths that cannot be seen, or have a licence of its own.
_TEXTS = (".txt", ".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".csv", ".tsv")
_UNRECORDED = "the run did not record its contents"


@dataclass(frozen=True)
class LeftOut:
    """A file or folder that whoever repeats the run must supply."""

    name: str  # its path in the pack
    reader: str  # the option or the plugin that reads it
    reason: str
    sha256: str = ""  # its first 16 digits, if known


class OutsideFiles:
    def __init__(self, local: LocalPaths) -> None:
        self.local = local
        self.held: dict[str, bytes] = {}  # by path in the pack
        self.left_out: list[LeftOut] = []
        self._names: dict[str, str] = {}  # the path in the pack of each path on the user's machine

    def in_config(self, config: dict[str, Any], code: RunCode) -> dict[str, Any]:
        """Takes in the files that a config names, and returns it with their paths in the pack."""
        for place, part in code.parts.items():
            section, _, name = place.partition(".")
            options = config.get(section, {})
            for option, value in (options.get(name, {}) if name else options).items():
                where = f"{place}.{option}"
                if option in part.option_files:
                    changed = _contents_digest(value) != part.option_files[option]
                    fault = "it has changed or moved since the run" if changed else ""
                    for path in filter(is_absolute, _texts(value)):
                        self._take(path, where, fault)
                else:  # such as a `str` option that the part opens
                    for path in filter(self._names_a_file, _texts(value)):
                        self._take(path, where, _UNRECORDED)
        return self.renamed(config)

    def in_options(self, options: dict[str, Any], owner: str, reason: str = _UNRECORDED) -> dict[str, Any]:
        """As `in_config`, for options whose files have no recorded digest. They are left out for `reason`."""
        for option, value in options.items():
            for path in filter(self._names_a_file, _texts(value)):
                self._take(path, f"{owner}.{option}", reason)
        return self.renamed(options)

    def renamed(self, values: dict[str, Any]) -> dict[str, Any]:
        renamed: dict[str, Any] = with_texts(values, lambda text: self._names.get(text, text))
        return renamed

    def add(self, name: str, file: Path, reader: str, fault: str = "") -> None:
        """Holds `file` as `name`, or lists it. `fault` says why it may not be the file that the run read."""
        if name in self.held or any(each.name == name for each in self.left_out):
            return
        if reason := fault or self._why_not_held(file):
            known = file_digest(file) if file.is_file() and not fault else ""
            self.left_out.append(LeftOut(name, reader, reason, known))
        else:
            self.held[name] = file.read_bytes()

    def _take(self, path: str, reader: str, fault: str) -> None:
        if path not in self._names:
            name = f"{FILES}/{last_name(path)}"
            if name.casefold() in map(str.casefold, self._names.values()):
                name = f"{FILES}/{len(self._names)}/{last_name(path)}"
            self._names[path] = name
            self.add(name, Path(path), reader, fault)

    def _names_a_file(self, text: str) -> bool:
        return self.local.is_local(text) or bool(os.path.splitext(text)[1] and os.path.isfile(text))  # noqa: PTH113, PTH122

    def _why_not_held(self, file: Path) -> str:
        if file.is_file() and file.suffix.lower() in _TEXTS and file.stat().st_size <= LARGEST_TEXT:
            with suppress(UnicodeDecodeError):
                return "it names a local path" if self.local.first_in(file.read_text("utf-8")) else ""
        return "a pack takes only small text files"


def _texts(value: Any) -> list[str]:
    found: list[str] = []
    with_texts(value, found.append)
    return found


def _contents_digest(value: Any) -> str:
    """As a run records it for an option that names files. Empty if one is gone."""
    try:
        return digest(
            by_contents(with_texts(value, lambda x: Path(x) if is_absolute(x) else x), "", file_digest)
        )
    except UserError:
        return ""
