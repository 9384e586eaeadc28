"""The digests that format 1 gave to configs. It hashed the text of a plugin and of the files beside it."""

import hashlib
import sys
from pathlib import Path

from reid_bench.config.identity import files_named_by_text, with_settings
from reid_bench.config.notebook import Description
from reid_bench.config.option_files import FileDigest, by_contents, holds
from reid_bench.config.pins import FORMAT1_ENGINE, OWN, engine_identity, pinned
from reid_bench.config.sections import Config
from reid_bench.config.source import has_file, part_code, patches_code
from reid_bench.registry.imports import imported_files
from reid_bench.storage import digest


def format1_config_digest(config: Config, file_digest: FileDigest) -> str:
    classes, digests = config.classes(), {}
    for place, part in config.parts():
        values = part.model_dump(mode="json")
        for option, value in part.options.items():
            if isinstance(value, Path) and not value.is_dir():
                values[option] = by_contents(value, f"{place}.{option}", file_digest)
        digests[place] = digest([values, _source_digest(classes[place])])
    return with_settings(config, digests)


def format1_saw_everything(config: Config) -> bool:
    """Whether that digest covers all that counts now, so that an equal one means an equal run."""
    if patches_code() or engine_identity() != FORMAT1_ENGINE:
        return False
    classes = config.classes()
    for place, part in config.parts():
        for value in (part.model_dump()[option] for option in part.options):
            if value.is_dir() if isinstance(value, Path) else holds(value, Path):
                return False
        kind = classes[place]
        code = part_code(kind, part.options.values())
        if files_named_by_text(part, code) or any(identity.startswith(OWN) for identity in code.pins):
            return False
        seen = {file.resolve(): text for file, text in _texts(kind).items()} if code.sources else {}
        if any(source.built_in or seen.get(source.file) != source.text for source in code.sources):
            return False
    return True


def _source_digest(kind: type) -> str:
    if identity := pinned(kind.__module__):
        return identity
    if not has_file(kind):
        return digest(Description(kind, _source_digest, format1=True).value)
    texts = _texts(kind).values()
    return digest(sorted(hashlib.sha256(text.replace(b"\r\n", b"\n")).hexdigest() for text in texts))


def _texts(kind: type) -> dict[Path, bytes]:
    """The part's file and all that it imports from its own package or from beside it."""
    if not has_file(kind):
        return {}
    home = sys.modules[kind.__module__]
    start = Path(str(home.__file__))
    root = start.parents[home.__name__.count(".") + (start.stem == "__init__" and hasattr(home, "__path__"))]
    # Among installed libraries, only the part's own package is the user's.
    package = home.__name__.partition(".")[0] if root.name.endswith("-packages") else None
    return imported_files(start, root, package)
