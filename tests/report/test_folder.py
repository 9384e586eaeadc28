"""A report replaces and removes only what a report wrote."""

from pathlib import Path

import pytest
from fake_runs import fake_row

from reid_bench import api
from reid_bench.report.folder import LIST


@pytest.fixture
def out(tmp_path):
    fake_row(tmp_path, "Base")
    (tmp_path / "report/figures").mkdir(parents=True)
    return tmp_path


def report(out, **options):
    return api.report(out, people=False, device="cpu", **options)


def test_the_users_own_page_is_replaced_only_when_forced(out, cli):
    (page := out / "report/index.html").write_text("mine")
    (figure := out / "report/figures/fig1--final.pdf").write_text("mine")
    refused = cli("report", out)
    assert refused.status == 1 and "--force" in refused.err and page.read_text() == "mine"
    assert Path(cli("report", out, "--out", out / "elsewhere").out.strip()).parent.name == "elsewhere"
    assert cli("report", out, "--force").status == 0
    assert "reid-bench report" in page.read_text() and figure.read_text() == "mine"


def test_a_figure_that_the_user_edited_stays_and_the_report_takes_another_name(out):
    report(out)
    [figure] = out.glob("report/figures/*.png")
    figure.write_text("retouched")
    page = report(out)
    assert figure.read_text() == "retouched" and figure.name not in page.read_text()
    assert (
        len(list(out.glob("report/figures/*.png"))) == 2 and len(list(out.glob("report/figures/*.pdf"))) == 1
    )


@pytest.mark.parametrize("listed", [True, False], ids=["with a list", "format 1"])
def test_an_earlier_reports_figures_are_replaced_or_removed(out, listed):
    fake_row(out, "Base", table="Gone")
    report(out)
    if not listed:
        (out / "report" / LIST).unlink()
    (mine := out / "report/figures/fig1--final.pdf").touch()
    api.prune(out, forget="Gone", yes=True)
    report(out)
    assert {file.name for file in mine.parent.iterdir()} == {
        mine.name,
        "synthetic-t-plain--cmc.pdf",
        "synthetic-t-plain--cmc.png",
    }
