import json
import subprocess
import sys
from pathlib import Path

import pytest

SPEED = Path(__file__).parents[1] / "benchmarks" / "speed.py"


def measured(*jobs):
    command = [sys.executable, SPEED, *jobs, "--repeats", "1", "--format", "json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


@pytest.mark.parametrize("job", ["metrics-301-poor", "rerank-301-good"])
def test_a_baseline_computes_what_we_do(job):
    (result,) = measured(job)
    assert result["ours"]["figures"]
    assert result["ours"]["figures"] == pytest.approx(result["baseline"]["figures"], rel=1e-4)


def test_a_command_is_measured_with_its_python_function():
    (result,) = measured("wide-leaderboard-6")
    assert [side for side in ("baseline", "ours", "function") if result[side]] == ["ours", "function"]
