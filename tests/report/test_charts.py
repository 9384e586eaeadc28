"""What the figures plot."""

import numpy as np
import pytest
import torch
from fake_runs import fake_row, query_scores
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex

from reid_bench import api
from reid_bench.config.resolve import resolve
from reid_bench.contracts import Context, Inputs
from reid_bench.engine.build import build_model
from reid_bench.report import bars, cmc, sweeps
from reid_bench.report.activations import activation_maps
from reid_bench.report.comparison import Comparison, Subset
from reid_bench.report.distances import across_modalities
from reid_bench.report.retrievals import chosen_queries
from reid_bench.report.run_data import SplitCache
from reid_bench.report.style import panels, styled, wrapped
from reid_bench.results.index import Sweep

PROTOCOL = "synthetic/ir-to-vis"


def table_of(out):
    [table] = api.leaderboard(out).tables
    return table


def test_a_cmc_curve_is_the_mean_over_seeds(tmp_path):
    # An AP under a half is found at rank 7: that is one query of four, then three of four.
    fake_row(tmp_path, "Base", seeds=(0, 1), ap=lambda seed, _: [0.9, 0.1, *[0.1 if seed else 0.9] * 2])
    [line] = cmc.draw(table_of(tmp_path), [PROTOCOL]).figure.axes[0].lines
    assert line.get_xydata() == pytest.approx(np.array([[r, 50 if r < 7 else 100] for r in range(1, 21)]))


def test_a_whisker_is_the_leaderboards_interval_around_the_bars_end(tmp_path):
    fake_row(tmp_path, "Base", ap=0.4, seeds=(0, 1))
    fake_row(tmp_path, "Mine", ap=0.6, seeds=(0, 1))
    table = table_of(tmp_path)
    base, mine = (row.scores[PROTOCOL]["mAP"].mean for row in table.rows)
    margin = table.rows[1].changes[PROTOCOL]["mAP"].margin
    panel = bars.draw(table, [PROTOCOL]).figure.axes[1]
    assert [bar.get_width() for bar in panel.patches] == [base, mine]
    [[whisker]] = [each.get_segments() for each in panel.collections]
    assert whisker == pytest.approx(np.array([[mine - margin, 1], [mine + margin, 1]]))


def test_a_whisker_ends_where_scores_do_and_the_figure_says_what_it_is(tmp_path):
    fake_row(tmp_path, "Base", ap=0.4, seeds=(0, 1))
    fake_row(tmp_path, "Mine", seeds=(0, 1), ap=lambda seed, _: [0.1 + 0.8 * seed] * 20)
    drawing = bars.draw(table_of(tmp_path), [PROTOCOL])
    [[whisker]] = [each.get_segments() for each in drawing.figure.axes[1].collections]
    assert whisker[:, 0] == pytest.approx([0, 100]) and "change from Base" in drawing.legend_note


def test_one_seed_draws_no_whisker_and_the_caption_says_why(tmp_path):
    fake_row(tmp_path, "Base", ap=0.4, seeds=(0, 1))
    fake_row(tmp_path, "Mine", ap=0.6)
    drawing = bars.draw(table_of(tmp_path), [PROTOCOL])
    assert not any(panel.collections for panel in drawing.figure.axes)
    assert "another seed can reverse it" in drawing.caption and "whisker" not in drawing.caption
    labels = [label.get_text() for label in drawing.figure.axes[0].get_yticklabels()]
    assert labels == ["Base (n=2)", "Mine (n=1)"]


def test_a_sweep_is_in_order_of_value_with_a_gap_for_a_failed_point(tmp_path):
    for value, status in {64: "done", 8: "done", 16: "failed"}.items():
        point = {"sweep": Sweep(row="W", key="a.width", value=value), "record": {"status": status}}
        fake_row(tmp_path, f"W {value}", ap=lambda *_, v=value: [v / 100] * 4, **point)
    panel = sweeps.draw(table_of(tmp_path), [PROTOCOL], "a.width").figure.axes[1]
    assert [label.get_text() for label in panel.get_xticklabels()] == ["8", "16", "64"]
    assert list(panel.lines[0].get_ydata()) == pytest.approx([8, np.nan, 64], nan_ok=True)


