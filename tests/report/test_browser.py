"""A reader's jobs in a real browser: several seeds, quoted rows, a failed run, a sweep and no people."""

import csv
import json
import re
import shutil
import subprocess

import pytest
from fake_runs import fake_row

from reid_bench import api
from reid_bench.results.index import Sweep

LONG = "B+" + "VeryLongModule" * 5
LEVELS = {"B": 0.5, "B+CEM": 0.8, "B+CGS": 0.2, LONG: 0.5}


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    out = tmp_path_factory.mktemp("sysu")
    place = {"dataset": "sysu", "suite": "ablation", "table": "GSMEN", "baseline": "B", "seeds": (0, 1, 2)}
    place |= {"conditions": ["plain", "reranked"], "caption": "What <each> module adds."}
    for number, (row, level) in enumerate(LEVELS.items()):
        config = {"head": {"type": "GeM", "power": 4 if row == "B+CGS" else 3}, "resize": "area"}
        record = {"config": config, "attribute_accuracy": {"long hair": 71.5}}

        def ap(seed, _, level=level, number=number):
            return [level + 0.01 * ((seed + number + person) % 3) for person in range(20)]

        about = "A <contour> stream." if row == "B+CEM" else ""
        for folder in fake_row(out, row, ap=ap, record=record, about=about, **place):
            points = ({"step": s, "loss/a/a": 1 + number, "loss/b/b": 2, "lr": 0.1} for s in range(1, 51))
            (folder / "curves.jsonl").write_text("\n".join(map(json.dumps, points)))
    fake_row(out, "B+CGS+CEM", record={"status": "failed", "error": "the loss is nan"}, **place)
    for width in (128, 256):
        sweep = Sweep(row="Width", key="fusion.width", value=width)
        fake_row(out, f"Width {width}", table="Widths", baseline="Width 128", sweep=sweep, dataset="regdb")
    return api.report(out, people=False, device="cpu")


@pytest.fixture
def tab(page, sent_alone):
    return sent_alone(page)


def open_everything(tab):
    tab.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")


def test_every_table_is_copied_and_saved_with_the_numbers_that_it_shows(tab, download):
    open_everything(tab)
    names = set()
    for table in tab.locator(".table").all():
        numbers = re.findall(r"\d+\.\d+", " ".join(table.locator("tbody td").all_inner_texts()))
        saved = {}
        for kind in ("LaTeX", "CSV"):
            name, content = download(table.get_by_role("link", name=f"Save {kind}"))
            names.add(name)
            saved[kind] = content.decode()
            table.get_by_role("button", name=f"Copy {kind}").click()
            table.get_by_text(f"{kind} copied.").wait_for()
            assert tab.evaluate("navigator.clipboard.readText()") == saved[kind]
        assert numbers and all(number in saved["LaTeX"] for number in numbers)
        fields = [field for line in csv.reader(saved["CSV"].splitlines()) for field in line]
        in_csv = {abs(float(field)) for field in fields if re.fullmatch(r"-?\d+\.\d+", field)}
        assert set(map(float, numbers)) <= in_csv
    assert len(names) == 2 * 8  # three pairs of protocols under two conditions, the attributes, and the sweep
    assert {"sysu-gsmen-plain.tex", "sysu-gsmen-plain--attributes.csv"} <= names


def test_copying_works_without_the_clipboard_api(tab):
    tab.evaluate("() => { navigator.clipboard.writeText = () => Promise.reject(new Error('refused')); }")
    tab.get_by_role("button", name="Copy LaTeX").first.click()
    tab.get_by_text("LaTeX copied.").wait_for()
    assert r"\begin{tabular}" in tab.evaluate("navigator.clipboard.readText()")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on PATH")
def test_the_saved_latex_compiles_and_fits_a_two_column_paper(tab, download, tmp_path):
    tables = [download(link)[1].decode() for link in tab.get_by_role("link", name="Save LaTeX").all()]
    packages = set(re.findall(r"\\usepackage\{.*?\}", tables[0]))
    lines = [r"\documentclass[twocolumn]{article}", *packages, r"\begin{document}Text.", *tables]
    (tmp_path / "paper.tex").write_text("\n".join([*lines, r"\end{document}"]))
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout


def test_the_page_alone_gives_each_charts_own_files(tab, page, download):
    open_everything(tab)
    saved = dict(download(link) for link in tab.locator("figure a").all())
    assert saved == {file.name: file.read_bytes() for file in (page.parent / "figures").iterdir()}
    assert {"sysu-gsmen--curves.pdf", "regdb-widths-plain--sweep-fusion-width.png"} <= saved.keys()


def test_a_cold_reader_is_told_the_words_the_rows_and_what_a_table_shows(tab):
    terms = dict(zip(*(tab.locator(tag).all_inner_texts() for tag in ("dt", "dd")), strict=True))
    assert "no re-ranking" in terms["plain"] and "cannot be compared" in terms["small scale"]
    assert [terms[row] for row in ("B", "B+CEM", "B+CGS")] == [
        "The baseline.",
        "A <contour> stream.",
        "As B, but with head.power: 4.",
    ]
    text = tab.locator("body").inner_text()
    assert (text.count("What <each> module adds"), text.count("A <contour> stream")) == (1, 1)
    shows, does_not = tab.locator(".table").first.locator(".finding").all_inner_texts()
    assert shows == (
        "Shows: On official/all/single, B+CEM has the highest mAP, 81.00; the gain over B is beyond its 95% "
        "interval for B+CEM; the loss against B is beyond its 95% interval for B+CGS."
    )
    assert does_not.startswith(
        f"Does not show: That {LONG} differs from B in that mAP; nor any score for B+CGS+"
    )


