"""The words around a measured table: its title, its data and how to read it."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePath

from reid_bench.results.index import RerankerSpec, RowSpec, TableData
from reid_bench.results.published import Quote, in_words
from reid_bench.results.retests import ORACLE, corruption_of
from reid_bench.results.scored import Row, Table
from reid_bench.tables.options import short_name

CONDITIONS = {
    "reranked": "reranked: the same models, after k-reciprocal re-ranking.",
    "oracle-attributes": "oracle-attributes: given the test people's true attributes, which are close to a "
    "name tag. Not comparable with any other score.",
}
MIRRORED = (
    "mirrored: the same models, with each feature averaged with its mirror image's, as their recipes ask. "
    "Other rows could gain from that too, so these scores rank nothing."
)
CORRUPTED = (
    "the same models, with queries and gallery corrupted. A protocol's score is the mean over noise, blur, "
    "low light, low resolution, JPEG and occlusion, each at three strengths. A name that ends like /noise-3 "
    "is one of those alone."
)
SPREAD = "A score is the mean ± standard deviation over seeds."
INTERVAL = (
    "A change is from the baseline, ± its 95% interval, which covers the choice of test people and of seeds. "
    "~ means that the interval includes zero."
)
ONE_SEED = (
    "With one training of either row, a change has no interval and shows no gain or loss: another seed can "
    "reverse it, and the order of the rows."
)
COST = "GFLOPs are for one image, a multiply-add counting as two."


def name(table: Table) -> str:
    spec = table.spec
    title = spec.name if spec.suite == spec.name else f"{spec.suite} / {spec.name}"
    return f"{title} ({', '.join(qualifiers(table))})" if qualifiers(table) else title


def qualifiers(table: Table) -> list[str]:
    """Returns what the title adds to the table's name: overrides, its origin, and any later edit."""
    spec = table.spec
    origin = "format 1: any overrides are unknown" if spec.kind == "format-1" else ""
    edited = "before an edit of the suite or its code" if spec.outdated else ""
    return list(filter(None, [*spec.short_overrides(), table.variant, origin, edited]))


def contexts(tables: list[Table]) -> list[str]:
    """Describes the data that each table scores and, if that is another dataset, what its runs trained on."""
    texts = training_contexts(tables)
    everything = [data for table in tables for data in (table.data, table.spec.data)]
    for place, table in enumerate(tables):
        if (data := table.data) is not table.spec.data:
            clash = any(x.root != data.root and _place(x) == _place(data) for x in everything)
            parts = [
                f"{data.dataset} ({data.root})" if clash else _place(data),
                f"data version {data.fingerprint[:8]}",
                "people held out of its training set (val)" if data.split == "val" else "",
            ]
            tested = f"{', '.join(filter(None, parts))}. {data.note}".strip()
            texts[place] = f"{tested} Trained on {texts[place]}"
    return texts


def training_contexts(tables: list[Table]) -> list[str]:
    """Describes each table's own data. A full path is shown only if two datasets' folders have one name."""
    roots: dict[tuple[str, str], set[str]] = defaultdict(set)
    versions: dict[tuple[str, str, str], dict[str, list[str]]] = defaultdict(dict)
    for data in (table.spec.data for table in tables):
        roots[data.dataset, _folder(data.root)].add(data.root)
        versions[data.dataset, data.root, data.split][data.fingerprint] = data.inputs
    texts = []
    for table in tables:
        data = table.spec.data
        folder = _folder(data.root) if len(roots[data.dataset, _folder(data.root)]) == 1 else data.root
        inputs = list(versions[data.dataset, data.root, data.split].values())
        lacking = sorted({each for own in inputs for each in own} - {*data.inputs})
        parts = [
            data.dataset if folder in ("", data.dataset) else f"{data.dataset} ({folder})",
            f"data version {data.fingerprint[:8]}" if len(inputs) > 1 and data.fingerprint else "",
            f"without {' or '.join(lacking)}" if lacking and table.spec.kind != "format-1" else "",
            "people held out of training (val)" if data.split == "val" else "",
            f"{table.spec.scale} scale",
        ]
        texts.append(f"{', '.join(filter(None, parts))}. {data.note}".strip())
    return texts


def _place(data: TableData) -> str:
    folder = _folder(data.root)
    return data.dataset if folder in ("", data.dataset) else f"{data.dataset} ({folder})"


def _folder(root: str) -> str:
    return "/".join(PurePath(root).parts[-2 if root.endswith(".csv") else -1 :])


