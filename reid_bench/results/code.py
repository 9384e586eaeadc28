"""What a run's folder says of the code that made it. Imports no torch, and runs none of that code."""

import difflib
from collections.abc import Mapping
from pathlib import Path, PurePosixPath, PureWindowsPath

from pydantic import BaseModel, ValidationError, field_validator

from reid_bench.storage import atomic

CODE = "code.json"
COPIES = "code"  # the folder of the user's own files, laid out as they are imported


class PartCode(BaseModel):
    type: str
    code: str  # the digest of its source and its helpers'
    option_files: dict[str, str] = {}  # by option: a digest of the files that it names


class Probe(BaseModel):
    """The outputs of the model and its preprocessing on fixed inputs. Empty if they are not repeatable."""

    features: list[list[float]] = []
    pixels: str = ""
    contours: str = ""


class RunCode(BaseModel):
    weights: str  # their checksum
    engine: str
    parts: dict[str, PartCode]  # by place
    patches: str = ""  # the digest of the plugins that act on every run
    libraries: dict[str, str] = {}  # versions
    copies: list[str] = []  # paths under `COPIES`
    probe: Probe = Probe()

    @field_validator("copies")
    @classmethod
    def _inside_the_folder(cls, names: list[str]) -> list[str]:
        for path in (kind(name) for name in names for kind in (PurePosixPath, PureWindowsPath)):
            if path.anchor or ".." in path.parts:
                raise ValueError(f"{path} is outside the run's folder")
        return names


def read_code(folder: Path) -> RunCode | None:
    """Returns None if the run has no record of its code, as in format 1, or if that is damaged."""
    try:
        return RunCode.model_validate_json((folder / CODE).read_bytes())
    except FileNotFoundError, NotADirectoryError, ValidationError:
        return None


def write_code(folder: Path, code: RunCode, copies: Mapping[str, bytes]) -> None:
    """Writes the record first, so that it lists every copy even after a kill."""
    with atomic(folder / CODE) as partial:
        partial.write_text(code.model_copy(update={"copies": sorted(copies)}).model_dump_json(), "utf-8")
    for name, text in copies.items():
        with atomic(folder / COPIES / name) as partial:
            partial.write_bytes(text)


def code_files(folder: Path) -> list[Path]:
    """The files in a run's folder that `write_code` made, and the bytecode that Python made of them."""
    code = read_code(folder)
    copies = [folder / COPIES / name for name in code.copies] if code else []
    compiled = [file for copy in copies for file in copy.parent.glob(f"__pycache__/{copy.stem}.*.pyc")]
    return [file for file in (folder / CODE, *copies, *compiled) if file.is_file()]


def code_differences(first: Path, second: Path) -> list[str]:
    """Lines that say whose code differs between two runs, followed by a diff of the user's files."""
    old, new = read_code(first), read_code(second)
    if old is None or new is None:
        return [
            f"{folder} has no record of its code (format 1 kept none), so the code cannot be compared."
            for folder, code in ((first, old), (second, new))
            if code is None
        ]
    lines = []
    if old.engine != new.engine:
        lines.append("engine: the code that trains, embeds or scores differs.")
    if old.patches != new.patches:
        lines.append("plugins: the code that acts on every run differs.")
    for place, part in old.parts.items():
        other = new.parts.get(place)
        if other is None or other.type != part.type:
            continue  # a difference in the settings
        if other.code != part.code:
            lines.append(f"{place}: the code of {part.type} differs.")
        for option, contents in part.option_files.items():
            if other.option_files.get(option, contents) != contents:
                lines.append(f"{place}.{option}: the files that it names differ in their contents.")
    return lines + _file_differences(first, old.copies, second, new.copies) if lines else []


def _file_differences(first: Path, old: list[str], second: Path, new: list[str]) -> list[str]:
    pairs = [(name, name) for name in sorted({*old, *new})]
    gone, added = sorted({*old} - {*new}), sorted({*new} - {*old})
    if len(gone) == len(added) == 1:  # such as idea.py and idea2.py
        pairs = [(name, name) for name in old if name in new] + [(gone[0], added[0])]
    lines: list[str] = []
    for before, after in pairs:
        a, b = first / COPIES / before, second / COPIES / after
        lines += difflib.unified_diff(_lines(a), _lines(b), str(a), str(b), lineterm="")
    return lines


def _lines(file: Path) -> list[str]:
    return file.read_text("utf-8", errors="replace").splitlines() if file.is_file() else []
