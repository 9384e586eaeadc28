"""How many runs `--jobs auto` trains at once."""

import subprocess
from types import SimpleNamespace

import pytest
import torch
from training import recipe

from reid_bench.engine import hardware
from reid_bench.launch import sharing

ROOMY, SMALL = "Default, 80000\n", ["small"] * 24


@pytest.mark.parametrize(
    ("device", "answer", "cores", "scales", "jobs"),
    [
        ("cuda:0", ROOMY, 16, SMALL, 4),
        ("cuda:0", "Default, 15000\n", 16, SMALL, 2),
        ("cuda:0", "Default, 4000\n", 16, SMALL, 1),
        ("cuda:0", "Exclusive_Process, 80000\n", 16, SMALL, 1),
        ("cuda:0", "Default, [N/A]\n", 16, SMALL, 1),
        ("cuda:0", "No devices were found\n", 16, SMALL, 1),
        ("cuda:0", ROOMY, 4, SMALL, 2),
        ("cuda:0", ROOMY, 16, ["small"] * 3, 3),
        ("cuda:0", ROOMY, 16, ["small", "small", "paper"], 1),
        ("cpu", ROOMY, 16, SMALL, 1),
    ],
)
def test_small_runs_share_a_gpu_as_far_as_its_mode_its_memory_and_the_cores_go(
    monkeypatch, device, answer, cores, scales, jobs
):
    configs = {scale: recipe("gsmen", scale=scale) for scale in set(scales)}
    monkeypatch.setattr(sharing, "cores", lambda: cores)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda device: SimpleNamespace(uuid="1"))
    monkeypatch.setattr(subprocess, "run", lambda command, **options: SimpleNamespace(stdout=answer))
    assert sharing.sharing_jobs([SimpleNamespace(config=configs[x]) for x in scales], device) == jobs


@pytest.mark.gpu
def test_the_driver_reports_the_memory_that_torch_finds():
    assert 0 < sharing._shared_mib("cuda:0") <= torch.cuda.mem_get_info(0)[1] >> 20


@pytest.mark.parametrize(
    ("device", "hip", "asked", "fast"),
    [
        ("cuda", None, None, True),
        ("cuda", None, False, False),
        ("cuda", "6.4", None, False),
        ("cuda", "6.4", True, True),
        ("cpu", None, None, False),
    ],
)
def test_only_an_nvidia_gpu_takes_the_fast_paths_unasked(monkeypatch, device, hip, asked, fast):
    monkeypatch.setattr(hardware, "choose_device", torch.device)
    monkeypatch.setattr(torch.version, "hip", hip)
    assert hardware.Hardware.choose(device, "fp32", fast=asked).fast is fast
