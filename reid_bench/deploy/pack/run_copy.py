"""Copies the files that make a folder a run, without features, logs or local paths."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from reid_bench.deploy.pack.local_paths import LocalPaths
from reid_bench.deploy.pack.outside_files import OutsideFiles
from reid_bench.deploy.pack.source import SourceRun
from reid_bench.results.code import read_code, write_code
from reid_bench.results.records import CURVES, WEIGHTS, Record, write_record
from reid_bench.runner.lineage import stored_history, write_history


def public_record(record: Record, local: LocalPaths, **changes: Any) -> Record:
    """Returns the record with `changes`, and without the places of its data."""
    values = record.model_dump(mode="json") | changes
    if values["data"]:
        values["data"] |= dict.fromkeys(("root", "attributes", "masks"))
    # People's names are kept as they are, since the leak check compares them.
    kept = {"trained_on": record.trained_on, "exposures": [x | {"root": ""} for x in values["exposures"]]}
    return Record.model_validate(local.hidden(values) | kept)


def copy_run(source: Path, record: Record, target: Path) -> None:
    """`record` is the public one. The digests of the training pictures go too, for the leak check."""
    write_record(target, record)
    write_history(target, [replace(each, root="") for each in stored_history(source, record)])
    shutil.copyfile(source / WEIGHTS, target / WEIGHTS)
    if (source / CURVES).is_file():
        shutil.copyfile(source / CURVES, target / CURVES)


def copy_start(run: SourceRun, files: OutsideFiles, target: Path) -> None:
    """Copies the run that `run` was fine-tuned from, if there is one."""
    if start := run.start():
        folder, record = start
        config, made = files.renamed(record.config), record.provenance | {"command": ""}
        copy_run(folder, public_record(record, run.local, config=config, provenance=made), target)
        if code := read_code(folder):
            write_code(target, code, {})
