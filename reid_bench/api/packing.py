"""Packing a run for release."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from reid_bench.api.showing import show
from reid_bench.contracts import UserError
from reid_bench.deploy.pack.card import CARD, Card
from reid_bench.deploy.pack.command import METHOD, SCALE, SUITE, data_variables, repeat_command
from reid_bench.deploy.pack.folder import is_pack, new_pack
from reid_bench.deploy.pack.outside_files import FILES, OutsideFiles
from reid_bench.deploy.pack.plugin_files import plugin_files
from reid_bench.deploy.pack.remarks import remarks
from reid_bench.deploy.pack.requirements import REQUIREMENTS, requirements
from reid_bench.deploy.pack.run_copy import copy_run, copy_start, public_record
from reid_bench.deploy.pack.source import START, SourceRun
from reid_bench.deploy.pack.suite_files import EMPTY_SCALE, WHOLE_SUITE, row_suite, whole_suite
from reid_bench.progress import log
from reid_bench.registry import DATASETS
from reid_bench.results.code import COPIES, write_code
from reid_bench.results.labels import RunLabel, write_label
from reid_bench.results.records import Record
from reid_bench.suites.files import built_in


@dataclass(frozen=True)
class Pack:
    folder: Path
    command: str  # repeats the run, when typed in that folder
    left_out: list[str]  # the paths in it of the files that whoever repeats the run must supply


def pack(run: str | Path, out: str | Path, *, plugins: Sequence[str | Path] = ()) -> Pack:
    """Writes a folder from which others can use and repeat a run. Runs none of the run's code.

    `plugins` says where plugin files are now, if they have moved.
    """
    folder, target = Path(run).expanduser(), Path(out).expanduser()
    if is_pack(folder):
        raise UserError(f"{run} is a pack already. Copy the folder as it is.")
    source = SourceRun(folder)
    files = OutsideFiles(source.local)
    code = plugin_files(source, [_plugin(path) for path in plugins], files)
    to_load = [f"{COPIES}/{name}" for name in code.plugins]
    scale = source.label.scale if source.label.scale in built_in("scales") else SCALE
    variables = data_variables(source.data)
    record = _packed_record(source, files)
    command = record.provenance["command"] = repeat_command(record, variables, scale, to_load)
    named = source.local.hidden(files.renamed(source.label.model_dump(mode="json")))
    label = RunLabel.model_validate(named | {"command": command, "config": record.config, "scale": scale})
    suite, dataset = whole_suite(source), DATASETS.parts().get(source.data.name)
    card = Card(
        record,
        label,
        data_note=source.local.hidden(source.tables[0].data.note if source.tables else source.data.note),
        variables=list(variables.values()),
        has_downloads=bool(dataset and dataset.downloads),
        plugins=to_load,
        unrecorded=code.unrecorded,
        left_out=files.left_out,
        has_files=any(name.startswith(f"{FILES}/") for name in files.held),
        has_whole_suite=suite is not None,
    )
    rerankers = {key.partition("@")[0]: config for key, config in record.rerankers.items()}
    with new_pack(target, folder) as staging:
        copy_run(folder, record, staging)
        copy_start(source, files, staging / START)
        write_label(staging, label)
        write_code(staging, source.code, code.texts)
        texts = {
            CARD: card.text(),
            SUITE: row_suite(record, label, rerankers),
            METHOD: show(staging),
            SCALE: EMPTY_SCALE if scale == SCALE else None,
            WHOLE_SUITE: suite,
            REQUIREMENTS: requirements(record, code.texts),
        }
        _write(staging, {name: text.encode() for name, text in texts.items() if text})
        _write(staging, files.held)
    written = [*code.texts.values(), *files.held.values(), *(x.encode() for x in texts.values() if x)]
    for remark in remarks(record, files.left_out, written):
        log.warning(remark)
    return Pack(target, command, [each.name for each in files.left_out])


def _plugin(path: str | Path) -> Path:
    file = Path(path).expanduser().resolve()
    if not (file.is_file() and file.suffix == ".py"):
        raise UserError(f"plugin {path}: no such Python file. Give the path of a .py file.")
    return file


def _packed_record(source: SourceRun, files: OutsideFiles) -> Record:
    """Returns the public record, which names files by their paths in the pack."""
    record = source.record
    config = files.in_config(record.config, source.code)
    if config["train"].get("start_from"):
        config["train"]["start_from"] = START
    data = record.model_dump(mode="json")["data"]
    data["options"] = files.in_options(data["options"], "dataset", "it belongs to the dataset")
    rerankers = {
        key: files.in_options(options, f"rerankers.{key.partition('@')[0]}")
        for key, options in source.rerankers.items()
    }
    stale = record.rerankers.keys() - rerankers.keys()  # earlier versions of them
    scores = {name: x for name, x in record.scores.items() if not name.endswith(tuple(stale))}
    return public_record(record, source.local, config=config, data=data, rerankers=rerankers, scores=scores)


def _write(folder: Path, contents: Mapping[str, bytes]) -> None:
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if (folder / name).exists():
            raise UserError(
                f"a plugin reads ../{name}, a name that a pack needs. Rename it, and train again."
            )
        (folder / name).write_bytes(content)
