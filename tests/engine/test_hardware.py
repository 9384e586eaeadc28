import os
import subprocess
import sys


def test_a_cpu_held_to_avx2_runs_in_fp32_by_default():
    program = "from reid_bench.engine.hardware import Hardware; print(Hardware.choose('cpu').precision)"
    held = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    printed = subprocess.run(
        [sys.executable, "-c", program], env=held, capture_output=True, check=True
    ).stdout
    assert printed.strip() == b"fp32"
