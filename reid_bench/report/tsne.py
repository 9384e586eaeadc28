"""t-SNE of some test people's features."""

import numpy as np
from matplotlib.lines import Line2D
from sklearn.manifold import TSNE

from reid_bench.contracts import Modality
from reid_bench.report.comparison import Comparison
from reid_bench.report.style import COLOURS, GREY, Drawing, legend, panels, wrapped

MARKERS = {Modality.VISIBLE: "o", Modality.INFRARED: "^"}


def draw(comparison: Comparison) -> Drawing:
    subset = comparison.subset
    shown = subset.person < len(COLOURS)
    person, modality = subset.person[shown], subset.modality[shown]
    perplexity = max(1, min(15, (len(person) - 1) // 3))
    figure, [axes] = panels(1, len(subset.features), 2.5 if len(subset.features) < 4 else 2.0)
    for panel, (title, features) in zip(axes, subset.features, strict=True):
        tsne = TSNE(perplexity=perplexity, max_iter=500, init="random", method="exact", random_state=0)
        points = tsne.fit_transform(features[shown])
        for side, marker in MARKERS.items():
            own = modality == side
            colours = np.array(COLOURS)[person[own]]
            panel.scatter(*points[own].T, 18, colours, marker=marker, edgecolors="#333333", linewidths=0.3)
        panel.set(title=wrapped(title, subset.title_width), xticks=[], yticks=[])
        panel.spines[:].set(visible=True, color="#bbbbbb")
    handles = [
        Line2D([], [], color=GREY, marker=each, markersize=5, linestyle="") for each in MARKERS.values()
    ]
    legend(figure, handles, [side.name.capitalize() for side in MARKERS])
    caption = (
        f"{len(person)} images of {person.max() + 1} test people, a colour for each. "
        f"Perplexity {perplexity}. Only nearness has a meaning. {comparison.runs_caption}"
    )
    return Drawing(figure, caption, subset.left_out)
