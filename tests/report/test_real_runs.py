"""Reports of runs that were really trained, on a tiny dataset in SYSU-MM01's layout."""

import io
import re
import shutil
import subprocess

import numpy as np
import pytest
import trees
from PIL import Image

from reid_bench import api
from reid_bench.contracts import DataSpec, UserError
from reid_bench.engine.hardware import Hardware
from reid_bench.report import data_sheet, distances, retrieval_figure, retrievals
from reid_bench.report.comparison import Comparison
from reid_bench.report.models import trained_model
from reid_bench.report.run_data import SplitCache, stored_features
from reid_bench.results.queries import read_query_scores

SUITE = """
tables:
  Tiny:
    method: gsmen
    set:
      backbone.model: test_resnet
      backbone.weights: random
      image_size: [32, 16]
      batch: {people: 4, images: 2}
      head: Average
    rows:
      Graph: {fusion: null}
      Full: {fusion: {type: Add, stage: 1}, sampler: RandomSampler}
"""
CPU = Hardware.choose("cpu", "fp32")
ALL = "sysu/community/all/single"
OF_PEOPLE = {"activations", "retrievals", "sheet"}


def run(folder, root):
    options = {"scale": "small", "steps": 1, "device": "cpu", "precision": "fp32", "out": folder / "runs"}
    assert not api.run(folder / "tiny.yaml", DataSpec("sysu", root), **options).failed


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    (folder / "tiny.yaml").write_text(SUITE)
    run(folder, trees.sysu(folder / "sysu", train=5, test=3, images=1, official=False))
    return folder


@pytest.fixture
def comparison(folder):
    return Comparison(api.leaderboard(folder / "runs").tables[0], SplitCache(), CPU)


def kinds(page):
    return {re.search("--([a-z]+)", file.name)[1] for file in page.parent.glob("figures/*--*")}


def test_every_figure_is_drawn_and_no_people_then_removes_those_of_people(folder, cli):
    page = api.report(folder / "runs", device="cpu")
    text = page.read_text("utf-8")
    assert kinds(page) == {"bars", "cmc", "curves", "distances", "tsne", *OF_PEOPLE}
    assert 'class="missing"' not in text and "licences" in text
    assert "type: GraphSampler" in text and "loss: triplet" in text
    pictures = re.findall('<img src="([^"]+)"[^>]*alt="(?:Activation|Retrievals|Data)', text)
    assert len(pictures) == 4

    (mine := page.parent / "figures" / "my-own.pdf").touch()
    assert cli("report", folder / "runs", "--no-people", "--device", "cpu").status == 0
    assert kinds(page) == {"bars", "cmc", "curves", "distances", "tsne"} and mine.exists()
    assert "data:image/webp" in text and "data:image/webp" not in page.read_text("utf-8")
    assert not any(picture in page.read_text("utf-8") for picture in pictures)


def test_retrievals_leave_out_what_the_protocol_excludes_and_are_marked(comparison, monkeypatch):
    def tagged(split, sample):
        return np.full((2, 1), 10 * int(sample.identity) + int(sample.camera), np.uint8)

    monkeypatch.setattr(retrievals, "thumbnail", tagged)
    [grid] = retrieval_figure.draw(comparison, "sysu/community/indoor/single").figure.axes
    ticks, crosses = (
        {(round(x - 0.5, 2), round(y - 0.24, 2)) for x, y in m.get_xydata()} for m in grid.lines
    )
    queries, matches = [], 0
    for image in grid.images:  # each query, then its answers
        x, _, bottom, _ = image.get_extent()
        place, (person, camera) = (round(x, 2), round(bottom, 2)), divmod(int(image.get_array()[0, 0, 0]), 10)
        if camera in (3, 6):
            queries.append((person, camera, set()))
            continue
        queries[-1][2].add(camera)
        assert (place in crosses) == (person != queries[-1][0])
        matches += place not in ticks | crosses
    assert {camera for _, camera, _ in queries} == {3, 6} and matches == 2 * len(queries)
    assert all(seen == ({1} if camera == 3 else {1, 2}) for _, camera, seen in queries)


def test_the_true_match_is_found_beyond_the_answers_that_are_shown(comparison, monkeypatch):
    monkeypatch.setattr(retrievals, "TOP", 1)
    found, split = retrievals.retrieve(comparison, ALL), comparison.split
    ranks = []
    for label, run in comparison.runs.items():
        features, scores = stored_features(run, split), read_query_scores(run.folder)["plain"][ALL]
        features = features / np.linalg.norm(features, axis=1, keepdims=True)
        for retrieval in found.queries:
            query, row = split.test.index(retrieval.query.sample), retrieval.rows[label]
            gallery = sorted(found.protocol.draws[0].gallery, key=lambda x: -features[x] @ features[query])
            own = retrieval.query.sample
            kept = [split.test[x] for x in gallery if (own.camera, split.test[x].camera) != ("3", "2")]
            rank = 1 + [sample.identity for sample in kept].index(own.identity)
            assert (row.true_match.rank, row.true_match.photo.sample) == (rank, kept[rank - 1])
            assert [row.ap] == pytest.approx(100 * scores.ap[(scores.query == query) & (scores.draw == 0)])
            ranks.append(rank)
    assert max(ranks) > 1


@pytest.fixture(scope="module")
def page(folder):
    return api.report(folder / "runs", to=folder / "with people", device="cpu")


