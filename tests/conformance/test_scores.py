"""`reid-bench score` against the answers of the datasets' authors, AGW and torchreid."""

import json

import pytest

pytestmark = pytest.mark.conformance


@pytest.mark.parametrize("dataset", ["sysu", "regdb", "llcm"])
def test_every_outside_figure_is_met(dataset, cli, reference, unpacked):
    folder, root = reference / "reference" / dataset, unpacked(f"reference/{dataset}/tree.tar.xz")
    command = ["score", folder / "features.npz", "--dataset", dataset, "--root", root, "--format", "json"]
    cases = json.loads((folder / "expected.json").read_text())
    assert cases
    for case in cases:
        outcome = cli(*command, *case["args"])
        assert outcome.status == 0, outcome.err
        scores = json.loads(outcome.out)
        tolerance = 0.1 if "--rerank" in case["args"] else 0.02
        for protocol, expected in case["scores"].items():
            found = {metric: scores[protocol][metric] for metric in expected}
            assert found == pytest.approx(expected, abs=tolerance), (case["args"], protocol)
