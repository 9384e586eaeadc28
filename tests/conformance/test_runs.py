"""The ablation on each dataset's real layout. The images are placeholders, so only the plumbing counts."""

import json

import pytest

pytestmark = pytest.mark.conformance


@pytest.mark.parametrize(("dataset", "protocols"), [("sysu", 6), ("regdb", 2), ("llcm", 3)])
def test_the_ablation_runs_on_the_reference_tree(cli, reference, unpacked, tmp_path, dataset, protocols):
    (tmp_path / "suite.yaml").write_text(
        "tables: {T: {set: {backbone.weights: random, image_size: [16, 16]}, rows: {"
        "DAEMCL: {method: daemcl, backbone.model: test_vit}, "
        "GSMEN: {method: gsmen, backbone.model: test_resnet, head.width: 8, fusion.width: 8}}}}"
    )
    command = ["run", "--suite", tmp_path / "suite.yaml", "--scale", "small", "--steps", 5, "--trials", 1]
    command += [
        "--dataset",
        dataset,
        "--root",
        unpacked(f"reference/{dataset}/tree.tar.xz"),
        "--out",
        tmp_path,
    ]
    command += ["--attributes", reference / "reference/sysu/attributes"] * (dataset == "sysu")
    assert cli(*command).status == 0
    rows = json.loads(cli("leaderboard", tmp_path, "--format", "json").out)
    done = [row["row"] for row in rows if row["status"] == "done" and row["condition"] == "plain"]
    assert (done.count("GSMEN"), done.count("DAEMCL")) == (protocols, protocols * (dataset == "sysu"))