@pytest.mark.parametrize("width", [1440, 390])
def test_a_retrieval_is_enlarged_with_its_true_match_rank_and_files(page, comparison, sent_alone, width):
    tab, found = sent_alone(page, width), retrievals.retrieve(comparison, ALL)
    tab.get_by_role("button", name="Enlarge the worst query").first.click()
    dialog, worst = tab.get_by_role("dialog"), found.queries[-1]
    assert dialog.locator("h4").all_inner_texts() == [
        f"{label}: AP {row.ap:.1f}, first true match at rank {row.true_match.rank}"
        for label, row in worst.rows.items()
    ]
    row = worst.rows["Graph"]
    photos = [worst.query, row.true_match.photo, *(answer.photo for answer in row.closest)]
    assert dialog.locator("ol").first.locator("code").all_inner_texts() == [x.sample.path for x in photos]
    match = dialog.locator(".match .photo").first
    assert match.bounding_box()["width"] > 90 and dialog.evaluate("x => x.scrollWidth <= x.clientWidth")
    shown = Image.open(io.BytesIO(match.screenshot())).convert("RGB")
    shown = np.array(shown.crop((3, 3, shown.width - 3, shown.height - 3)).resize((80, 160)), float)
    assert min(photos, key=lambda photo: np.abs(photo.pixels - shown).mean()).sample == photos[1].sample

    tab.keyboard.press("ArrowRight")
    assert dialog.locator("h3").inner_text().endswith(": best query")
    dialog.get_by_role("button", name="Previous").click()
    assert dialog.locator("h3").inner_text().endswith(": worst query")
    tab.keyboard.press("Escape")
    assert dialog.count() == 0


@pytest.mark.skipif(not shutil.which("pdftoppm"), reason="needs pdftoppm on PATH")
def test_the_page_alone_gives_a_figure_of_people_as_png_and_pdf(page, sent_alone, download):
    figure = sent_alone(page).locator("figure.wide").first
    (name, png), (_, pdf) = (download(figure.get_by_role("link", name=kind)) for kind in ("PNG", "PDF"))
    original = np.array(Image.open(page.parent / "figures" / name), float)
    drawn = subprocess.run(["pdftoppm", "-r", "200", "-"], input=pdf, capture_output=True, check=True)
    assert png.startswith(b"\x89PNG") and not drawn.stderr
    for content in (png, drawn.stdout):
        copy = Image.open(io.BytesIO(content)).convert("RGB")
        assert copy.size == pytest.approx(original.shape[1::-1], abs=1)
        assert np.abs(np.array(copy.resize(original.shape[1::-1])) - original).mean() < 8


def test_the_sheet_prefers_the_sampler_that_asks_for_embeddings(comparison):
    drawing = data_sheet.draw(comparison.table.rows, SplitCache(), CPU)
    assert [text.get_text() for text in drawing.figure.axes[0].texts][1:] == [
        "Contours from Canny, as in Full",
        "A batch from GraphSampler: 16 images of 4 people",
    ]


def test_without_its_starting_weights_the_untrained_panel_is_left_out(comparison, tmp_path):
    comparison.last[1].record.config["backbone"]["weights"] = str(tmp_path / "gone.safetensors")
    drawing = distances.draw(comparison)
    assert [panel.get_title().split("\n")[0] for panel in drawing.figure.axes] == ["Graph", "Full"]
    [reason] = drawing.left_out
    assert reason.startswith("The untrained model is left out") and "gone.safetensors" in reason


def test_a_missing_plugin_costs_only_the_panels_that_need_its_code(comparison):
    comparison.last[1].record.config["head"] = {"type": "Mine"}
    drawing = distances.draw(comparison)
    assert len(drawing.figure.axes) == 2 and "--plugin" in drawing.left_out[0]


def test_a_model_whose_code_has_changed_is_refused(comparison, monkeypatch):
    monkeypatch.setattr(
        "reid_bench_plugins.heads.average.Average.forward",
        lambda self, features: [-features.grid.float().mean((2, 3))],
    )
    with pytest.raises(UserError, match="no longer gives the features"):
        trained_model(comparison.last[1], comparison.split, CPU)


def test_a_changed_image_stops_the_figures_of_the_data(folder, comparison):
    image = folder / "sysu/cam1/0006/0001.jpg"
    original = image.read_bytes()
    Image.new("RGB", (16, 32)).save(image)
    try:
        with pytest.raises(UserError, match="has changed since the run"):
            distances.draw(comparison)
    finally:
        image.write_bytes(original)


def test_a_moved_dataset_is_explained_and_found_again_after_run_is_told(folder, tmp_path):
    shutil.copytree(folder / "runs", tmp_path / "runs", ignore=shutil.ignore_patterns("report"))
    shutil.copy(folder / "tiny.yaml", tmp_path)
    moved = (folder / "sysu").rename(tmp_path / "moved")
    try:
        page = api.report(tmp_path / "runs", device="cpu")
        assert kinds(page) == {"bars", "cmc", "curves"} and "If it has moved" in page.read_text("utf-8")
        run(tmp_path, moved)
        tables = api.leaderboard(tmp_path / "runs", conditions="plain").tables
        assert {Comparison(table, SplitCache(tables), CPU).split.root for table in tables} == {moved}
    finally:
        moved.rename(folder / "sysu")
