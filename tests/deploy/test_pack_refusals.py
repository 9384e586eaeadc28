"""What `pack` leaves out, warns of or refuses."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
import tiny
from packs import (
    DATASET_AND_RERANKER,
    FROM_FILE,
    GATE,
    contents,
    shell,
    trained,
)

from reid_bench import api
from reid_bench.contracts import Loss
from reid_bench.deploy.pack.local_paths import LocalPaths
from reid_bench.registry import LOSSES


@pytest.mark.parametrize(("name", "edit"), [("factor.npy", False), ("factor.txt", True)])
def test_a_binary_or_changed_file_is_left_for_the_reader_to_supply(study, plugin, name, edit):
    Path(name).write_text("0.5")
    run = trained(study, f"--plugin {plugin(FROM_FILE)} --set 'losses.w={{type: Weighted, factor: {name}}}'")
    if edit:
        Path(name).write_text("0.7")
    said = study.type(f"pack {run} --out release").err
    assert (
        f"files/{name}, which losses.w.factor reads, is left out" in said and ("has changed" in said) == edit
    )
    assert not Path("release/files").exists()
    assert f"Supply files/{name}" in Path("release/README.md").read_text()


def test_a_file_beside_a_plugin_that_changed_after_the_run_is_left_out(study, plugin, tmp_path):
    (tmp_path / "power.txt").write_text("3")
    Path("factor.txt").write_text("0.5")
    file = plugin(GATE.replace("from my_parts.heads import Scaled", ""))
    run = trained(study, f"--plugin {file} --set 'losses.w={{type: Weighted, factor: factor.txt}}'")
    assert api.pack(run, "release").left_out == []
    os.utime(tmp_path / "power.txt", (2**32, 2**32))
    assert api.pack(run, "release").left_out == ["code/power.txt"]
    assert not Path("release/code/power.txt").exists()


def test_the_user_is_told_of_names_in_a_pack(study, plugin, monkeypatch):
    monkeypatch.setenv("LOGNAME", "alice")
    for table in Path("site").glob("*.csv"):
        table.write_text(re.sub(r"(?<!/)p01,", "anna,", table.read_text()))
    run = trained(study, f"--plugin {plugin(f'# by alice{tiny.SHRINK}')} --set losses.shrink=Shrink")
    said = study.type(f"pack {run} --out release").err
    assert "labels, such as 'anna'" in said and "your user name, 'alice'" in said


def test_a_script_that_trains_when_it_is_loaded_is_refused(study):
    run = trained(study)
    code = json.loads((run / "code.json").read_text())
    (run / "code.json").write_text(json.dumps(code | {"copies": ["train.py"]}))
    (run / "code").mkdir()
    (run / "code/train.py").write_text(f"{tiny.SHRINK}\nprint(api.run('s.yaml'))")
    assert "starts a run whenever the file is loaded" in study.type(f"pack {run} --out release", status=1).err


def test_a_local_path_in_a_comment_can_be_removed_without_training_again(study, plugin):
    file = plugin(f"# from /home/alice/old/shrink.py{tiny.SHRINK}")
    run = trained(study, f"--plugin {file} --set losses.shrink=Shrink")
    refused = study.type(f"pack {run} --out release", status=1).err
    assert "mine.py, line 1, names the local path /home/alice/old/shrink.py" in refused
    file.write_text(tiny.SHRINK.replace("2.0", "3.0"))
    study.type(f"pack {run} --out release", status=1)
    assert not Path("release").exists()
    file.write_text(tiny.SHRINK)
    study.type(f"pack {run} --out release")
    assert Path("release/code/mine.py").read_text() == tiny.SHRINK


def test_a_moved_dataset_plugin_is_asked_for_and_not_run(study, plugin, tmp_path):
    file = plugin(DATASET_AND_RERANKER)
    run = trained(study, f"--plugin {file} --dataset site")
    file.unlink()
    refused = shell(f"reid-bench pack {run} --out release", Path(), tmp_path / "cache")
    assert "defines the dataset 'site'" in refused.stderr and "--plugin" in refused.stderr
    Path("moved.py").write_text(f"{DATASET_AND_RERANKER}\nraise SystemExit")
    assert api.pack(run, "release", plugins=["moved.py"]).command.endswith("--plugin code/moved.py")


def test_a_patching_plugin_is_loaded_and_its_libraries_are_pinned(study, plugin):
    import yaml

    run = trained(study, f"--plugin {plugin('import yaml\nprint(yaml.__name__)', 'setting.py')}")
    assert api.pack(run, "release").command.endswith("--plugin code/setting.py")
    assert f"\npyyaml=={yaml.__version__}\n" in Path("release/requirements.txt").read_text()


def test_a_notebooks_class_is_refused(study, monkeypatch):
    monkeypatch.setitem(sys.modules, "cell", type(sys)("cell"))
    cell = vars(sys.modules["cell"]) | {"Loss": Loss}
    exec(tiny.SHRINK.partition("register_module()")[2], cell)
    monkeypatch.setitem(LOSSES.module_dict, "Shrink", cell["Shrink"])
    run = trained(study, "--set losses.shrink=Shrink")
    assert "class from a notebook" in study.type(f"pack {run} --out release", status=1).err


def test_runs_that_nobody_could_repeat_are_refused(study):
    run = trained(study)
    record = tiny.record(run)
    imported = json.dumps(record | {"provenance": {"checkpoint": "best.t"}})
    for name, content, words in [
        ("record.json", imported, "was imported"),
        ("record.json", None, "not a finished run"),
        ("code.json", None, "format 1"),
        ("run.json", None, "lost its run.json"),
        ("weights.safetensors", "other", "missing or damaged"),
        ("pictures.json.gz", None, "missing or damaged"),
    ]:
        copy = Path(shutil.copytree(run, "copy", dirs_exist_ok=True))
        (copy / name).write_text(content) if content else (copy / name).unlink()
        assert words in study.type("pack copy --out out/release", status=1).err
        assert list(Path("out").glob("*")) == []


def test_only_an_untouched_pack_is_replaced(study):
    run, other = trained(study), trained(study, "--seeds 1", out="more")
    Path("release").mkdir()
    study.type(f"pack {run} --out release")
    study.type(f"pack {other} --out release")
    assert tiny.record(Path("release"))["seed"] == 1
    assert "a pack already" in study.type("pack release --out again", status=1).err
    shutil.copytree("release", "edited")
    Path("edited/README.md").write_text("My own card")
    Path("release/LICENSE").write_text("Mine")
    before = contents(".")
    for out, words in [
        ("release", "LICENSE was added or edited"),
        ("edited", "README.md was added or edited"),
        ("site", "is not a pack"),
        ("s.yaml", "is not a pack"),
        ("s.yaml/inside", "cannot write"),
        (".", "holds the working folder"),
        (run, "among your runs"),
        (run / "release", "among your runs"),
        ("runs/release", "among your runs"),
    ]:
        assert words in study.type(f"pack {run} --out {out}", status=1).err
    assert contents(".") == before


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ('load("/home/bob/w.pth")', 'load("w.pth")'),
        ("in /Users/bob, and ~/data/x.", "in home, and x."),
        (r"r'C:\Users\bob\w.pth'", "r'w.pth'"),
        ("/gpfs/bob/other/w.pth", "w.pth"),
        ("file:///home/bob/w.pth", "file:w.pth"),
        *(
            (x, x)
            for x in ['root + "/exp/ids.txt"', "https://host.org/home/bob", "#!/usr/bin/env python", "a /b"]
        ),
        *((x, x) for x in ['f"{root}/mnt/x"', "sysu/official/all", r'"shape of x:\n"', r'"A:\n"']),
    ],
)
def test_local_paths_are_told_from_other_text(text, hidden):
    assert LocalPaths(["/gpfs/bob/data"]).hidden(text) == hidden
