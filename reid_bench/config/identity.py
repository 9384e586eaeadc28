"""What makes two configs the same run: their values, their parts' source, and the files they name."""

from collections.abc import Callable
from pathlib import Path

from reid_bench.config.sections import Config, PartConfig
from reid_bench.config.source import source_digest
from reid_bench.contracts import UserError
from reid_bench.storage import digest


def part_digest(place: str, part: PartConfig, kind: type, file_digest: Callable[[Path], str]) -> str:
    """A file counts by its contents, so moving it reruns nothing."""
    values = part.model_dump(mode="json")
    for option, value in part.options.items():
        if isinstance(value, Path) and not value.is_dir():
            if not value.is_file():
                raise UserError(f"{place}.{option}: there is no file {value}.")
            values[option] = file_digest(value)
    return digest([values, source_digest(kind)])


def config_digest(config: Config, file_digest: Callable[[Path], str]) -> str:
    classes = config.classes()
    parts = [(place, part_digest(place, part, classes[place], file_digest)) for place, part in config.parts()]
    sections = {place.partition(".")[0] for place, _ in parts}
    rest = config.model_dump(mode="json", exclude=sections)
    del rest["train"]["start_from"], rest["train"]["compile"]
    if config.train.steps is not None:
        rest["train"].pop("epochs")
    # Augmentations and embedders act in their order; losses add up.
    losses = sorted(entry for entry in parts if entry[0].startswith("losses."))
    return digest([rest, [entry for entry in parts if entry not in losses], losses])
