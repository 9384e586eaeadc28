"""Many files are decoded in processes, which give the pixels that threads give."""

import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import tiny

from reid_bench import api
from reid_bench.contracts import DataSpec
from reid_bench.data import decoding
from reid_bench.deploy import stored


@pytest.fixture
def use_processes(monkeypatch):
    """Returns a function that lowers the thresholds, and that gives the list of the pools' sizes of work."""
    pools, real = [], decoding.in_processes

    def start():
        monkeypatch.setattr(decoding, "MANY", 1)
        monkeypatch.setattr(decoding, "cores", lambda: 2)
        monkeypatch.setattr(stored, "_MANY_CORES", 1)
        monkeypatch.setattr(
            decoding, "in_processes", lambda work, x, chunk: pools.append(len(x)) or real(work, x, 8, most=1)
        )
        return pools

    return start


def test_a_run_and_its_features_are_the_same_from_processes(people, tmp_path, monkeypatch, use_processes):
    data = DataSpec("manifest", people)
    first = tiny.run_row("B+CGS+CEM", people, tmp_path / "threads")
    expected = api.embed(first, data).features
    monkeypatch.setenv("REID_BENCH_CACHE", str(tmp_path / "cache"))
    pools = use_processes()
    second = tiny.run_row("B+CGS+CEM", people, tmp_path / "processes")
    assert tiny.same_weights(first, second)
    assert np.array_equal(api.embed(second, data).features, expected)
    assert len(pools) == 3  # images, contours, and the test images with their contours


def test_a_daemon_which_may_start_no_process_decodes_in_threads(monkeypatch, use_processes):
    use_processes()
    monkeypatch.setattr(decoding, "current_process", lambda: SimpleNamespace(daemon=True))
    assert set(decoding.decoded(lambda _: os.getpid(), range(40))) == {os.getpid()}


def test_a_worker_that_reads_images_loads_neither_torch_nor_the_registry():
    code = "import sys, reid_bench.deploy.reading; print({'torch', 'mmengine'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
