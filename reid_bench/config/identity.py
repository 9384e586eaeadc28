"""What makes two configs the same run: their values, their parts' source, and the files they name."""

from collections.abc import Mapping

from reid_bench.config.option_files import FileDigest, option_values
from reid_bench.config.sections import Config, PartConfig
from reid_bench.config.source import part_code, patches_code
from reid_bench.storage import digest


def part_digest(place: str, part: PartConfig, kind: type, file_digest: FileDigest) -> str:
    """A plugin that patches other code may change any part, so it counts in each."""
    own = [option_values(place, part, file_digest), part_code(kind, part.options.values()).digest]
    return digest([*own, patches.digest] if (patches := patches_code()) else own)


def config_digest(config: Config, file_digest: FileDigest) -> str:
    classes = config.classes()
    return with_settings(
        config,
        {place: part_digest(place, part, classes[place], file_digest) for place, part in config.parts()},
    )


def with_settings(config: Config, part_digests: Mapping[str, str]) -> str:
    """A digest of the parts' digests and of the rest of the config."""
    parts = list(part_digests.items())
    sections = {place.partition(".")[0] for place, _ in parts}
    rest = config.model_dump(mode="json", exclude=sections)
    del rest["train"]["start_from"], rest["train"]["compile"]
    if config.train.steps is not None:
        rest["train"].pop("epochs")
    # Augmentations and embedders act in their order; losses add up.
    losses = sorted(entry for entry in parts if entry[0].startswith("losses."))
    return digest([rest, [entry for entry in parts if entry not in losses], losses])
