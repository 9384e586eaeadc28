"""Turning someone else's checkpoint into a run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from reid_bench.config.changes import changed, parse_change
from reid_bench.config.identity import config_digest
from reid_bench.config.resolve import resolve
from reid_bench.config.sections import Config
from reid_bench.contracts import DataSpec, Importer, UserError
from reid_bench.data.fingerprint import file_digest, fingerprint
from reid_bench.data.splits import anchored, load_split, one_trial, open_dataset
from reid_bench.deploy import imported
from reid_bench.deploy.staging import new_run
from reid_bench.engine.hardware import Hardware
from reid_bench.engine.supply import conditions
from reid_bench.registry import IMPORTERS, load_plugin
from reid_bench.results.index import Entry, RunRef, read_index, update_index
from reid_bench.results.records import Record, write_record
from reid_bench.storage import digest
from reid_bench.suites.files import locate, read_method, read_scale

TABLE = "Imported checkpoints"
_SCALE = "paper"


def import_checkpoint(
    checkpoint: str | Path,
    method: str,
    out: str | Path,
    data: DataSpec | None = None,
    *,
    trial: int | None = None,
    trained_on_dataset: bool = False,
    label: str | None = None,
    changes: Mapping[str, Any] | Sequence[str] = (),
    plugins: Sequence[str | Path] = (),
    device: str = "auto",
    precision: str = "auto",
) -> Record:
    """Makes the run `out`. With `data`, also scores it and lists it in the folder above, as `label`."""
    for plugin in plugins:
        load_plugin(plugin)
    if data is None and (trial is not None or trained_on_dataset or label):
        raise UserError("--trial, --trained-on-dataset and --label go with a dataset. Give --dataset too.")
    name = next((known for known in IMPORTERS.parts() if known.lower() == method.lower()), method)
    importer = IMPORTERS.create(name, None, {}, "--method")
    config, hardware = _config(importer, changes), Hardware.choose(device, precision)
    folder, chosen = Path(out).expanduser().resolve(), None
    if data:
        data, trial = anchored(data), one_trial(data, trial)
        chosen = imported.Trial(data, trial, load_split(data, trial), len(open_dataset(data).trials))
        read_index(folder.parent)  # refuses a file that is not ours, before any work
    with new_run(folder) as staging:
        record = imported.convert(Path(checkpoint).expanduser(), importer, config, staging)
        if chosen:
            record = imported.trained_on(record, chosen) if trained_on_dataset else record
            record = imported.scored(record, config, chosen, hardware, staging)
        write_record(staging, record)
    if chosen:
        update_index(folder.parent, [_entry(label or folder.name, folder, config, chosen)])
    return record


def _config(importer: Importer, changes: Mapping[str, Any] | Sequence[str]) -> Config:
    scale = read_scale(locate(_SCALE, "scale"))
    raw = changed(read_method(locate(importer.method, "method")).at(_SCALE, scale, ""), importer.changes)
    own = changes if isinstance(changes, Mapping) else dict(map(parse_change, changes))
    return resolve(changed(raw, own), scale.parts)


def _entry(label: str, folder: Path, config: Config, trial: imported.Trial) -> Entry:
    """Checkpoints of several trials under one label make one row."""
    data, split = trial.data, trial.split
    first = fingerprint(split if trial.of == 1 else load_split(data))
    return Entry.on(
        data,
        split,
        suite=TABLE,
        table=TABLE,
        row=label,
        fingerprint=first,
        trials=trial.of,
        scale=_SCALE,
        conditions=conditions(config),
        setup=digest([config_digest(config, file_digest), first]),
        runs=[RunRef(seed=0, trial=trial.number, folder=folder.name)],
    )
