"""Listing and pruning the runs of output folders."""

from collections.abc import Sequence
from pathlib import Path

from reid_bench.api.folders import Folders, opened
from reid_bench.results.catalog import catalog_of
from reid_bench.results.folder import editing
from reid_bench.results.listing import RunList, list_runs


def runs(out: Folders) -> RunList:
    """Every run in these folders, whether a table uses it or not."""
    return list_runs(opened(out))


def prune(out: Path | str, *, forget: Sequence[str] | str = (), yes: bool = False) -> RunList:
    """The runs that no table uses. With `yes`, deletes them.

    First forgets the tables that all the words in `forget` apply to, such as `train.steps=1`.
    """
    from reid_bench.results.prune import delete, prunable, without_tables

    words = [forget] if isinstance(forget, str) else forget
    folder = without_tables(opened(out).folders[0], words)
    unused = prunable(folder)
    if not yes:
        return list_runs(catalog_of([folder]), unused)
    with editing(folder.path) as current:  # read again under the lock: a command may have started since
        kept = without_tables(current, words)
        current.tables, current.retired = kept.tables, kept.retired
        unused = prunable(current)
        listed = list_runs(catalog_of([current]), unused).rows()
        return RunList([each for each, run in zip(listed, unused, strict=True) if delete(run)])
