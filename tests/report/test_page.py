"""The page, from invented runs: no model and no dataset."""

import matplotlib
import pytest
from fake_runs import fake_row

from reid_bench import api

HOSTILE = "<b>=A_1 & 50%|"
MATHS = r"_$\nonsense{$"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    out = tmp_path_factory.mktemp("invented")
    config = {"config": {"note": "</pre><script>alert(1)</script>"}, "steps": 0}
    for row, ap in {"Base": 0.4, HOSTILE: 0.09, MATHS: 0.8}.items():
        fake_row(out, row, ap=lambda *_, ap=ap: [ap] * 20, record=config, about="<b>bold", caption="<i>it")
    fake_row(out, "Broken", record={"status": "failed", "error": "<i>out of memory"})
    return api.report(out, device="cpu")


@pytest.fixture
def tab(page, sent_alone):
    return sent_alone(page)


def test_a_heading_sorts_by_number_then_reverses_then_restores(tab):
    orders = []
    for _ in range(3):
        tab.get_by_role("button", name="mAP").first.click()
        orders.append(tab.locator(".scores tbody th").all_inner_texts())
    assert orders == [
        [MATHS, "Base", HOSTILE, "Broken [1]"],  # as text, 9.00 would come before 80.00
        [HOSTILE, "Base", MATHS, "Broken [1]"],
        ["Base", HOSTILE, MATHS, "Broken [1]"],
    ]


def test_the_page_shows_its_figures_and_fetches_nothing(tab):
    for image in tab.locator("img").all():
        image.scroll_into_view_if_needed()
    widths = tab.evaluate("Promise.all([...document.images].map(i => i.decode().then(() => i.naturalWidth)))")
    assert widths == [1400, 1400]


def test_labels_errors_and_configs_stay_text(tab):
    assert (tab.locator("b, i").count(), tab.locator("script").count()) == (0, 1)
    text = tab.locator("body").text_content()
    assert all(each in text for each in (HOSTILE, "<i>out of memory", "</pre><script>alert(1)</script>"))


def test_a_narrow_page_does_not_scroll_sideways(tab):
    tab.set_viewport_size({"width": 360, "height": 700})
    tab.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360


def test_figures_are_saved_as_png_and_as_pdf_without_type_3_fonts(page):
    files = {file.name: file.read_bytes() for file in (page.parent / "figures").iterdir()}
    assert set(files) == {f"synthetic-t-plain--{k}.{e}" for k in ("bars", "cmc") for e in ("pdf", "png")}
    pdf = files["synthetic-t-plain--cmc.pdf"]
    assert b"/CIDFontType2" in pdf and b"/Type3" not in pdf


def test_the_page_names_the_figures_that_it_lacks(page):
    text = page.read_text("utf-8")
    assert "Not drawn: Distances (plain); t-SNE (plain); Activation maps (plain); Retrievals" in text
    assert "the run&#39;s record names no dataset" in text


def test_a_folder_of_failed_runs_still_gives_a_page(tmp_path, cli):
    fake_row(tmp_path, "Base", record={"status": "failed", "error": "the loss is nan"})
    with matplotlib.rc_context({"font.size": 31}):
        outcome = cli("report", tmp_path, "--device", "cpu")
        assert matplotlib.rcParams["font.size"] == 31
    page = tmp_path / "report" / "index.html"
    assert (outcome.status, outcome.out) == (0, f"{page}\n")
    assert "the loss is nan" in page.read_text("utf-8")
    assert "no row of suite / T has a score" in outcome.err


def test_a_folder_without_runs_is_refused_and_left_alone(tmp_path, cli):
    outcome = cli("report", tmp_path)
    assert outcome.status == 1 and "holds no results" in outcome.err
    assert not list(tmp_path.iterdir())
