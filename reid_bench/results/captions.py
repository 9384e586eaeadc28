"""The words around a measured table: its title, its data and how to read it."""

from collections import defaultdict
from pathlib import PurePath

from reid_bench.results.published import Quote, in_words
from reid_bench.results.tables import Row, Table

CONDITIONS = {
    "reranked": "reranked: the same models, after k-reciprocal re-ranking.",
    "oracle-attributes": "oracle-attributes: given the test people's true attributes, which are close to a "
    "name tag. Not comparable with any other score.",
}
SPREAD = "A score is the mean ± standard deviation over seeds."
CHANGE = "A change is from the baseline, ± its paired 95% interval; ~ means that the interval includes zero."
COVERS = {
    "people": "Where a row has one seed, an interval covers the choice of test people, not training luck.",
    "people and seeds": "With several seeds of both rows, an interval covers the choice of test people and "
    "of seeds.",
}
COST = (
    "GFLOPs are for one image, a multiply-add counting as two. Images/s is embedding, on each run's hardware."
)


def name(table: Table) -> str:
    entry = table.entry
    return entry.table if entry.suite == entry.table else f"{entry.suite} / {entry.table}"


def contexts(tables: list[Table]) -> list[str]:
    """Each table's data. A whole path, which does not belong in a paper, shows only to tell two apart."""
    roots: dict[tuple[str, str], set[str]] = defaultdict(set)
    versions: dict[tuple[str, str, str], set[str]] = defaultdict(set)
    for table in tables:
        entry = table.entry
        roots[entry.dataset, _folder(entry.root)].add(entry.root)
        if any(row.scores for row in table.rows):
            versions[entry.dataset, entry.root, entry.split].add(entry.fingerprint)
    texts = []
    for entry in (table.entry for table in tables):
        folder = _folder(entry.root) if len(roots[entry.dataset, _folder(entry.root)]) == 1 else entry.root
        several = len(versions[entry.dataset, entry.root, entry.split]) > 1
        parts = [
            entry.dataset if folder in ("", entry.dataset) else f"{entry.dataset} ({folder})",
            f"data version {entry.fingerprint[:8]}" if several and entry.fingerprint else "",
            "people held out of training (val)" if entry.split == "val" else "",
            f"{entry.scale} scale",
        ]
        texts.append(f"{', '.join(filter(None, parts))}. {entry.note}".strip())
    return texts


def _folder(root: str) -> str:
    return "/".join(PurePath(root).parts[-2 if root.endswith(".csv") else -1 :])


def budget(table: Table) -> list[str]:
    entry, trials = table.entry, table.trials
    parts = ["each row's own recipe" if entry.steps is None else counted(entry.steps, "step")]
    if entry.trials > 1 and trials:
        which = f" ({', '.join(map(str, trials))})" if len(trials) < entry.trials else ""
        parts.append(f"{len(trials)} of {entry.trials} trials{which}")
    return parts


def label(row: Row) -> str:
    return f"{row.label} (partial)" if row.status == "partial" else row.label


def row_notes(row: Row, shared_marks: list[str]) -> tuple[str, ...]:
    own = [mark for mark in row.marks if mark not in shared_marks]
    notes = [
        f"{row.status}: {row.reason}" if row.reason else "",
        f"with {', '.join(own)}." if own else "",
        f"no interval: {row.no_interval}" if row.no_interval else "",
    ]
    return tuple(filter(None, notes))


def quoted_note(quote: Quote) -> str:
    row = quote.row
    unsaid = any(column.protocol == "unknown" for column, scores in quote.columns if scores)
    return (
        f"quoted from {quote.cited}, not measured here. Re-ranking: {in_words(row.reranking)}; attributes as "
        f"inputs: {in_words(row.attribute_inputs)}{'; exact protocol: unknown' * unsaid}. {row.note}"
    ).strip()


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
