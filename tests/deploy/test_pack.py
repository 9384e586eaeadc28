"""`pack`. Commands that must start from nothing run in a process of their own."""

import gzip
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tiny
import trees
from study import SUITE

from reid_bench import api
from reid_bench.contracts import Loss
from reid_bench.deploy.pack.local_paths import LocalPaths
from reid_bench.registry import LOSSES

GATE = """
from pathlib import Path
import torch
from reid_bench.contracts import Loss
from reid_bench.registry import LOSSES
from my_parts.heads import Scaled

POWER = float((Path(__file__).parent / "power.txt").read_text())

@LOSSES.register_module()
class Weighted(Loss):
    def __init__(self, context, *, factor: Path):
        super().__init__()
        self.factor = float(factor.read_text())

    def forward(self, embedding, targets):
        return {"weighted": self.factor * embedding.pooled.abs().pow(POWER).mean()}
"""
HEADS = """
from reid_bench.registry import HEADS
from .numbers import SCALE

@HEADS.register_module()
class Scaled(HEADS.find("Average", "")):
    scale = SCALE
"""
DATASET_AND_RERANKER = """
from reid_bench.contracts import Reranker
from reid_bench.registry import DATASETS, RERANKERS

@DATASETS.register_module("site")
class Site(DATASETS.find("manifest", "")):
    pass

@RERANKERS.register_module()
class Cosine(Reranker):
    def distances(self, queries, gallery, protocol):
        return -queries @ gallery.T
"""
FROM_FILE = GATE.replace("from my_parts.heads import Scaled", "").replace("POWER = float", "POWER = 2  # ")
HOSTILE = "$(touch pwned) `touch pwned` ``` '; <script>[a](b) | x"


def shell(line, folder, cache, **variables):
    """Types a line in a fresh process, with nothing of this one's on its path."""
    env = {name: x for name, x in os.environ.items() if name not in ("PYTHONPATH", "OMP_NUM_THREADS")}
    env |= {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}", "REID_BENCH_CACHE": str(cache)}
    env |= {name: str(value) for name, value in variables.items()}
    return subprocess.run(["sh", "-c", line], cwd=folder, env=env, capture_output=True, text=True)


def card_command(pack):
    return re.search(r"(?m)^`{3,}sh\n(.*)\n", (pack / "README.md").read_text())[1]


def only_run(out):
    [record] = Path(out).glob("*/record.json")
    return record.parent


def contents(folder):
    return {x.relative_to(folder).as_posix(): x.read_bytes() for x in Path(folder).rglob("*") if x.is_file()}


def trained(study, options="", out="runs"):
    study.run(f"--rows A --out {out} {options}")
    return only_run(out)


def repeated(study, pack, monkeypatch):
    """Types the pack's command in this process, and returns the new run."""
    line = (
        card_command(pack)
        .partition("reid-bench ")[2]
        .replace('"$DATA"', shlex.quote(str(Path("site").resolve())))
    )
    monkeypatch.chdir(pack)
    study.type(line)
    return only_run("runs").resolve()


@pytest.fixture(scope="module")
def released(tmp_path_factory, people):
    """A run with every kind of plugin and file, and its pack. The project that made it is then moved away."""
    base = tmp_path_factory.mktemp("release")
    project = base / "alice smith"
    shutil.copytree(people, project / "site")
    row = {
        "losses.weighted": {"type": "Weighted", "factor": str(project / "factor.txt")},
        "head": "Scaled",
        "rerankers.cosine": "Cosine",
    }
    files = {
        "s.yaml": f"plugins: ['{project}/data.py']"
        + SUITE.split("      A:")[0]
        + f"      {json.dumps(HOSTILE)}: {json.dumps(row)}\n",
        "my idea.py": GATE,
        "data.py": DATASET_AND_RERANKER,
        "my_parts/__init__.py": "",
        "my_parts/heads.py": HEADS,
        "my_parts/numbers.py": "SCALE = 2",
        "power.txt": "3",
        "factor.txt": "0.5",
    }
    for name, text in files.items():
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text(text)
    line = (
        "OMP_NUM_THREADS=1 reid-bench run --suite s.yaml --dataset site --root site --masks site/masks "
        "--seeds 3 --device cpu --plugin 'my idea.py' --note \"$NOTE\" "
        "&& reid-bench pack runs/*/ --out ../pack"
    )
    done = shell(line, project, base / "cache", NOTE=f"{HOSTILE} from {project}/site")
    assert done.returncode == 0, done.stderr
    project.rename(base / "moved")
    return base


def test_the_cards_command_gives_the_same_weights_and_scores_elsewhere_from_an_empty_cache(
    released, people, tmp_path
):
    pack = shutil.copytree(released / "pack", tmp_path / "reviewer's copy")
    done = shell(card_command(pack), pack, tmp_path / "cache", DATA=people, MASKS=people / "masks")
    assert done.returncode == 0, done.stderr
    first, again = only_run(released / "moved/runs"), only_run(pack / "runs")
    assert tiny.same_weights(first, again) and tiny.same_weights(first, pack)
    assert tiny.record(again)["scores"] == tiny.record(first)["scores"] == tiny.record(pack)["scores"]
    assert len(tiny.record(again)["scores"]) == 3  # plain, k-reciprocal and the plugin's re-ranker
    assert api.diff(pack, again).code == []
    assert HOSTILE in tiny.record(again)["data"]["note"] and not (pack / "pwned").exists()


