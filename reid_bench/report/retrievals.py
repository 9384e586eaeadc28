"""The first ten answers to some queries and their first true match, from the best answered to the worst."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from reid_bench.contracts import Pixels, Protocol, Sample
from reid_bench.contracts.scores import QueryScores
from reid_bench.evaluation.nearest import Ranking, ranked
from reid_bench.report.comparison import Comparison
from reid_bench.report.image_grid import thumbnail
from reid_bench.results.queries import read_query_scores
from reid_bench.results.scored import FinishedRun

TOP = 10


@dataclass(frozen=True)
class Photo:
    sample: Sample
    pixels: Pixels


@dataclass(frozen=True)
class Answer:
    photo: Photo
    rank: int  # among the gallery's images, from 1
    similarity: float  # cosine
    right: bool


@dataclass(frozen=True)
class RowAnswers:
    ap: float  # percent
    closest: list[Answer]
    true_match: Answer  # the first, however far down


@dataclass(frozen=True)
class Retrieval:
    standing: str  # among the queries, such as "median"
    query: Photo
    rows: dict[str, RowAnswers]  # by label


@dataclass(frozen=True)
class Retrievals:
    protocol: Protocol
    draw: int
    chosen_by: str  # the row whose APs picked the queries
    queries: list[Retrieval]
    left_out: list[str]


def chosen_queries(scores: QueryScores) -> dict[int, str]:
    """Picks six queries by their AP in the first draw. Maps each one's test position to its standing."""
    entries = np.flatnonzero(scores.draw == scores.draw.min())
    order = scores.query[entries[np.argsort(-scores.ap[entries], kind="stable")]].tolist()
    last = len(order) - 1
    names = {last // 4: "upper quartile", 3 * last // 4: "lower quartile", last // 2: "median"}
    names |= {max(last - 1, 0): "second worst", 0: "best", last: "worst"}
    return {order[place]: names[place] for place in sorted(names)}


def retrieve(comparison: Comparison, name: str) -> Retrievals:
    """Ranks the gallery of the protocol `name` with each compared run's stored features."""
    split, best = comparison.split, comparison.best
    protocol = next(protocol for protocol in split.protocols if protocol.name == name)
    scores_of = cache(lambda folder: read_query_scores(folder)[comparison.table.condition][name])
    photo = cache(lambda position: Photo(split.test[position], thumbnail(split, split.test[position])))
    chosen = scores_of(best.runs[0].folder)
    queries, draw = chosen_queries(chosen), int(chosen.draw.min())

    def answers(run: FinishedRun) -> list[RowAnswers]:
        scores, whole = scores_of(run.folder), len(protocol.draws[draw].gallery)
        own = scores.draw == draw
        ap = dict(zip(scores.query[own].tolist(), scores.ap[own].tolist(), strict=True))
        rankings = ranked(split, protocol, draw, comparison.features(run), np.array(list(queries)), whole)
        return [_row_answers(ranking, 100 * ap[ranking.query], photo) for ranking in rankings]

    left_out: list[str] = []
    by_row = comparison.for_each_run(answers, left_out)
    found = [
        Retrieval(standing, photo(query), {label: each[line] for label, each in by_row.items()})
        for line, (query, standing) in enumerate(queries.items())
    ]
    return Retrievals(protocol, draw, best.label, found, left_out)


def _row_answers(ranking: Ranking, ap: float, photo: Callable[[int], Photo]) -> RowAnswers:
    def answer(place: int) -> Answer:
        image, similarity = int(ranking.gallery[place]), float(ranking.similarity[place])
        return Answer(photo(image), place + 1, similarity, bool(ranking.match[place]))

    closest = [answer(place) for place in range(min(TOP, len(ranking.gallery)))]
    return RowAnswers(ap, closest, answer(int(ranking.match.argmax())))
