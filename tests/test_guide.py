"""Runs the examples of the guide."""

import re
import runpy
import shlex
import subprocess
import sys

import pytest
import tiny
import trees
from guide import FILES, PARTS, TEXT

from reid_bench import api
from reid_bench.registry import REGISTRIES


@pytest.fixture
def folder(plugin, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        plugin(text, name) if name in PARTS else (tmp_path / name).write_text(text)
    return tmp_path


def test_the_guide_has_a_part_of_every_kind_and_each_passes_verify(folder):
    verdicts = [verdict for name in PARTS for verdict in api.verify(name)]
    assert {verdict.kind for verdict in verdicts} == REGISTRIES.keys() - {"importers", "rerankers"}
    others = [(x.part, x.check, x.status) for x in verdicts if x.kind != "datasets" and x.status != "passed"]
    assert others == [("ArcFace", "replay", "slow")]  # the library's loss indexes by a mask


def test_the_suite_of_the_default_models_parts_runs(cli, folder):
    command = shlex.split(re.search(r"reid-bench (run --suite study.*)", TEXT)[1])
    assert "Shrink 0.1" in cli(*command).out


def test_the_notebook_runs(folder, people):
    """On tiny data and a tiny network, since no test downloads weights."""
    source = FILES["notebook.py"].replace('api.DataSpec("synthetic")', "DATA")
    (folder / "notebook.py").write_text(source.replace("steps=5", "steps=2, changes=TINY"))
    notebook = runpy.run_path(
        "notebook.py", {"DATA": api.DataSpec("manifest", people), "TINY": tiny.CHANGES[:-1]}
    )
    assert notebook["scores"][notebook["best"]["protocol"]]["mAP"] == pytest.approx(notebook["best"]["mAP"])


def test_the_dataset_is_read(cli, folder):
    for side, person in [("train", 1), ("train", 2), ("test", 3), ("test", 4)]:
        for camera in ("visible", "infrared"):
            trees.picture(folder / f"data/{side}/{person}/{camera}/0.png", person, camera == "infrared")
    assert cli("check", "--plugin", "folders.py", "--dataset", "folders", "--root", "data").status == 0


def test_an_installed_packages_entry_point_is_loaded(tmp_path):
    (tmp_path / "my_package/datasets").mkdir(parents=True)
    (tmp_path / "my_package/__init__.py").touch()
    (tmp_path / "my_package/datasets/__init__.py").touch()
    (tmp_path / "my_package/datasets/folders.py").write_text(FILES["folders.py"])
    trees.write_lines(tmp_path / "mine-1.dist-info/METADATA", ["Name: mine", "Version: 1"])
    trees.write_lines(
        tmp_path / "mine-1.dist-info/entry_points.txt", ["[reid_bench.plugins]", "mine = my_package"]
    )
    command = [sys.executable, "-c", "from reid_bench.cli import main; main()", "list", "datasets"]
    assert (
        "folders" in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    )
