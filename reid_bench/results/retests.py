"""A finished run's scores on other pictures than its own test images: another dataset's, or corrupted ones.

Each retest has a folder inside the run's, named by its version. The run's own files are never rewritten, and
the scores of data that has changed since are not found.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

from pydantic import BaseModel, ValidationError

from reid_bench.contracts.scores import Condition
from reid_bench.results.index import RetestSpec
from reid_bench.results.queries import QUERIES
from reid_bench.results.records import Size
from reid_bench.storage import atomic, is_digest, partial_files

RETESTS = "retests"
SCORES = "scores.json"  # written after the per-query scores
ORACLE = "-oracle-attributes"  # ends the conditions of models that read true attributes


class RetestScores(BaseModel):
    scores: dict[str, dict[str, float]] = {}  # protocol, metric: percent
    sizes: dict[str, Size] = {}
    unscored: str = ""  # why there are no scores, and the remedy
    failed: bool = False  # whether that was a fault, which the next command tries again


def retest_folder(run_folder: Path, version: str) -> Path:
    return run_folder / RETESTS / version


def read_retest(folder: Path) -> RetestScores | None:
    """Returns None if the scores are missing or damaged. The next command that asks for them makes them."""
    try:
        return RetestScores.model_validate_json((folder / SCORES).read_bytes())
    except OSError, ValidationError:
        return None


def write_retest(folder: Path, scores: RetestScores) -> None:
    with atomic(folder / SCORES) as partial:
        partial.write_text(scores.model_dump_json(), encoding="utf-8")


def is_retested_with(run_folder: Path, version: str) -> bool:
    """Whether nothing is left to do: the run has these scores, or the data lacks what its model reads."""
    folder = retest_folder(run_folder, version)
    found = read_retest(folder)
    return found is not None and not found.failed and (not found.scores or (folder / QUERIES).exists())


def retest_files(run_folder: Path) -> Iterator[Path]:
    """Yields the files that retests have written in a run's folder."""
    for folder in sorted(run_folder.glob(f"{RETESTS}/*/")):
        if is_digest(folder.name):
            yield from (folder / SCORES, folder / QUERIES, *partial_files(folder))


def corrupted_protocol(protocol: str, corruption: str, strength: int) -> str:
    """Names the scores under one corruption. The protocol's own name stands for the mean over all."""
    return f"{protocol}/{corruption}-{strength}"


def corruption_of(name: str, protocols: Sequence[str]) -> tuple[str, str | None, int | None]:
    """Undoes `corrupted_protocol`. `protocols` are the dataset's own, which have no corruption."""
    protocol, _, last = name.rpartition("/")
    corruption, _, strength = last.rpartition("-")
    if name in protocols or protocol not in protocols or not strength.isdecimal():
        return name, None, None
    return protocol, corruption, int(strength)


def redefined(earlier: Sequence[RetestSpec], new: Sequence[RetestSpec]) -> list[RetestSpec]:
    """Returns both lists as one. A new retest displaces one of the same contents, or from the same place."""
    versions, places = {spec.version for spec in new}, set(map(_place, new))
    return [*(old for old in earlier if old.version not in versions and _place(old) not in places), *new]


def retest_conditions(retests: Sequence[RetestSpec]) -> dict[Condition, RetestSpec]:
    """Names each retest's two conditions, in the order of their tables.

    Retests of one name also get their folder's name or, if that is equal too, their version.
    """
    named: dict[Condition, RetestSpec] = {}
    for spec in sorted(retests, key=lambda spec: (spec.condition, spec.flag, spec.version)):
        namesakes = [_folder_name(other) for other in retests if other.condition == spec.condition]
        name, folder = spec.condition, _folder_name(spec)
        if len(namesakes) > 1:
            name += f"-{folder}" if folder and namesakes.count(folder) == 1 else f"-{spec.version[:8]}"
        named |= {name: spec, name + ORACLE: spec}
    return named


def _place(spec: RetestSpec) -> tuple[Condition, PurePath]:
    """Returns its name and where its data lies. A manifest may be given as its folder or as its file."""
    root = PurePath(spec.data.root if spec.data else "")
    return spec.condition, root.parent if root.name.lower() == "manifest.csv" else root


def _folder_name(spec: RetestSpec) -> str:
    """Returns the last part of the data's path, in the characters that `--conditions` can take."""
    name = _place(spec)[1].name.removesuffix(".csv")
    return "".join(letter if letter.isalnum() else "-" for letter in name)
