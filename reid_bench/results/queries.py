"""A run's per-query scores, and their sums per person, from which intervals are computed."""

import json
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from reid_bench.contracts.arrays import open_npz
from reid_bench.contracts.errors import UserError
from reid_bench.contracts.scores import METRICS, Condition, QueryScores, mirrored
from reid_bench.results.records import read_record
from reid_bench.storage import atomic

QUERIES = "queries.npz"
_FIELDS = {"draw": np.int32, "query": np.int32, "rank": np.int32, "ap": np.float32, "inp": np.float32}


@dataclass(frozen=True)
class PersonSums:
    """Each test person's contribution to each of a run's scores."""

    people: tuple[str, ...]
    keys: dict[tuple[Condition, str], int]  # from a condition and a protocol to its place in `sums`
    sums: NDArray[np.float64]  # [key, 1 + metric, person]: the queries' weights, then their weighted values


def write_query_scores(
    folder: Path,
    scores: Mapping[Condition, Mapping[str, QueryScores]],
    identities: Sequence[str],
    *,
    sums_only: Collection[str] = (),
) -> None:
    """`identities` are those of the test samples, by position. Protocols in `sums_only` keep no queries."""
    flat = {(condition, name): each for condition, named in scores.items() for name, each in named.items()}
    people = sorted(set(identities))
    numbers = {person: number for number, person in enumerate(people)}
    person = np.array([numbers[identity] for identity in identities], np.intp)
    sums = np.zeros((len(flat), 1 + len(METRICS), len(people)))
    for total, each in zip(sums, flat.values(), strict=True):
        weights = each.weights()
        terms = (weights, *(each.values() * weights))
        total[:] = [np.bincount(person[each.query], term, len(people)) for term in terms]
    sizes = [0 if name in sums_only else len(each.query) for (_, name), each in flat.items()]
    kept = [each for (_, name), each in flat.items() if name not in sums_only]
    header = {"format": 2, "people": people, "keys": list(flat), "sizes": sizes}
    columns: dict[str, Any] = {
        name: np.concatenate([np.empty(0, kind), *(getattr(each, name) for each in kept)])
        for name, kind in _FIELDS.items()
    }
    with atomic(folder / QUERIES) as partial, partial.open("wb") as file:
        np.savez_compressed(file, header=np.bytes_(json.dumps(header)), sums=sums, **columns)


def read_query_scores(folder: Path) -> dict[Condition, dict[str, QueryScores]]:
    scores: dict[Condition, dict[str, QueryScores]] = {}
    with _opened(folder) as (header, arrays):
        columns = {name: np.split(arrays[name], np.cumsum(header["sizes"])) for name in _FIELDS}
        for place, (condition, protocol) in enumerate(header["keys"]):
            fields: dict[str, Any] = {name: column[place] for name, column in columns.items()}
            scores.setdefault(condition, {})[protocol] = QueryScores(**fields)
    return scores


def read_person_sums(folder: Path) -> PersonSums:
    with _opened(folder) as (header, arrays):
        keys = {(condition, protocol): place for place, (condition, protocol) in enumerate(header["keys"])}
        return PersonSums(tuple(header["people"]), keys, arrays["sums"])


@contextmanager
def _opened(folder: Path) -> Iterator[tuple[dict[str, Any], Any]]:
    path = folder / QUERIES
    try:
        with open_npz(path) as arrays:
            header = json.loads(arrays["header"].item())
            if "format" not in header and (record := read_record(folder)) and record.flips:
                header["keys"] = [(mirrored(condition), name) for condition, name in header["keys"]]
            yield header, arrays
    except (OSError, EOFError, ValueError, KeyError, NotImplementedError, BadZipFile, zlib.error) as error:
        raise UserError(
            f"{path} is missing or damaged. Delete it and run the suite again: nothing is trained."
        ) from error
