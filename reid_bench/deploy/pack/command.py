"""The command that repeats a packed run, typed in the pack's folder."""

import re
import shlex
from collections.abc import Sequence

from reid_bench.contracts import DataSpec
from reid_bench.results.index import override_text
from reid_bench.results.records import Record

SUITE, METHOD, SCALE = "suite.yaml", "method.yaml", "scale.yaml"
_VARIABLES = {"root": "DATA", "attributes": "ATTRIBUTES", "masks": "MASKS"}


def data_variables(data: DataSpec) -> dict[str, str]:
    """Returns the shell variable that stands for each of the data's paths, by option."""
    return {option: variable for option, variable in _VARIABLES.items() if getattr(data, option)}


def cpu_threads(record: Record) -> int | None:
    """None if the run was not trained on a CPU."""
    found = re.search(r", (\d+) threads$", record.provenance["hardware"])
    return int(found[1]) if found else None


def repeat_command(record: Record, variables: dict[str, str], scale: str, plugins: Sequence[str]) -> str:
    """`record` is the public one. Every word that a user chose is quoted."""
    data, made, threads = record.data or DataSpec(), record.provenance, cpu_threads(record)
    processes = int(made["processes"])
    program = [f"OMP_NUM_THREADS={threads}"] if threads else []
    if processes > 1:
        program.append(f"torchrun --no-python --nproc-per-node {processes}")
    flags = [
        ("--split", data.split if data.split != "test" else None),
        *(("--set", override_text(f"dataset.{key}", value)) for key, value in data.options.items()),
        ("--note", " ".join(data.note.split()) or None),
        ("--scale", scale),
        ("--seeds", record.seed),
        ("--trials", record.trial),
        ("--device", "cpu" if threads else "mps" if made["hardware"].endswith(", MPS") else "cuda"),
        ("--precision", made["precision"]),
        *(("--plugin", plugin) for plugin in plugins),
    ]
    words = [
        *program,
        shlex.join(["reid-bench", "run", "--suite", SUITE, "--dataset", data.name]),
        *(f'--{option} "${variable}"' for option, variable in variables.items()),
        *(shlex.join([flag, str(value)]) for flag, value in flags if value is not None),
    ]
    return " ".join(words)
