"""Output folders with invented runs, written the way `run` writes them."""

import zlib

import numpy as np

from reid_bench.contracts.scores import QueryScores
from reid_bench.results.index import Entry, RunRef, update_index
from reid_bench.results.queries import write_query_scores
from reid_bench.results.records import Cost, Record, write_record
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


def fake_row(
    out, row, *, ap=0.5, seeds=(0,), trial_numbers=(1,), record=None, people=20, index=True, **fields
):
    """Writes one row and returns its entry.

    `ap` is a level to scatter around, or a function of seed and trial that gives the AP of each query, one
    query to a person. `record` holds fields for every record, and `fields` those of the entry.
    """
    dataset = fields.setdefault("dataset", "synthetic")
    defaults = {
        "suite": "suite", "table": "T", "scale": "small", "steps": 200, "fingerprint": "f" * 16,
        "conditions": ["plain"], "protocols": PROTOCOLS[dataset], "baseline": "Base",
        "root": "" if dataset == "synthetic" else f"/data/{dataset}",
    }  # fmt: skip
    entry = Entry(row=row, **defaults | fields)
    for seed in () if entry.skipped else seeds:
        for trial in trial_numbers:
            name = digest([entry.key, seed, trial])
            random = np.random.default_rng(zlib.crc32(name.encode()))

            def draw(seed=seed, trial=trial, random=random):
                return ap(seed, trial) if callable(ap) else random.normal(ap, 0.1, people).clip(0, 1)

            unscored = (record or {}).get("unscored", {})
            conditions = [condition for condition in entry.conditions if condition not in unscored]
            scores = {c: {protocol: query_scores(draw()) for protocol in entry.protocols} for c in conditions}
            write_query_scores(out / name, scores, [f"p{person}" for person in range(len(draw()))])
            values = {
                "id": name, "status": "done", "config": {}, "seed": seed, "trial": trial,
                "scores": {c: {p: q.metrics() for p, q in named.items()} for c, named in scores.items()},
                "cost": Cost(parameters=11_200_000, flops=1_900_000_000, images_per_second=410.0),
            }  # fmt: skip
            write_record(out / name, Record(**values | (record or {})))
            entry.runs.append(RunRef(seed=seed, trial=trial, folder=name))
    if index:
        update_index(out, [entry])
    return entry


def fake_ablation(out, **options):
    """The tables, rows and conditions of the `ablation` suite."""
    both = ["plain", "reranked"]
    tables = {
        "DAEMCL": ["Base", "Base+AIE", "Base+AIE+AEE", "Base+AIE+AEE+MCL", "Attributes only"],
        "GSMEN": ["B", "B+CEM", "B+CGS", "B+CGS+CEM"],
    }
    entries = []
    for table, rows in tables.items():
        for position, row in enumerate(rows):
            reads = "AIE" in row
            conditions = ["oracle-attributes"] if "only" in row else both + ["oracle-attributes"] * reads
            record = {"attribute_accuracy": dict.fromkeys(ATTRIBUTES, 80.0 + position)} if reads else {}
            place = {"suite": "ablation", "table": table, "position": position, "baseline": rows[0]}
            level = 0.45 + 0.045 * position
            entries.append(
                fake_row(out, row, ap=level, conditions=conditions, record=record, **place, **options)
            )
    return entries
