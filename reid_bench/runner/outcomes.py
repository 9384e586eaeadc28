"""Whether a run has ended, and whether anything is left to do for it."""

from collections.abc import Collection, Sequence
from pathlib import Path

from reid_bench.results.queries import QUERIES
from reid_bench.results.records import FEATURES, PICTURES, UNMIRRORED, DamagedRecord, Record, read_record
from reid_bench.runner.reranking import lacks_reranked_scores
from reid_bench.runner.retests import Retest, lacking_retests
from reid_bench.runner.weights import weights_fault


def outcome(folder: Path) -> Record | None:
    """None if the run has not ended, or if its record is damaged and it has to be made again."""
    try:
        return read_record(folder)
    except DamagedRecord:
        return None


def has_scores(folder: Path) -> bool:
    """Whether the run's record says that it finished."""
    record = outcome(folder)
    return record is not None and record.status == "done"


def is_trained(folder: Path) -> bool:
    """Whether the run has finished, and its weights are whole."""
    return has_scores(folder) and not weights_fault(folder)


def is_done(folder: Path, rerankers: Collection[str] = (), retests: Sequence[Retest] = ()) -> bool:
    """Whether it is trained and has all its features and scores, also of these re-rankers and retests."""
    if not is_trained(folder) or (record := outcome(folder)) is None:
        return False
    files = [FEATURES, QUERIES, UNMIRRORED] if record.flips else [FEATURES, QUERIES]
    if record.format > 1:
        files.append(PICTURES)
    if lacks_reranked_scores(record, rerankers) or lacking_retests(folder, retests):
        return False
    return all((folder / name).exists() for name in files)
