"""A leaderboard as flat objects, one for each row, protocol and condition: its JSON and CSV."""

from collections.abc import Iterator
from typing import Any

from reid_bench.contracts.scores import METRICS
from reid_bench.results.published import Quote, in_words
from reid_bench.results.records import Size
from reid_bench.results.retests import corruption_of
from reid_bench.results.scored import Row, Table
from reid_bench.tables.captions import name
from reid_bench.tables.options import DisplayOptions

_SUFFIXES = ("sd", "change", "change_low", "change_high", "quoted", "minus_quoted")
DETAILS = {metric: tuple(f"{metric}_{suffix}" for suffix in _SUFFIXES) for metric in METRICS}


def measured_objects(table: Table, options: DisplayOptions) -> Iterator[dict[str, Any]]:
    spec, data = table.spec, table.data
    for row in table.rows:
        about = {
            "n": row.n,
            "split": data.split,
            "scale": spec.scale,
            "steps": row.spec.steps,
            "overrides": spec.overrides,
            "title": name(table),
            "seeds": [trials[0].seed for trials in row.seeds],
            "trials": list(row.trials),
            "trials_in_protocol": spec.data.trials,
            "root": data.root,
            "fingerprint": data.fingerprint,
            "note": data.note,
            "marks": row.marks,
            "remarks": row.notes,
            "baseline": table.baseline.label if table.baseline else None,
            "interval_covers": "people and seeds" if row.has_interval else None,
            "same_runs_as": row.same_as or None,
            "source": row.quote.cited if row.quote else None,
            "sweep": row.spec.sweep.model_dump() if row.spec.sweep else None,
            "attribute_accuracy": row.attribute_accuracy,
            **{key: value or None for key, value in row.cost},
            "runs": [run.name for run in row.stored],
        }
        if row.reranker:
            about["reranker"] = row.reranker.model_dump()
        if data is not spec.data:
            about["trained_on"] = spec.data.model_dump(include={"dataset", "root", "fingerprint", "note"})
            about["tested_trials"] = list(data.by_trial)
        for protocol in options.chosen(table.protocols) if table.protocols else [""]:
            if table.retest and not table.retest.data:
                _, about["corruption"], about["strength"] = corruption_of(protocol, data.protocols)
            lacks = bool(row.scores) and protocol not in row.scores
            means, details = _numbers(row, protocol)
            yield {
                "suite": spec.suite,
                "table": spec.name,
                "row": row.label,
                "dataset": data.dataset,
                "protocol": protocol,
                "condition": table.condition,
                "status": "unscored" if lacks else row.status,
                **means,
                "reason": f"not scored on {protocol}." if lacks else row.reason,
                **about,
                **dict(table.sizes.get(protocol) or dict.fromkeys(Size.model_fields)),
                **({"n": 0} if lacks else {}),
                **details,
            }


def _numbers(row: Row, protocol: str) -> tuple[dict[str, float | None], dict[str, float | None]]:
    scores, changes = row.scores.get(protocol, {}), row.changes.get(protocol, {})
    quoted = row.quote.scores(protocol) if row.quote else {}
    means: dict[str, float | None] = {}
    details: dict[str, float | None] = {}
    for metric in METRICS:
        mean, sd = scores.get(metric, (None, None))
        change, half = changes.get(metric, (None, None))
        low, high = (None, None) if change is None or half is None else (change - half, change + half)
        figure = quoted.get(metric)
        gap = None if mean is None or figure is None else mean - figure
        means[metric] = mean
        details.update(zip(DETAILS[metric], (sd, change, low, high, figure, gap), strict=True))
    return means, details


def quoted_objects(quote: Quote, options: DisplayOptions) -> Iterator[dict[str, Any]]:
    for column, scores in quote.columns:
        if scores and options.chosen([column.name, *column.beside]):
            yield {
                "table": quote.cited,
                "row": quote.row.method,
                "dataset": quote.dataset,
                "protocol": column.protocol,
                "condition": "quoted",
                "status": "quoted",
                **{metric: scores.get(metric) for metric in METRICS},
                "n": 0,
                "column": column.name,
                "venue": quote.row.venue,
                "reranking": in_words(quote.row.reranking),
                "attribute_inputs": in_words(quote.row.attribute_inputs),
                "source": quote.source.citation,
                "note": quote.row.note,
                "runs": [],
            }
