"""Runs that were stored in format 1 are scored on other pictures without being trained again."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from released.test_stored import DATA, folder_of, stored_files, then  # noqa: F401 (a fixture)

from reid_bench import api


def test_a_stored_run_scores_on_its_own_data_as_it_did_then(then):  # noqa: F811
    record = folder_of(then, "ResNet") / "record.json"
    before = stored_files(), record.read_bytes()
    copy = replace(DATA, root=Path(shutil.copytree(DATA.root, "copy")))
    outcome = api.run("study.yaml", DATA, rows="ResNet", also_test=[copy], corruptions=True, device="cpu")
    now = outcome.leaderboard.rows()
    old = {
        x["protocol"]: x["mAP"]
        for x in then["leaderboard"]
        if (x["row"], x["condition"]) == ("ResNet", "plain")
    }
    assert {x["protocol"]: x["mAP"] for x in now if x["condition"] == "on-manifest"} == pytest.approx(
        old, abs=1e-3
    )
    assert {x["status"] for x in now if x["condition"] == "corrupted"} == {"done"}
    assert (stored_files(), record.read_bytes()) == before
