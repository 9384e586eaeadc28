import time

import pytest

from reid_bench import threads
from reid_bench.threads import in_threads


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
