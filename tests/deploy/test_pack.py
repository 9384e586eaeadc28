"""A pack repeats its run elsewhere, and is used as that run is."""

import gzip
import json
import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import tiny
import trees
from packs import (
    DATASET_AND_RERANKER,
    GATE,
    card_command,
    contents,
    only_run,
    repeated,
    shell,
    trained,
)
from study import SUITE

from reid_bench import api

HEADS = """
from reid_bench.registry import HEADS
from .numbers import SCALE

@HEADS.register_module()
class Scaled(HEADS.find("Average", "")):
    scale = SCALE
"""
HOSTILE = "$(touch pwned) `touch pwned` ``` '; <script>[a](b) | x"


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
