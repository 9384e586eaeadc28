import platform
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the setting is glibc's")

PROGRAM = """
import mmap
from contextlib import suppress
from reid_bench.engine.allocator import keeping_memory

def resident():
    return int(open("/proc/self/statm").read().split()[1]) * mmap.PAGESIZE / 1e6

def after_freeing():
    block = b"x" * 200_000_000
    del block
    return resident() - start

start = resident()
with suppress(KeyError), keeping_memory():
    print(after_freeing())
    raise KeyError
print(resident() - start, after_freeing())
"""


def test_freed_memory_is_kept_inside_the_block_only_even_if_it_fails():
    printed = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, check=True).stdout
    assert list(map(float, printed.split())) == pytest.approx([200, 0, 0], abs=20)