def test_a_gain_and_a_loss_differ_in_colour_and_sign_and_a_quoted_gap_is_neither(tab):
    look = "x => [getComputedStyle(x).color, getComputedStyle(x, '::before').content]"
    table = tab.locator(".table").filter(has_text="reranked:").first
    gain, loss = (table.get_by_text(text, exact=True).first.evaluate(look) for text in ("+30.0", "-30.0"))
    assert gain[0] != loss[0] and (gain[1], loss[1]) == ('"▲ "', '"▼ "')
    assert "71.24" in table.locator(".aside").nth(2).inner_text()
    assert table.locator(".aside .gain, .aside .loss").count() == 0
    one_seed = tab.locator(".table").filter(has_text="Widths")
    assert one_seed.locator(".gain, .loss").count() and not one_seed.locator(".clear").count()


def test_quoted_lines_stay_under_their_row_when_a_table_is_sorted(tab):
    table = tab.locator(".table").filter(has_text="reranked:").first
    table.get_by_role("button", name="mAP").first.click()
    first, second = table.locator("tbody tr").all_inner_texts()[:2]
    assert first.startswith("B+CEM") and second.startswith("quoted") and "71.24" in second


def test_all_rows_share_a_chart_in_their_own_colours_and_a_lower_loss_is_lower(tab):
    open_everything(tab)
    lines = tab.locator(".curve").filter(has_text="total loss").locator("polyline")
    drawn = lines.evaluate_all(
        "all => all.map(x => [x.getBoundingClientRect().y, getComputedStyle(x).stroke])"
    )
    heights, colours = zip(*drawn, strict=True)
    assert list(heights) == sorted(set(heights), reverse=True) and len(heights) == 4
    swatches = tab.locator(".scores").first.locator(".swatch")
    assert swatches.evaluate_all("all => all.map(x => getComputedStyle(x).color)")[:4] == list(colours)


def test_a_config_shows_as_its_difference_and_a_failed_run_shows_its_error(tab):
    tab.get_by_text("Configs and runs").first.click()
    [differences] = tab.locator(".differences").all()
    assert differences.inner_text().split() == ["Setting", "B", "B+CGS", "head.power", "3", "4"]
    assert tab.locator(".config").last.is_hidden() and tab.locator(".config .missing").first.is_visible()
    assert tab.locator(".config .missing").all_inner_texts() == ["the loss is nan"] * 3


def test_without_people_the_page_holds_only_charts(tab, page):
    assert "Pictures of people are left out" in tab.locator(".notice").inner_text()
    assert set(re.findall(r"data:image/(\w+)", page.read_text("utf-8"))) == {"png"}
    assert tab.locator("dialog, .photo").count() == 0


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext on PATH")
def test_a4_has_every_number_and_closed_section_and_each_title_with_its_table(tab, tmp_path):
    tab.pdf(path=tmp_path / "printed.pdf", format="A4")
    assert tab.locator("section > details[open]").count() == 0
    printed = subprocess.check_output(["pdftotext", "-raw", tmp_path / "printed.pdf", "-"], text=True)
    sheets = ["".join(sheet.split()) for sheet in printed.split("\f")]
    open_everything(tab)
    for table in tab.locator(".table").all():
        title = "".join(table.locator("h3").inner_text().split())
        lines = [row.locator("td").all_inner_texts() for row in table.locator("tbody tr").all()]
        wanted = [title, *("".join("".join(cells).split()) for cells in lines)]
        assert any(all(text in re.sub("[▲▼△▽]", "", sheet) for text in wanted) for sheet in sheets), title
    assert all(
        text in "".join(sheets) for text in ("head.power", "resize:area", "CMC(reranked)", "learningrate")
    )
    assert "CopyLaTeX" not in "".join(sheets)

    tab.emulate_media(media="print")
    tab.set_viewport_size({"width": 703, "height": 800})  # A4 without its margins
    assert tab.evaluate("document.documentElement.scrollWidth") <= 703  # or the browser shrinks the page


def test_on_a_phone_the_protocol_and_the_focus_stay_clear_of_the_fixed_column(page, sent_alone):
    tab = sent_alone(page, width=390)
    table = tab.locator(".table .scroll").first
    table.evaluate("x => x.scrollLeft = 120")
    fixed = table.locator("tbody th").first.bounding_box()
    edge = fixed["x"] + fixed["width"]
    assert table.locator("th[colspan] span").first.bounding_box()["x"] >= edge

    buttons = table.locator("button").all()
    buttons[-1].focus()
    for button in reversed(buttons[1:-1]):
        tab.keyboard.press("Shift+Tab")
        box = button.bounding_box()
        assert button.evaluate("x => x === document.activeElement")
        assert edge <= box["x"] <= 390 - box["width"]
    open_everything(tab)
    assert tab.evaluate("document.documentElement.scrollWidth") <= 390