@pytest.mark.parametrize("chart", [bars, cmc])
def test_many_long_labels_stay_distinct_and_inside_the_figure(tmp_path, chart):
    for row in range(12):
        fake_row(tmp_path, f"_{'Base+MODULE+' * 12}$x^{row}$")
    with styled():
        figure = chart.draw(table_of(tmp_path), [PROTOCOL]).figure
        FigureCanvasAgg(figure).draw()
        box = figure.get_tightbbox()
    assert min(box.min) >= 0 and (box.max <= figure.get_size_inches()).all()
    labels = figure.legends[0].get_texts() if figure.legends else figure.axes[0].get_yticklabels()
    assert [label.get_text().rpartition("+")[2] for label in labels] == [f"$x^{row}$" for row in range(12)]


def test_a_title_of_wide_letters_fits_its_panel():
    with styled():
        figure, [axes] = panels(1, 3, 2)
        title = axes[2].set_title(wrapped("W" * 28, 28))
        FigureCanvasAgg(figure).draw()
        assert title.get_window_extent().width <= figure.bbox.width / 3
    assert title.get_text().replace("\n", "") == "W" * 28


def test_a_row_has_one_colour_in_every_chart_even_where_other_rows_are_absent(tmp_path):
    for value, conditions in enumerate([["plain"], ["plain", "reranked"], ["plain", "reranked"]]):
        fake_row(tmp_path, f"W {value}", conditions=conditions, sweep=Sweep(row="W", key="w", value=value))
    plain, reranked = api.leaderboard(tmp_path).tables
    colours = [to_hex(bar.get_facecolor()) for bar in bars.draw(plain, [PROTOCOL]).figure.axes[0].patches]
    assert len(set(colours)) == 3
    assert [to_hex(x.get_color()) for x in cmc.draw(reranked, [PROTOCOL]).figure.axes[0].lines] == colours[1:]
    points = sweeps.draw(plain, [PROTOCOL], "w").figure.axes[0].collections[-1]
    assert list(map(to_hex, points.get_facecolors())) == colours


def test_figures_compare_the_baseline_the_best_row_and_the_last(tmp_path):
    for row, level in {"Base": 0.3, "Worse": 0.1, "Best": 0.9, "Good": 0.7, "Full": 0.5}.items():
        fake_row(tmp_path, row, ap=level)
    comparison = Comparison(table_of(tmp_path), SplitCache(), None)
    assert (
        comparison.runs_caption == "Runs: Base (baseline), seed 0; Best (highest mAP), seed 0; Full, seed 0."
    )


def test_distances_are_across_modalities_only():
    features = np.array([[1, 0], [0, 1], [-1, 0], [-1, 0]], np.float32)
    subset = Subset(np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]), [], [])
    within, between = across_modalities(subset, features)
    assert within == pytest.approx([2**0.5, 0]) and between == pytest.approx([2, 2**0.5])


def test_queries_run_from_the_best_to_the_worst_of_the_first_draw():
    scores = query_scores([0.5, 0.9, 0.1, 0.2, 0.7, 0.8, 0.3, 0.4, 0.6, 0.0], draw=[0] * 9 + [1])
    assert list(chosen_queries(scores)) == [1, 4, 0, 6, 3, 2]


def model_of(**config):
    return build_model(resolve({"image_size": [64, 32], **config}), Context((64, 32), pretrained=False))


def test_with_average_pooling_a_map_is_the_class_activation_map_of_its_target():
    model = model_of(backbone={"type": "ResNet", "model": "resnet18", "specific_stages": 2}, neck="NoNeck")
    images = torch.rand(2, 3, 64, 32, generator=torch.Generator().manual_seed(0))
    inputs, targets = Inputs(images, torch.ones(2, dtype=torch.long), visible_first=0), torch.eye(2, 512)
    grid = model.backbone(images, inputs).grid.detach()
    expected = torch.stack([grid[0, 0], grid[1, 1]]) / grid[0, 0].numel()
    assert expected.any()
    torch.testing.assert_close(activation_maps(model, inputs, targets, {}), expected)


def test_a_class_token_model_gets_a_map_from_the_patches_that_it_reads():
    model = model_of(backbone={"type": "ViT", "model": "vit_tiny_patch16_224", "depth": 2}, head="ClassToken")
    generator = torch.Generator().manual_seed(0)
    inputs = Inputs(torch.rand(1, 3, 64, 32, generator=generator), torch.zeros(1, dtype=torch.long))
    heat = activation_maps(model, inputs, torch.randn(1, 192, generator=generator), {})
    assert heat.shape == (1, 4, 2) and heat.min() > 0 and len(heat.unique()) == 8
