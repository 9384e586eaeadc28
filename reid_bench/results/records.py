"""A run's folder and its record."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from reid_bench.contracts.data import DataSpec
from reid_bench.contracts.errors import UserError
from reid_bench.contracts.scores import Condition, mirrored
from reid_bench.storage import atomic

RECORD = "record.json"  # written last: a run without one is unfinished
WEIGHTS = "weights.safetensors"
FEATURES = "features.npz"  # of the test images: without true attributes, unless the model needs them
UNMIRRORED = "features-unmirrored.npz"  # the same without flip averaging, if the run has that
PICTURES = "pictures.json.gz"  # the digests of the pictures that the weights trained on
CHECKPOINT = "checkpoint.pt"  # of an unfinished run
LOG = "log.txt"
LOCK = ".lock"  # held by the process that works on the run
CURVES = "curves.jsonl"  # a JSON object per line: `step`, and numbers named `loss/...`, `lr`, `val/...`


class DamagedRecord(UserError):
    pass


class Cost(BaseModel):
    parameters: int = 0  # of the model, without the losses' classifiers
    flops: int = 0  # to embed one image once; a multiply-add counts as two
    images_per_second: float = 0.0  # format 1 timed a single pass over the test images. No table shows it
    train_seconds: float = 0.0


class Size(BaseModel):
    """The size of one draw of a protocol. Only queries that have a true match count."""

    people: int  # who have such a query
    queries: int
    gallery: int | None  # None where format 1 leaves it unknown


class Exposure(BaseModel):
    """People of one dataset that some weights trained on."""

    dataset: str
    root: str
    # Each person has a checksum of their list in `PICTURES`. Format 1 has one picture's digest instead.
    people: dict[str, str]


class Record(BaseModel):
    format: Literal[1, 2] = 2
    id: str
    status: Literal["done", "failed"]
    error: str = ""
    config: dict[str, Any]  # resolved, with defaults filled in
    seed: int = 0
    trial: int = 1
    steps: int = 0  # optimiser steps taken
    data: DataSpec | None = None  # None for imported weights that have not been scored
    fingerprint: str = ""  # of the dataset
    identities: int = 0  # training people, as the parts were told
    trained_on: list[str] = []  # the people whose images shaped the weights
    exposures: list[Exposure] = []  # those, and the people of every run that it started from
    origin: str = ""  # of the starting weights, if they were imported or another run's
    files: dict[str, str] = {}  # digests of the files that the contour detector's options name
    attribute_names: list[str] = []
    scores: dict[Condition, dict[str, dict[str, float]]] = {}  # condition, protocol, metric: percent
    sizes: dict[str, Size] = {}  # by protocol
    unscored: dict[Condition, str] = {}  # why a condition that applies has no score
    rerankers: dict[str, dict[str, Any]] = {}  # the config of each NAME@VERSION in `scores` or `unscored`
    marks: list[str] = []  # shown beside the scores: "dataset masks"
    attribute_accuracy: dict[str, float] = {}  # of each predicted attribute on the test images: percent
    cost: Cost = Cost()
    provenance: dict[str, Any] = {}

    @property
    def flips(self) -> bool:
        return bool(self.config.get("test", {}).get("flip"))


def write_record(folder: Path, record: Record) -> None:
    with atomic(folder / RECORD) as partial:
        partial.write_text(record.model_dump_json(indent=1), encoding="utf-8")


def read_record(folder: Path) -> Record | None:
    """None if the run has not ended."""
    path = folder / RECORD
    try:
        record = Record.model_validate_json(path.read_bytes())
    except FileNotFoundError, NotADirectoryError:
        return None
    except ValidationError as error:
        if error.errors()[0]["loc"] == ("format",) and isinstance(error.errors()[0]["input"], int):
            raise UserError(f"{path} was written by a newer reid-bench. Upgrade to read it.") from error
        raise DamagedRecord(f"{path} is damaged. Run the suite again to remake it.") from error
    return _with_mirrored_scores_apart(record) if record.format == 1 and record.flips else record


def _with_mirrored_scores_apart(record: Record) -> Record:
    """Format 1 scored a run with flip averaging only that way, under the plain conditions' names."""
    remedy = (
        "scored only with flip averaging. Repeat its command to add this score: nothing is trained again."
    )
    update = {
        "scores": {mirrored(condition): scores for condition, scores in record.scores.items()},
        "unscored": {mirrored(condition): reason for condition, reason in record.unscored.items()}
        | record.unscored
        | dict.fromkeys(record.scores, remedy),
        "marks": [mark for mark in record.marks if mark != "flip averaging"],
        "cost": record.cost.model_copy(update={"flops": record.cost.flops // 2}),
    }
    return record.model_copy(update=update)
