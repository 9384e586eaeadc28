"""Builds a timm network and loads its weights, strictly: timm alone would let a wrong file pass."""

import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field
from torch import Tensor

from reid_bench import torch_files
from reid_bench.contracts import Context, UserError, suggestion

Weights = Annotated[Literal["pretrained", "random"] | Path, Field(union_mode="left_to_right")]
State = dict[str, Tensor]
NO_WEIGHTS = "backbone.model: timm has no pretrained weights for {}. Use --set backbone.weights=FILE."


def timm_network(
    context: Context,
    family: str,
    model: str,
    weights: Weights,
    adapt: Callable[[State, Any], State] = lambda state, network: state,
    **arguments: Any,
) -> Any:
    """`family` is the timm module that defines `model`; `adapt` fits a checkpoint to the network."""
    import timm

    known = timm.list_models(module=family) + timm.list_models(module=family, include_tags=True)
    if model not in known:
        raise UserError(f"backbone.model: timm has no {family} '{model}'. {suggestion(model, known[:400])}")
    network: Any = timm.create_model(model, num_classes=0, **arguments)
    if weights == "random" or not context.pretrained:
        return network
    file = weights if isinstance(weights, Path) else _download(model, network.pretrained_cfg)
    try:
        state = adapt(read_state(file), network)
        classifier = f"{network.pretrained_cfg['classifier']}."
        network.load_state_dict({key: x for key, x in state.items() if not key.startswith(classifier)})
    except Exception as error:
        raise file_error(file, model, error) from error
    return network


def read_state(file: Path) -> State:
    """Finds the weights where timm does. timm itself cannot read files from before torch 1.6 safely."""
    from safetensors.torch import load_file
    from timm.models import clean_state_dict

    saved: Any = load_file(file) if file.suffix == ".safetensors" else torch_files.load(file)
    places = ("state_dict_ema", "model_ema", "state_dict", "model")
    state: State = clean_state_dict(next((saved[x] for x in places if saved.get(x) is not None), saved))
    if not state:  # timm would download weights instead
        raise ValueError("it is empty")
    return state


def _download(model: str, settings: dict[str, Any]) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if not (repository := settings.get("hf_hub_id")):
        raise UserError(NO_WEIGHTS.format(model))
    cached = try_to_load_from_cache(repository, "model.safetensors")
    try:
        return Path(cached if isinstance(cached, str) else hf_hub_download(repository, "model.safetensors"))
    except Exception as error:
        raise download_error(model, f"model.safetensors from huggingface.co/{repository}", error) from error


def cause(error: Exception) -> str:
    return textwrap.shorten(str(error), 200) or type(error).__name__


def file_error(file: Path, model: str, error: Exception) -> UserError:
    return UserError(
        f"backbone.weights: {file} does not hold the weights of {model} ({cause(error)}). "
        "Give that model's .safetensors or .pth file from timm."
    )


def download_error(model: str, source: str, error: Exception) -> UserError:
    return UserError(
        f"backbone.weights: cannot download {model} ({type(error).__name__}). Check the connection, or "
        f"fetch {source} elsewhere and pass --set backbone.weights=FILE."
    )
