"""A run's final weights, and the model that they belong to."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from reid_bench.config.resolve import resolve
from reid_bench.config.sections import Config
from reid_bench.contracts import Context, UserError
from reid_bench.engine.assemble import assemble
from reid_bench.engine.model import Model
from reid_bench.results.records import WEIGHTS, Record, read_record
from reid_bench.storage import atomic

_TRAINING_ONLY = ("losses", "augmentations", "sampler")


def save_weights(model: nn.Module, config: Config, folder: Path) -> None:
    state = {name: x.detach().cpu().contiguous().clone() for name, x in model.state_dict().items()}
    with atomic(folder / WEIGHTS) as partial:
        partial.write_bytes(save(state))


def weights_fault(folder: Path) -> str:
    """Why a finished run's weights cannot be used; empty if they can."""
    return "" if (folder / WEIGHTS).is_file() else f"{folder / WEIGHTS} is missing"


def load_weights(model: nn.Module, folder: Path) -> None:
    """Every weight of the model must be there, and no other."""
    path = folder / WEIGHTS
    try:
        state = load_file(path)
    except (OSError, SafetensorError) as error:
        raise UserError(
            f"{path} is missing or damaged. Copy the run's folder again, or train again."
        ) from error
    try:
        model.load_state_dict(state)
    except RuntimeError as error:
        cause = " ".join(str(error).splitlines()[1].split())[:200]
        raise UserError(
            f"{path} does not fit this model ({cause}). Use the method and scale that made it."
        ) from error


def finished_record(folder: Path) -> Record:
    record = read_record(folder)
    if record is None or record.status != "done":
        raise UserError(
            f"{folder} is not a finished run. `leaderboard DIR --format json` gives each row's folders."
        )
    return record


def stored_config(record: Record) -> Config:
    """The model's side of a record's config, so that a plugin that served only in training is not needed."""
    kept = {section: value for section, value in record.config.items() if section not in _TRAINING_ONLY}
    try:
        return resolve(kept, check_needs=False)
    except UserError as error:
        raise UserError(f"{error} If this run used a plugin, pass it with --plugin.") from error


def stored_model(folder: Path) -> tuple[Model, Config, Record]:
    """On the CPU, in eval mode. Downloads nothing."""
    record = finished_record(folder)
    config = stored_config(record)
    context = Context(config.image_size, record.identities, len(record.attribute_names), pretrained=False)
    model, _ = assemble(config, context)
    load_weights(model, folder)
    return model, config, record