def test_a_pack_holds_only_what_it_lists_and_no_local_path(released):
    files = contents(released / "pack")
    code = ["data.py", "load_parts.py", "my idea.py", "my_parts/heads.py", "my_parts/numbers.py", "power.txt"]
    assert set(files) == {
        *(
            "README.md",
            "requirements.txt",
            "suite.yaml",
            "whole-suite.yaml",
            "method.yaml",
            "files/factor.txt",
        ),
        *("record.json", "run.json", "code.json", "curves.jsonl", "pictures.json.gz", "weights.safetensors"),
        *(f"code/{name}" for name in code),
        "pack.json",
    }
    files["pictures.json.gz"] = gzip.decompress(files["pictures.json.gz"])
    secrets = (b"alice", b"smith", released.name.encode(), os.fsencode(sys.prefix))
    assert [name for name, content in files.items() if any(word in content for word in secrets)] == []


def test_the_card_has_the_scores_and_versions_and_keeps_user_text_as_text(released):
    from markdown_it import MarkdownIt

    pack = released / "pack"
    record, page = tiny.record(pack), MarkdownIt().enable("table").render((pack / "README.md").read_text())
    assert "<script" not in page and "<a " not in page and page.count("<pre>") == 2
    assert f"<td>{record['scores']['plain']['manifest/ir-to-vis']['mAP']:.2f}</td>" in page
    pins = (pack / "requirements.txt").read_text()
    assert f"\nnumpy=={np.__version__}\n" in pins and "reid-bench==" not in pins
    assert f"reid-bench {record['provenance']['versions']['reid-bench']}" in pins
    assert card_command(pack).startswith("OMP_NUM_THREADS=1 reid-bench run")
    assert f"--precision {record['provenance']['precision']}" in card_command(pack)


def test_a_packs_code_runs_only_with_plugin(released, people, tmp_path):
    pack = shutil.copytree(released / "pack", tmp_path / "pack")
    with (pack / "code/my_parts/numbers.py").open("a") as file:
        file.write("\nopen('ran', 'w').close()")
    embed = 'reid-bench embed . --images "$DATA" --modality visible --out ../features.npz'
    lines = f"reid-bench show . && ({embed}; reid-bench run --suite suite.yaml)"
    refused = shell(lines, pack, tmp_path / "cache", DATA=people / "images/cam1")
    assert refused.stderr.count("--plugin") == 2 and not (pack / "ran").exists()
    done = shell(
        f"{embed} --plugin code/load_parts.py", pack, tmp_path / "cache", DATA=people / "images/cam1"
    )
    assert done.returncode == 0 and (pack / "ran").exists()


def test_a_pack_embeds_exports_and_finds_leaks_as_its_run_does(study):
    run = trained(study)
    study.type(f"pack {run} --out release")
    study.type("embed release --root site --out packed.npz")
    assert np.array_equal(np.load("packed.npz")["features"], np.load(run / "features.npz")["features"])
    assert api.show("release") == api.show(run)
    assert api.export("release", "model.onnx") < 1e-4
    assert "--root" in study.type("embed release --out none.npz", status=1).err
    manifest = Path("site/manifest.csv")
    manifest.write_text(re.sub(r"(p01,.*)train", r"\1test", manifest.read_text()))
    assert "trained on test person" in study.type("embed release --root site --out leak.npz").err


@pytest.mark.parametrize("options", ["--steps 3 --set image_size=[48,16]", "--scale mine.yaml --split val"])
def test_a_fine_tuned_run_is_packed_with_its_start(study, monkeypatch, options):
    Path("mine.yaml").write_text("set: {optimizer.lr: 0.02}")
    start = trained(study, "--split val", out="first")
    run = trained(study, f"--set train.start_from={start} {options}").resolve()
    api.pack(run, "release")
    shutil.rmtree("first")
    assert "Put that run back" in study.type(f"pack {run} --out other", status=1).err
    assert not any(os.fsencode(Path.cwd()) in content for content in contents("release").values())
    assert tiny.same_weights(run, repeated(study, Path("release"), monkeypatch))


def test_a_later_trial_is_repeated(study, monkeypatch):
    shutil.rmtree("site")
    trees.regdb(Path("site"))
    run = trained(study, "--dataset regdb --trials 4 --scale paper").resolve()
    api.pack(run, "release")
    again = repeated(study, Path("release"), monkeypatch)
    assert tiny.record(again)["trial"] == 4 and tiny.same_weights(run, again)


def test_generated_data_is_repeated_with_its_options(study, monkeypatch):
    sizes = "--set dataset.train_people=4 --set dataset.test_people=2 --set dataset.images=1"
    study.type(f"run --suite s.yaml --rows B --device cpu {sizes}")
    run = only_run("runs").resolve()
    assert "--root" not in api.pack(run, "release").command
    assert "The data is generated" in Path("release/README.md").read_text()
    assert tiny.same_weights(run, repeated(study, Path("release"), monkeypatch))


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
