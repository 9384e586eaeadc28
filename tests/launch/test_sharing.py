"""How many runs `--fast` trains at once."""

from types import SimpleNamespace

import pytest
import torch
from training import recipe

from reid_bench.engine import hardware
from reid_bench.launch import workers


@pytest.mark.parametrize(
    ("gpus", "free_gb", "cores", "scales", "jobs"),
    [
        (1, 78, 16, ["small"] * 24, 4),
        (2, 78, 16, ["small"] * 24, 8),
        (1, 15, 16, ["small"] * 24, 2),
        (1, 4, 16, ["small"] * 24, 1),
        (1, 78, 4, ["small"] * 24, 2),
        (1, 78, 16, ["small"] * 3, 3),
        (1, 78, 16, ["small", "small", "paper"], 1),
        (0, 0, 16, ["small"] * 24, 1),
    ],
)
def test_small_runs_share_a_gpu_as_far_as_memory_and_cores_go(
    monkeypatch, gpus, free_gb, cores, scales, jobs
):
    monkeypatch.setattr(workers, "cores", lambda: cores)
    monkeypatch.setattr(workers, "usable_gpus", lambda device: [f"cuda:{n}" for n in range(gpus)])
    monkeypatch.setattr(workers, "choose_device", lambda name: "cpu")
    monkeypatch.setattr(hardware, "choose_device", torch.device)
    monkeypatch.setattr(hardware, "_fastest", lambda device: "bf16")
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (free_gb << 30, 80 << 30))
    configs = {scale: recipe("gsmen", scale=scale) for scale in set(scales)}
    assert workers.sharing_jobs([SimpleNamespace(config=configs[x]) for x in scales], "auto") == jobs
