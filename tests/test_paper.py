"""Runs the commands of docs/paper.md, on tiny datasets and a tiny network."""

import json
import re
import shlex
from pathlib import Path

import guide
import trees

PAGE = (guide.DOCS / "paper.md").read_text()
TINY = """    set:
      image_size: [32, 16]
      train.steps: 1
      batch: {people: 3, images: 2}
      backbone: {type: ResNet, model: test_resnet, weights: random}
    rows:"""


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_the_walk_ends_in_three_tables_and_a_release(cli, plugin, tmp_path, monkeypatch, narrow_hosts):
    monkeypatch.chdir(tmp_path)
    trees.sysu(tmp_path / "SYSU-MM01", train=10)
    trees.regdb(tmp_path / "RegDB")
    plugin(guide.FILES["gate.py"], "gate.py")
    Path("paper.yaml").write_text(blocks("yaml")[0].replace("    rows:", TINY).replace("[0, 1, 2]", "[0, 1]"))
    Path("recent.csv").write_text(blocks("csv")[0])
    for line in "".join(blocks("sh")).splitlines():
        if "RUN" in line:
            runs = json.loads(cli("runs", "runs", "--format", "json").out)
            line = line.replace("RUN", next(run["folder"] for run in runs if "Coverage" in run["row"]))
        command, _, file = line.partition(" > ")
        outcome = cli(*shlex.split(command)[1:])
        assert outcome.status == 0, f"{line}\n{outcome.err}"
        if file:
            Path(file).write_text(outcome.out)

    main, ablation, further = (Path(f"{x}.tex").read_text() for x in ("main", "ablation", "generalisation"))
    assert re.search(r"Example .* CVPR 2026 & unknown & .*78\.10", main)
    (ours,) = re.findall(r"AGW\+Gate\+Coverage.*", main)
    assert ours.count("dagger") == 8  # one step on both datasets
    assert "& Gate & Coverage &" in ablation and ablation.count("surd") == 3
    assert "corrupted" in further and "on-regdb" in further
    assert (Path("release") / "weights.safetensors").is_file()
    refused = cli("leaderboard", "runs", "--layout", "main", "--conditions", "corrupted")
    assert refused.status == 1 and "no scores under corrupted" in refused.err
    assert "the run's own dataset" in cli("run", "--suite", "paper.yaml", "--also-test", "sysu=SYSU-MM01").err
