"""The names that papers give to the published datasets and their protocols."""

import re
from typing import NamedTuple

from reid_bench.results.scored import Table

DATASETS = {"sysu": "SYSU-MM01", "regdb": "RegDB", "llcm": "LLCM"}
GALLERIES = ("official", "community")  # two ways to draw SYSU-MM01's. A paper's column may hold either


class Column(NamedTuple):
    dataset: str  # its heading
    heading: str
    protocols: tuple[str, ...]


def _sysu(heading: str, mode: str, shot: str = "single") -> Column:
    galleries = GALLERIES if shot == "single" else GALLERIES[:1]
    return Column(DATASETS["sysu"], heading, tuple(f"sysu/{each}/{mode}/{shot}" for each in galleries))


STANDARD = (
    _sysu("All-Search", "all"),
    _sysu("Indoor-Search", "indoor"),
    Column(DATASETS["regdb"], "VIS to IR", ("regdb/vis-to-ir",)),
    Column(DATASETS["regdb"], "IR to VIS", ("regdb/ir-to-vis",)),
    Column(DATASETS["llcm"], "IR to VIS", ("llcm/ir-to-vis",)),
    Column(DATASETS["llcm"], "VIS to IR", ("llcm/vis-to-ir",)),
)
KNOWN = (
    *STANDARD[:2],
    _sysu("All-Search, multi-shot", "all", "multi"),
    _sysu("Indoor-Search, multi-shot", "indoor", "multi"),
    *STANDARD[2:],
    Column(DATASETS["llcm"], "Sampled IR to all VIS", ("llcm/sampled-ir-to-all-vis",)),
)


def column_of(protocol: str) -> Column:
    if known := next((column for column in KNOWN if protocol in column.protocols), None):
        return known
    dataset, _, rest = protocol.partition("/")
    rest = rest.removeprefix("val/")
    heading = {"ir-to-vis": "IR to VIS", "vis-to-ir": "VIS to IR"}.get(rest, rest)
    return Column(DATASETS.get(dataset, dataset), heading, (protocol,))


def galleries_of(protocol: str) -> str:
    """Empty for a protocol of another dataset than SYSU-MM01."""
    return next((each for each in GALLERIES if protocol.startswith(f"sysu/{each}/")), "")


def dataset_names(tables: list[Table]) -> list[str]:
    """The heading of each table's dataset. Two versions of the user's own data get columns of their own."""
    names = [DATASETS.get(x.spec.data.dataset) or _own_name(x) for x in tables]
    versions = {(name, x.spec.data.fingerprint) for name, x in zip(names, tables, strict=True)}
    shared = [name for name, _ in versions if name not in DATASETS.values()]
    return [
        f"{name} {table.spec.data.fingerprint[:6]}" if shared.count(name) > 1 else name
        for name, table in zip(names, tables, strict=True)
    ]


def _own_name(table: Table) -> str:
    data = table.spec.data
    folder = re.split(r"[/\\]", re.sub(r"[/\\][^/\\]*\.csv$", "", data.root))[-1]
    return folder if folder and data.dataset == "manifest" else data.dataset