def budget(table: Table) -> list[str]:
    """Describes the table's steps, trials and split, for its title."""
    trials, of = table.trials, table.spec.data.trials
    parts = ["each row's own recipe" if table.steps is None else counted(table.steps, "step")]
    if of > 1 and trials:
        which = f" ({', '.join(map(str, trials))})" if len(trials) < of else ""
        parts.append(f"{len(trials)} of {of} trials{which}")
    if table.spec.data.split == "val":
        parts.append("validation people")
    if (data := table.data) is not table.spec.data:
        parts.append(f"tested on {_place(data)}")
        parts += [f"mean over its {data.trials} trials"] if data.trials > 1 else []
    return parts


def sizes(table: Table, protocols: list[str]) -> str:
    """Returns a sentence with each protocol's numbers of people, queries and gallery images."""
    named: dict[str, list[str]] = defaultdict(list)
    uncorrupted = dict.fromkeys(corruption_of(name, table.data.protocols)[0] for name in protocols)
    for protocol in (protocol for protocol in uncorrupted if protocol in table.sizes):
        size = table.sizes[protocol]
        people = f"{size.people:,} test {'person' if size.people == 1 else 'people'}"
        queries = f"{size.queries:,} {'query' if size.queries == 1 else 'queries'}"
        gallery = "gallery not recorded" if size.gallery is None else counted(size.gallery, "gallery image")
        named[f"{people}, {queries}, {gallery}"].append(short_name(protocol))
    return " ".join(f"{', '.join(names)}: {counts}." for counts, names in named.items())


def other_protocols(table: Table, shown: list[str]) -> list[str]:
    """Names the protocols that have no column. Single corruptions are many, so they get one phrase."""
    hidden = [name for name in table.protocols if name not in shown]
    names = [short_name(name) for name in hidden if not corruption_of(name, table.data.protocols)[1]]
    return names if len(names) == len(hidden) else [*names, "each corruption and strength"]


def on_changes(table: Table) -> list[str]:
    """Returns the legend's lines that explain the changes from the baseline."""
    changed = [row for row in table.rows if row.changes]
    texts = [INTERVAL] if any(row.has_interval for row in changed) else []
    if table.baseline and any(min(row.n, table.baseline.n) == 1 for row in changed):
        texts.append(ONE_SEED)
    return texts


def on_condition(table: Table) -> str:
    """Says how the table's scores differ from plain ones, flip averaging aside."""
    condition = table.condition.removeprefix("mirrored-")
    if table.retest:
        other = f"the same models, on the test people of {_place(table.data)}, without any further training."
        oracle = f" {CONDITIONS['oracle-attributes']}" if condition.endswith(ORACLE) else ""
        return f"{condition}: {other if table.retest.data else CORRUPTED}{oracle}"
    if _rerankers(table):
        return f"{condition}: the same models, with the re-ranker that the title or the row's note names."
    return CONDITIONS.get(condition, "")


def shared_reranker(table: Table) -> list[str]:
    """Names the re-ranker for the title, if all rows have the same one."""
    rerankers = _rerankers(table)
    return [f"re-ranked by {rerankers[0].describe()}"] if len(rerankers) == 1 else []


def reranker_note(table: Table, row: Row) -> tuple[str, ...]:
    """Names the row's re-ranker, if the table's rows have different ones under one name."""
    rerankers = _rerankers(table)
    if row.reranker is None or len(rerankers) == 1:
        return ()
    text = row.reranker.describe()
    if [each.describe() for each in rerankers].count(text) > 1:  # they read different files of one name
        text += f", version {row.reranker.version[:6]}"
    return (f"re-ranked by {text}.",)


def _rerankers(table: Table) -> list[RerankerSpec]:
    specs = [row.reranker for row in (*table.rows, *table.scored) if row.reranker]
    return list({spec.version: spec for spec in specs}.values())


def explanations(rows: Iterable[RowSpec]) -> list[str]:
    """Returns the suite's own line on each row that has one. The rows of a sweep share theirs."""
    return list(dict.fromkeys(f"{row.suite_label}: {row.about.rstrip('.')}." for row in rows if row.about))


def label(row: Row) -> str:
    return f"{row.label} (partial)" if row.status == "partial" else row.label


def row_notes(row: Row, shared_marks: list[str]) -> tuple[str, ...]:
    own = [mark for mark in row.marks if mark not in shared_marks]
    notes = [
        f"{row.status}: {row.reason}" if row.reason else "",
        f"with {', '.join(own)}." if own else "",
        f"the same runs as {row.same_as}." if row.same_as else "",
        *row.notes,
    ]
    return tuple(filter(None, notes))


def quoted_note(quote: Quote) -> str:
    row = quote.row
    unsaid = any(column.protocol == "unknown" for column, scores in quote.columns if scores)
    protocol = "; exact protocol: unknown" if unsaid else ""
    return (
        f"quoted from {quote.cited}, not measured here. Re-ranking: {in_words(row.reranking)}; attributes as "
        f"inputs: {in_words(row.attribute_inputs)}{protocol}. {row.note}"
    ).strip()


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
