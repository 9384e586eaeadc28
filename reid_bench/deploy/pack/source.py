"""The run to be packed, with all that its folder says of how it was made."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from reid_bench.contracts import UserError
from reid_bench.data.fingerprint import file_digest
from reid_bench.deploy.pack.local_paths import LocalPaths
from reid_bench.results.code import read_code
from reid_bench.results.labels import read_label, read_table_copy, table_ids
from reid_bench.results.records import WEIGHTS, Record
from reid_bench.runner.finished import finished_record
from reid_bench.yamlfile import read_yaml

START = "start"  # in a pack: the run that this one was fine-tuned from


class SourceRun:
    """Refuses a run that nobody could repeat."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.record = folder, finished_record(folder)
        record, label, code = self.record, read_label(folder), read_code(folder)
        if "checkpoint" in record.provenance or record.data is None:
            raise UserError(
                f"{folder} was imported from a checkpoint, so no command repeats its training. Share that "
                "checkpoint with your `reid-bench import` command, or pack a run that was trained here."
            )
        if code is None:
            raise UserError(
                f"{folder} has no record of its code: it is in format 1, or its code.json is lost. Nobody "
                "could tell what to repeat. Train the row again with another --out, and pack that run."
            )
        if label is None:
            raise UserError(
                f"{folder} has lost its run.json. Repeat its command, which trains nothing again."
            )
        require_weights(folder)
        self.data, self.label, self.code = record.data, label, code
        tables = [table for name in table_ids(folder) if (table := read_table_copy(folder, name))]
        self.tables = sorted(tables, key=lambda x: (x.suite, x.name) != (label.suite, label.table))
        known: list[str | Path | None] = [Path.home(), self.data.root, self.data.attributes, self.data.masks]
        known += [x for table in tables for x in (table.out, table.suite_file, *table.other_files)]
        self.local = LocalPaths([*known, *(each.root for each in record.exposures)])

    @property
    def suite_file(self) -> Path | None:
        """None for a built-in or installed suite."""
        return Path(self.tables[0].suite_file) if self.tables and self.tables[0].suite_file else None

    @property
    def rerankers(self) -> dict[str, dict[str, Any]]:
        """The config of each of the row's re-rankers that has scored the run, by NAME@VERSION."""
        rows = [row for table in self.tables for row in table.rows if row.setup == self.label.setup]
        keys = {name: f"{name}@{spec.version}" for row in rows for name, spec in row.rerankers.items()}
        return {key: self.record.rerankers[key] for key in keys.values() if key in self.record.rerankers}

    def plugin_paths(self) -> list[Path]:
        """Where the plugins of its commands and suites lay."""
        paths: list[Path] = []
        for table in self.tables:
            paths += map(Path, (*table.other_files, *(key.partition(" ")[2] for key in table.code)))
            with suppress(UserError, AttributeError, TypeError):  # the suite has moved, or is being edited
                suite = Path(table.suite_file)
                paths += [suite.parent / Path(x).expanduser() for x in read_yaml(suite).get("plugins", ())]
        return [
            path.resolve() for path in dict.fromkeys(paths) if path.suffix == ".py" and path.is_absolute()
        ]

    def predates_its_end(self, file: Path) -> bool:
        """Whether the file was last written before the run finished."""
        finished = datetime.fromisoformat(self.record.provenance["finished"]).timestamp()
        return file.is_file() and file.stat().st_mtime < finished + 1  # which is in whole seconds

    def start(self) -> tuple[Path, Record] | None:
        """The run that this one was fine-tuned from."""
        if not (start := self.record.config["train"].get("start_from")):
            return None
        try:
            record = finished_record(folder := Path(start))
        except UserError as error:
            raise UserError(
                f"the run started from the weights in {start}, which are no longer there. Put that run back: "
                "the pack needs it."
            ) from error
        require_weights(folder)
        before, after = ([each.people for each in x.exposures] for x in (record, self.record))
        if record.format == 2 and before != after[: len(before)]:
            raise UserError(f"{start} is no longer the run that this one started from. Put that run back.")
        return folder, record


def require_weights(folder: Path) -> None:
    path, code = folder / WEIGHTS, read_code(folder)
    if not path.is_file() or (code and file_digest(path) != code.weights):
        raise UserError(f"{path} is missing or damaged. Copy the run's folder again, or repeat its command.")
