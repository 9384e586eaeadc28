"""Runs the examples of docs/plugins.md."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import trees

from reid_bench import api

GUIDE = (Path(__file__).parents[1] / "docs/plugins.md").read_text()
FILES = {
    name: text for text, name in re.findall(r"```(?:python|yaml)\n(# (\w+\.\w+)\n.*?)```", GUIDE, re.DOTALL)
}
PARTS = [name for name in FILES if name.endswith(".py") and name != "notebook.py"]


@pytest.fixture
def folder(plugin, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        plugin(text, name) if name in PARTS else (tmp_path / name).write_text(text)
    return tmp_path


def test_the_guide_has_a_part_of_every_kind_and_each_passes_verify(folder):
    verdicts = api.verify(PARTS)
    assert len({verdict.kind for verdict in verdicts}) == 11
    assert {verdict.status for verdict in verdicts if verdict.kind != "datasets"} == {"passed"}


def test_the_suite_and_the_notebook_run(cli, folder):
    command = shlex.split(re.search(r"reid-bench (run --suite study.*)", GUIDE)[1])
    assert "Shrink 0.1" in cli(*command).out
    notebook = runpy.run_path("notebook.py")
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
