import os
import subprocess
import sys
import time
from itertools import islice

import pytest

from reid_bench import threads
from reid_bench.contracts import UserError
from reid_bench.threads import in_processes, in_threads


@pytest.fixture(autouse=True)
def _four_cores(monkeypatch):
    monkeypatch.setattr(threads, "cores", lambda: 4)


@pytest.mark.parametrize("chunk", [1, 3, 100])
def test_results_keep_their_order_when_later_items_finish_first(chunk):
    def slowly(number):
        time.sleep(0.002 * (number % 3 == 0))
        return -number

    assert list(in_threads(slowly, range(40), chunk)) == [-number for number in range(40)]


def test_work_stays_only_a_little_ahead_of_its_reader():
    begun = []
    results = in_threads(begun.append, range(1000))
    next(results)
    results.close()
    assert len(begun) <= 9


def test_the_first_item_that_fails_is_the_one_reported():
    def fail(number):
        time.sleep(0.02 * (number == 0))
        raise KeyError(number)

    with pytest.raises(KeyError, match="0"):
        list(in_threads(fail, range(9)))


def test_processes_keep_the_order_and_pass_on_a_users_error(monkeypatch):
    monkeypatch.setattr(threads, "cores", lambda: 2)

    def work(number):
        if number == 9:
            raise UserError("nine is damaged")
        return number, os.getpid()

    results = in_processes(work, range(20), chunk=3)
    numbers, processes = zip(*islice(results, 9), strict=True)
    assert numbers == tuple(range(9)) and os.getpid() not in processes
    with pytest.raises(UserError, match="nine is damaged"):
        next(results)


def test_a_script_without_a_guard_runs_once_and_leaves_no_process_or_file_when_it_is_killed(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    (tmp_path / "script.py").write_text(
        "import os\nfrom reid_bench.threads import in_processes\nprint('started', flush=True)\n"
        "results = in_processes(abs, range(100), 1, most=1)\nnext(results)\nos.kill(os.getpid(), 9)\n"
    )
    # The pipe stays open for as long as any process that has inherited it lives.
    ended = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, timeout=60)
    assert (ended.stdout, ended.returncode) == (b"started\n", -9)
    assert list(tmp_path.iterdir()) == [tmp_path / "script.py"]
