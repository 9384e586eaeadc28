"""Whether a run has ended, and whether anything is left to do for it."""

from pathlib import Path

from reid_bench.results.records import DamagedRecord, Record, read_record


def outcome(folder: Path) -> Record | None:
    """None if the run has not ended, or if its record is damaged and it has to be made again."""
    try:
        return read_record(folder)
    except DamagedRecord:
        return None


def is_done(folder: Path) -> bool:
    record = outcome(folder)
    return record is not None and record.status == "done"
