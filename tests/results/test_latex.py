"""Every layout's LaTeX compiles, and fits the page of one- and two-column articles."""

import re
import shutil
import subprocess

import pytest
from fake_runs import fake_row
from fake_suites import fake_suite

from reid_bench.api import leaderboard

pytestmark = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


@pytest.fixture(scope="module")
def boards(tmp_path_factory):
    out, odd = tmp_path_factory.mktemp("runs"), tmp_path_factory.mktemp("odd")
    paper = {"seeds": (0, 1, 2), "scale": "paper", "steps": None, "conditions": ["plain", "reranked"]}
    for dataset in ("sysu", "regdb", "llcm"):
        fake_suite(out, "methods", dataset=dataset, trials=10 if dataset == "regdb" else 1, **paper)
    for name in ("ablation", "fusion"):
        fake_suite(out, name, dataset="sysu", **paper)
    for n, label in enumerate(
        ["W" * 70, "a long label in many words " * 4, "行人" * 12, "(a) [b] 50% #1 a_b"]
    ):
        record = {"config": {"losses": {"x": {"type": "X", "file": f"{n}" + "M" * 60}}}, "marks": ["y" * 200]}
        fake_row(odd, label, record=record, table="T" * 90, note="/a/path" * 30)
    for n in range(90):
        fake_row(odd, f"Row {n}", table="Many", ap=0.4 + n / 200)
    return [
        leaderboard(out, layout="main", tables="Methods"),
        leaderboard(out, layout="main", rows="AGW,CAJ,DDAG,DNS,GSMEN", tables="Methods"),
        leaderboard(out, layout="ablation", tables="DAEMCL,GSMEN,Fusion", conditions="plain"),
        leaderboard(out, layout="main", rows="AGW,DNS", metrics="all", protocols="all"),
        leaderboard(
            out, tables="GSMEN", conditions="plain", protocols="all", metrics="all", changes="all", cost=True
        ),
        leaderboard(published=True, tables="GSMEN", metrics="all"),
        *(leaderboard(odd, layout=layout, published=False) for layout in ("suite", "main", "ablation")),
    ]


@pytest.mark.parametrize("options", ["", "twocolumn", "11pt,a4paper", "12pt"])
def test_no_box_is_overfull_and_no_table_is_taller_than_the_page(boards, tmp_path, options):
    body = "\n\\clearpage\n".join(board.render("latex") for board in boards)
    document = rf"\documentclass[{options}]{{article}}\usepackage{{booktabs}}\begin{{document}}"
    (tmp_path / "tables.tex").write_text(f"{document}\n{body}\n\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "tables.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1500:]
    assert re.findall(r"Overfull.*|Float too large.*", done.stdout) == []


def test_a_table_that_is_cut_into_pieces_keeps_every_number(boards):
    for board in boards:
        text = board.render("latex")
        numbers = [
            cell.text
            for table in board.formatted()
            for cell in table.cells
            if re.fullmatch(r"\d+\.\d\d", cell.text)
        ]
        assert numbers and all(text.count(number) >= numbers.count(number) for number in set(numbers))
    assert boards[1].render("latex").count("begin{table*}") == 1
