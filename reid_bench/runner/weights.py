"""A run's final weights, and the model that they belong to."""

import os
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load, save

from reid_bench.config.sections import Config, PartConfig
from reid_bench.contracts import Context, Model, UserError
from reid_bench.contracts.arrays import open_npz
from reid_bench.data.fingerprint import file_digest
from reid_bench.engine.build import build_model
from reid_bench.progress import log
from reid_bench.results.code import read_code
from reid_bench.results.records import FEATURES, WEIGHTS, Record
from reid_bench.runner.finished import finished_record, stored_config
from reid_bench.runner.made_by import record_code
from reid_bench.runner.unchanged import changed_code, check_unchanged
from reid_bench.runner.unrecorded import check_unrecorded, is_damaged_import
from reid_bench.storage import atomic, bytes_digest

_REMEDY = "Copy the run's folder again, or repeat the command that made it."


def save_weights(model: Model, config: Config, folder: Path) -> None:
    """Also records their checksum and the code that made them."""
    content = save({name: x.detach().cpu().contiguous().clone() for name, x in model.state_dict().items()})
    with atomic(folder / WEIGHTS) as partial:
        partial.write_bytes(content)
    record_code(model, config, bytes_digest(content), folder)


def weights_fault(folder: Path) -> str:
    """Why a finished run's weights cannot be used; empty if they can. Reads them only if the file changed."""
    path = folder / WEIGHTS
    if not path.is_file():
        return f"{path} is missing"
    return "" if _is_recorded(file_digest(path), folder) else f"{path} is damaged"


def load_start(model: Model, config: Config) -> None:
    """Fills in the weights of the run in `train.start_from`, if there is one.

    Scoring them as they are needs the code that they were made in. Fine-tuning does not, as it is a new run.
    """
    if not (folder := config.train.start_from):
        return
    fill_weights(model, folder)
    recorded = read_code(folder)
    if config.train.steps == 0 or not config.losses:
        stored_model(folder, {name: x for name, x in config.contour.options.items() if isinstance(x, Path)})
    elif recorded:
        kept = {
            p for p, part in config.parts() if p in recorded.parts and recorded.parts[p].type == part.type
        }
        if changed := [name for place, name in changed_code(config, recorded).items() if place in kept]:
            log.warning(
                "train.start_from: the code of %s has changed since %s. Training starts from its weights in "
                "the new code.",
                " and ".join(changed),
                folder,
            )


def stored_model(
    folder: Path, contour_files: Mapping[str, Path] | None = None
) -> tuple[Model, Config, Record]:
    """On the CPU, in eval mode. Downloads nothing. `contour_files` are options' files that have moved."""
    record = finished_record(folder)
    config = stored_config(record)
    context = Context(config.image_size, record.identities, len(record.attribute_names), pretrained=False)
    model = build_model(config, context)
    fill_weights(model, folder)
    here = with_contour_files(config, contour_files or {})
    if recorded := read_code(folder):
        check_unchanged(model, here, recorded, folder)
    else:
        check_unrecorded(model, here, record, folder)
    return model, config, record


def with_contour_files(config: Config, files: Mapping[str, Path]) -> Config:
    options = {name: files.get(name, value) for name, value in config.contour.options.items()}
    return config.with_parts({"contour": PartConfig(type=config.contour.type, **options)})


def fill_weights(model: Model, folder: Path) -> None:
    """Checks the file and not the code. Every weight of the model must be there, and no other."""
    path = folder / WEIGHTS
    try:
        content = path.read_bytes()
        state = load(content)
    except (OSError, SafetensorError) as error:
        raise UserError(f"{path} is missing or damaged. {_REMEDY}") from error
    if not _is_recorded(checksum := bytes_digest(content), folder):
        if file_digest(path) != checksum:  # a failing disk left the time stamps, so `run` would not look
            with suppress(OSError):
                os.utime(path)
        raise UserError(f"{path} is missing or damaged: it is not the file that the run wrote. {_REMEDY}")
    try:
        model.load_state_dict(state)
    except RuntimeError as error:
        cause = " ".join(str(error).splitlines()[1].split())[:200]
        raise UserError(
            f"{path} does not fit this model ({cause}). Use the method, scale and code that made it."
        ) from error


def _is_recorded(checksum: str, folder: Path) -> bool:
    """Either record of it will do, since the other may be the damaged file."""
    recorded = read_code(folder)
    if recorded and recorded.weights == checksum:
        return True
    if in_features := _checksum_in_features(folder):
        return in_features == checksum
    if recorded:
        return False
    return not is_damaged_import(folder)


def _checksum_in_features(folder: Path) -> str:
    try:
        with open_npz(folder / FEATURES) as archive:
            return str(archive["model"])
    except OSError, KeyError, ValueError, EOFError, zipfile.BadZipFile, zlib.error:
        return ""
