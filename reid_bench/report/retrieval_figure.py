"""Draws the retrievals: a block for each query, and in it a line for each row."""

from reid_bench.report.comparison import Comparison
from reid_bench.report.image_grid import HEIGHT, STEP, ImageGrid
from reid_bench.report.retrievals import TOP, retrieve
from reid_bench.report.style import BLUE, GREY, VERMILION, Drawing, wrapped

_ANSWERS = 1.35  # from a block's left edge
_MATCH = _ANSWERS + TOP * STEP + 0.3
_BLOCK, _GAP = _MATCH + 1.2, 0.5
_HEADING, _LABEL, _LINE = 0.6, 0.5, HEIGHT + 1
_TICK = [(-1, 0), (-0.35, -0.75), (1, 0.9), (-0.35, -0.75), (-1, 0)]


def draw(comparison: Comparison, name: str) -> Drawing:
    found = retrieve(comparison, name)
    height = _HEADING + len(found.queries[0].rows) * _LINE + 0.25
    canvas = ImageGrid(2 * _BLOCK + _GAP, (len(found.queries) + 1) // 2 * height)
    corners: dict[bool, list[tuple[float, float]]] = {True: [], False: []}  # of right and wrong answers
    matches, regions = [], []
    for number, retrieval in enumerate(found.queries):
        left, top = number % 2 * (_BLOCK + _GAP), number // 2 * height
        heading = f"{retrieval.standing.capitalize()} query: {retrieval.query.sample.path}"
        canvas.add_text(wrapped(heading, 54, 1), left, top + 0.3, ha="left", size=7)
        canvas.add_image(retrieval.query.pixels, left, top + _HEADING + _LABEL)
        for line, (label, row) in enumerate(retrieval.rows.items()):
            y = top + _HEADING + _LABEL + line * _LINE
            title = f"{wrapped(label, 36, 1)}, AP {row.ap:.1f}"
            canvas.add_text(title, left + _ANSWERS, y - 0.25, ha="left", size=6, color=GREY)
            for place, answer in enumerate(row.closest):
                corners[answer.right].append(corner := (left + _ANSWERS + place * STEP, y))
                canvas.add_image(answer.photo.pixels, *corner)
            matches.append((left + _MATCH, y))
            canvas.add_image(row.true_match.photo.pixels, left + _MATCH, y)
            rank = f"true match: rank {row.true_match.rank}"
            canvas.add_text(rank, left + _MATCH + 1, y - 0.25, ha="right", size=6, color=BLUE)
        regions.append((canvas.region(left - 0.1, top, _BLOCK + 0.1, height - 0.15), retrieval))
    canvas.add_frames(matches, BLUE)
    for right, colour, marker in ((True, BLUE, _TICK), (False, VERMILION, "x")):
        canvas.add_frames(corners[right], colour)
        xs, ys = [x + 0.5 for x, _ in corners[right]], [y + HEIGHT + 0.24 for _, y in corners[right]]
        canvas.axes.plot(xs, ys, linestyle="", marker=marker, color=colour, markersize=4 + right, mew=1.1)
    caption = (
        "For each query, the closest gallery images after the protocol's exclusions: ✔ is the right person "
        "and ✕ a wrong one. On the right is the first true match, with its rank. Queries are chosen by their "
        f"AP under {found.chosen_by}, so the best flatters that row and the worst do the opposite. "
    )
    if found.protocol.cmc == "identities":
        caption += "Ranks here count images, while this protocol's Rank-k counts people. "
    if len(found.protocol.draws) > 1:
        caption += f"Gallery {found.draw + 1}. "
    return Drawing(canvas.figure, caption + comparison.runs_caption, found.left_out, regions=regions)
