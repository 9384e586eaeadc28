"""Histograms of the distances between visible and infrared images, of one person and of two."""

import numpy as np

from reid_bench.contracts import Features, Modality
from reid_bench.evaluation.vectors import Vectors
from reid_bench.report.comparison import Comparison, Subset
from reid_bench.report.style import BLUE, ORANGE, Drawing, legend, panels, wrapped


def across_modalities(subset: Subset, features: Features) -> tuple[Features, Features]:
    """Returns the visible-to-infrared Euclidean distances within people, and those between people."""
    visible, infrared = (np.flatnonzero(subset.modality == side) for side in Modality)
    distances = np.sqrt(Vectors(features, str).between(visible, infrared))
    same = subset.person[visible, None] == subset.person[infrared]
    return distances[same], distances[~same]


def draw(comparison: Comparison) -> Drawing:
    subset = comparison.subset
    figure, [axes] = panels(1, len(subset.features), 2.1)
    for panel, (title, features) in zip(axes, subset.features, strict=True):
        within, between = across_modalities(subset, features)
        edges = np.histogram_bin_edges(np.concatenate([within, between]).astype(float), 36)
        handles = []
        for distances, colour, dashes in ((within, BLUE, "-"), (between, ORANGE, "--")):
            shares = 100 * np.histogram(distances, edges)[0] / len(distances)
            area = panel.stairs(shares, edges, fill=True, color=colour, alpha=0.5, linewidth=0)
            handles.append((area, panel.axvline(distances.mean(), color=colour, linestyle=dashes)))
        panel.set_title(f"{wrapped(title, subset.title_width)}\ngap {between.mean() - within.mean():z.3f}")
        panel.set_xlabel("Distance")
        panel.locator_params(nbins=4)
    axes[0].set_ylabel("Pairs (%)")
    legend(figure, handles, ["Same person", "Different people"])
    caption = (
        f"Euclidean distances between the unit features of visible and infrared images: {len(subset.person)} "
        f"images of {subset.person.max() + 1} test people. Lines are means, and the gap is their difference. "
        "Each panel has its own scale. "
    )
    if comparison.last[1].record.steps:
        caption += "Untrained is the run before its first step. "
    return Drawing(figure, caption + comparison.runs_caption, subset.left_out)
