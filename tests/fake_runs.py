"""Output folders with invented runs, written the way `run` writes them."""

import zlib

import numpy as np

from reid_bench.contracts.scores import QueryScores
from reid_bench.results.folder import editing
from reid_bench.results.index import RowSpec, TableData, TableSpec
from reid_bench.results.labels import RunLabel, write_label
from reid_bench.results.queries import write_query_scores
from reid_bench.results.records import Cost, Record, Size, write_record
from reid_bench.storage import digest

PROTOCOLS = {
    "synthetic": ["synthetic/ir-to-vis", "synthetic/vis-to-ir"],
    "regdb": ["regdb/vis-to-ir", "regdb/ir-to-vis"],
    "llcm": ["llcm/ir-to-vis", "llcm/vis-to-ir", "llcm/sampled-ir-to-all-vis"],
    "sysu": [
        *(f"sysu/official/{mode}/{shot}" for mode in ("all", "indoor") for shot in ("single", "multi")),
        *(f"sysu/community/{mode}/single" for mode in ("all", "indoor")),
    ],
}
ATTRIBUTES = [
    "female",
    "long hair",
    "glasses",
    "long sleeves",
    "skirt",
    "long trousers",
    "backpack",
    "satchel",
]


def query_scores(ap, draw=None):
    """Query i is test sample i. It is right at rank 1 where its AP is at least a half."""
    ap = np.asarray(ap, np.float32)
    draw = np.zeros(len(ap), np.int32) if draw is None else np.asarray(draw, np.int32)
    return QueryScores(
        draw, np.arange(len(ap), dtype=np.int32), np.where(ap >= 0.5, 1, 7).astype(np.int32), ap, ap / 2
    )


def fake_row(out, row, *, ap=0.5, seeds=(0,), trial_numbers=(1,), record=None, people=20, **fields):
    """Adds one row to its table, and returns the folders of its runs.

    `ap` is a level to scatter around, or a function of seed and trial that gives the AP of each query, one
    query to a person. `record` holds fields for every record, and `fields` those of the row, table or data.
    """
    dataset = fields.setdefault("dataset", "synthetic")
    fields = {
        "suite": "suite", "name": fields.get("table", "T"), "scale": "small", "steps": 200,
        "fingerprint": "f" * 16, "conditions": ["plain"], "protocols": PROTOCOLS[dataset], "baseline": "Base",
        "root": "" if dataset == "synthetic" else f"/data/{dataset}",
    } | fields  # fmt: skip
    table = TableSpec(data=TableData(**fields), rows=[], **fields)
    table.id = digest([table.suite, table.name, table.data.key, table.scale])
    slots = [] if "skipped" in fields else [(seed, trial) for seed in seeds for trial in trial_numbers]
    spec = RowSpec(label=row, asked=slots, **{"setup": digest([table.id, row])} | fields)
    with editing(out) as folder:
        if table.id not in (each.id for each in folder.tables):
            folder.tables.append(table)
        table = next(each for each in folder.tables if each.id == table.id)
        table.rows = [*(each for each in table.rows if each.label != row), spec]
    folders = [out / digest([spec.setup, *slot]) for slot in slots]
    for folder, (seed, trial) in zip(folders, slots, strict=True):
        random = np.random.default_rng(zlib.crc32(folder.name.encode()))

        def draw(seed=seed, trial=trial, random=random):
            return ap(seed, trial) if callable(ap) else random.normal(ap, 0.1, people).clip(0, 1)

        conditions = [each for each in spec.conditions if each not in (record or {}).get("unscored", {})]
        scores = {c: {protocol: query_scores(draw()) for protocol in fields["protocols"]} for c in conditions}
        count = len(draw())
        write_query_scores(folder, scores, [f"p{person}" for person in range(count)])
        values = {
            "id": folder.name, "status": "done", "config": {}, "seed": seed, "trial": trial, "steps": 200,
            "scores": {c: {p: q.metrics() for p, q in named.items()} for c, named in scores.items()},
            "sizes": dict.fromkeys(fields["protocols"], Size(people=count, queries=count, gallery=3 * count)),
            "cost": Cost(parameters=11_200_000, flops=1_900_000_000),
        }  # fmt: skip
        write_record(folder, Record(**values | (record or {})))
        write_label(folder, RunLabel.of(table, row, (seed, trial)))
        (folder / "weights.safetensors").touch()
    return folders


def fake_ablation(out, **options):
    """The tables, rows and conditions of the `ablation` suite."""
    both = ["plain", "reranked"]
    tables = {
        "DAEMCL": ["Base", "Base+AIE", "Base+AIE+AEE", "Base+AIE+AEE+MCL", "Attributes only"],
        "GSMEN": ["B", "B+CEM", "B+CGS", "B+CGS+CEM"],
    }
    for table, rows in tables.items():
        for position, row in enumerate(rows):
            reads = "AIE" in row
            conditions = ["oracle-attributes"] if "only" in row else both + ["oracle-attributes"] * reads
            record = {"attribute_accuracy": dict.fromkeys(ATTRIBUTES, 80.0 + position)} if reads else {}
            place = {"suite": "ablation", "table": table, "baseline": rows[0]}
            level = 0.45 + 0.045 * position
            fake_row(out, row, ap=level, conditions=conditions, record=record, **place, **options)
