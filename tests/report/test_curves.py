"""Training curves: their total, their smoothing and their figure."""

import json

import pytest
from fake_runs import fake_row

from reid_bench import api
from reid_bench.report import curve_figure
from reid_bench.report.curve_charts import charts
from reid_bench.report.curves import TOTAL, row_curves


def log(folder, points, end=""):
    (folder / "curves.jsonl").write_text("\n".join([*map(json.dumps, points), end]))


def curves_of(out):
    [table] = api.leaderboard(out).tables
    return table.spec, [row_curves(row.label, row.stored) for row in table.rows]


def test_a_long_curve_is_averaged_and_a_torn_last_line_ignored(tmp_path):
    [folder] = fake_row(tmp_path, "Base")
    log(folder, [{"step": step, "loss/a": step, "lr": step} for step in range(1, 801)], '{"step": 801, "lo')
    spec, rows = curves_of(tmp_path)
    total, _, rate = charts(spec, rows)
    assert (total.steps, total.low, total.high) == ((1, 800), 21, 780)  # the means of 1..41 and 760..800
    assert (rate.low, rate.high) == (1, 800)
    points = total.lines[0].points.split()
    assert (len(points), points[0], points[-1]) == (100, "0.0,100.0", "100.0,0.0")


def test_the_total_adds_the_terms_of_each_step_and_is_the_mean_over_seeds(tmp_path):
    for seed, folder in enumerate(fake_row(tmp_path, "Base", seeds=(0, 1))):
        first = {"step": 1, "loss/a/a": 1 + seed, "lr": 9}
        log(folder, [first, {"step": 2, "loss/a/a": 1, "loss/late/b": 4 * seed}, {"step": 2, "val/mAP": 50}])
    _, [row] = curves_of(tmp_path)
    assert row.curves[TOTAL].values.tolist() == [1.5, 3]
    assert row.curves["loss/late/b"].steps.tolist() == [2]


def test_one_noisy_last_value_does_not_make_the_lower_loss_look_higher(tmp_path):
    for row, level, last in (("Base", 2, 1), ("Mine", 1, 3)):
        [folder] = fake_row(tmp_path, row)
        log(folder, [{"step": step, "loss/a/a": level if step < 180 else last} for step in range(1, 181)])
    drawing = curve_figure.draw(*curves_of(tmp_path))
    [panel] = drawing.figure.axes
    assert [line.get_ydata()[-1] for line in panel.lines] == pytest.approx([1.9, 1.2])
    assert [text.get_text() for text in drawing.figure.legends[0].get_texts()] == ["Base: 1.9", "Mine: 1.2"]
    assert "different loss terms" not in drawing.caption


def test_a_failed_row_is_drawn_as_far_as_it_got_and_other_terms_are_warned_of(tmp_path):
    log(*fake_row(tmp_path, "Base"), [{"step": step, "loss/a/a": 1} for step in (1, 2, 3)])
    log(*fake_row(tmp_path, "Mine", record={"status": "failed"}), [{"step": 1, "loss/b/b": 90}])
    drawing = curve_figure.draw(*curves_of(tmp_path))
    assert drawing.figure.legends[0].get_texts()[1].get_text() == "Mine (failed): 90"
    assert [panel.get_title() for panel in drawing.figure.axes] == ["total loss", "loss: a", "loss: b"]
    assert "different loss terms" in drawing.caption


@pytest.mark.parametrize("line", ["[1]", '{"loss/a": 1}', '{"step": 2, "loss/a": null}'])
def test_a_line_that_is_no_point_ends_the_curve(tmp_path, line):
    log(*fake_row(tmp_path, "Base"), [{"step": 1, "loss/a": 5}], line)
    _, [row] = curves_of(tmp_path)
    assert row.curves[TOTAL].values.tolist() == [5]
