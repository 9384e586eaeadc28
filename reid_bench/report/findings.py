"""One sentence on what a table shows, and one on what it does not."""

from collections.abc import Sequence

from reid_bench.results.scored import Row, Table
from reid_bench.tables.options import short_name

_NAMED = 4  # the most rows that a list names


def shows(table: Table, protocols: Sequence[str]) -> str:
    """Speaks of mAP under the first of `protocols` that has a score."""
    protocol = _first_scored(table, protocols)
    if protocol is None:
        return "No scores: no row has one here."
    rows = [row for row in table.rows if protocol in row.scores]
    best = max(rows, key=lambda row: row.scores[protocol]["mAP"].mean)
    top, where = f"{best.scores[protocol]['mAP'].mean:.2f}", f"On {short_name(protocol)}"
    if len(rows) == 1:
        return f"{where}, {best.label} has an mAP of {top}."
    if not table.ranks:
        return f"{where}, the scores of {_listed(rows)} with flip averaging."
    leaders = [row for row in rows if f"{row.scores[protocol]['mAP'].mean:.2f}" == top]
    text = f"{where}, {_listed(leaders)} {'has' if len(leaders) == 1 else 'share'} the highest mAP, {top}"
    for word, sign in (("gain over", 1), ("loss against", -1)):
        clear = [row for row in rows if _direction(row, protocol) == sign]
        if clear and table.baseline:
            text += f"; the {word} {table.baseline.label} is beyond its 95% interval for {_listed(clear)}"
    return f"{text}."


def does_not_show(table: Table, protocols: Sequence[str]) -> str:
    limits, data = [], table.data
    protocol = _first_scored(table, protocols)
    rows = [row for row in table.rows if protocol in row.scores]
    if not table.ranks:
        limits.append("which row is better, since only some use flip averaging")
    elif len(rows) == 1:
        limits.append("any comparison, since only one row has a score")
    elif rows and all(row.n == 1 for row in rows):
        limits.append(
            "that any row is better, since each was trained once and another seed can change their order"
        )
    elif protocol and table.baseline:
        if unsure := [row for row in rows if protocol in row.changes and not _direction(row, protocol)]:
            limits.append(f"that {_listed(unsure, 'or')} differs from {table.baseline.label} in that mAP")
    elif rows:
        limits.append("that any row is better, since there is no baseline's score to measure changes from")
    if lacking := [row for row in table.rows if row not in rows]:
        limits.append(f"any score for {_listed(lacking, 'or')}")
    if partial := [row for row in rows if row.status == "partial"]:
        limits.append(f"all the runs of {_listed(partial)}")
    if "oracle" in table.condition:
        limits.append("what can be done from images alone, since the true attributes were given")
    if table.trials and len(table.trials) < (trials := table.spec.data.trials):
        limits.append(f"the full protocol, which has {trials} trials")
    if table.condition.startswith("corrupted"):
        limits.append("what real cameras do, since the corruptions are simulated")
    if data.split == "val":
        limits.append("test scores, since these people were held out of the training set")
    if data.dataset == "synthetic":
        limits.append("scores on real people, since these were generated")
    if table.spec.scale == "small" and table.spec.kind != "imports":
        limits.append("what a paper's full training would reach, since this is the small scale")
    text = "; nor ".join(limits or ["how these models do on any other data"])
    return f"{text[0].upper()}{text[1:]}."


def _first_scored(table: Table, protocols: Sequence[str]) -> str | None:
    return next((name for name in protocols if any(name in row.scores for row in table.rows)), None)


def _direction(row: Row, protocol: str) -> int:
    """1 for a gain in mAP that is beyond its interval, -1 for such a loss, and otherwise 0."""
    value, margin = row.changes[protocol]["mAP"] if protocol in row.changes else (0.0, None)
    if margin is None or abs(value) <= margin:
        return 0
    return 1 if value > 0 else -1


def _listed(rows: Sequence[Row], word: str = "and") -> str:
    names = [row.label for row in rows]
    if len(names) > _NAMED:
        names[_NAMED - 1 :] = [f"{'any of ' if word == 'or' else ''}{len(names) - _NAMED + 1} other rows"]
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} {word} {names[-1]}"
