"""Fetching the public files that go with a dataset."""

from collections.abc import Sequence
from pathlib import Path

from reid_bench.contracts import UserError
from reid_bench.data.downloads import cached_path, fetch
from reid_bench.progress import log
from reid_bench.registry import DATASETS, load_plugin


def download(dataset: str, *, plugins: Sequence[str | Path] = ()) -> dict[str, Path]:
    """Fetches the files that the cache lacks. Returns the path of each, by what it holds.

    If one fails, the others are still fetched.
    """
    for plugin in plugins:
        load_plugin(plugin)
    if not (downloads := DATASETS.find(dataset, "download").downloads):
        others = ", ".join(name for name, kind in DATASETS.parts().items() if kind.downloads)
        raise UserError(f"{dataset} has no public files to download. These datasets have: {others}.")
    faults, fetched = [], False
    for each in downloads:
        try:
            fetched |= fetch(each)
        except UserError as error:
            faults.append(str(error))
    if fetched:
        log.info(
            "A copy of %s that lacks these files now uses them. That makes it another version of the data: "
            "its earlier runs keep their tables, and `run` trains anew.",
            dataset,
        )
    if faults:
        raise UserError("\n".join(faults))
    return {each.holds: cached_path(each) for each in downloads}
