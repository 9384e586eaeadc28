"""Builds any timm model for an image size. timm fits the weights to it, and a misfit is refused here."""

import difflib
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from torch import nn
from torch.nn.modules.module import register_module_module_registration_hook

from reid_bench.contracts import Context, UserError, suggestion
from reid_bench_plugins.backbones.timm_weights import (
    NO_WEIGHTS,
    State,
    Weights,
    cause,
    download_error,
    file_error,
    read_state,
)

_VITS = ("vision_transformer", "vision_transformer_hybrid", "deit", "eva")


def sized_network(context: Context, model: str, weights: Weights, **arguments: Any) -> Any:
    """The model, for its `forward_features` only: its head gets no weights."""
    import timm

    known = timm.list_models() + timm.list_models(include_tags=True)
    if model not in known:
        close = difflib.get_close_matches(model, known, n=1)
        remedy = suggestion(model, close) if close else "`timm.list_models()` has the names."
        raise UserError(f"backbone.model: timm has no model '{model}'. {remedy}")
    settings = timm.models.get_pretrained_cfg(model) or timm.models.PretrainedCfg()
    arguments["num_classes"] = 0
    if timm.models.is_model_in_modules(model, _VITS):  # positions are resampled once, not in every pass
        arguments |= {"img_size": context.image_size, "dynamic_img_size": False}
    elif settings.fixed_input_size:
        arguments["img_size"] = context.image_size

    def untrained() -> Any:
        try:
            return timm.create_model(model, **arguments)
        except Exception as error:
            if "drop_path_rate" in str(error):
                raise UserError(f"backbone.drop_path: {model} has no such rate. Leave it out.") from error
            raise size_error(model, context.image_size, settings.input_size, error) from error

    def loaded(**source: Any) -> Any:
        with _loading_strictly(settings.classifier), warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="timm.layers.interpolate")  # about timm's own code
            return timm.create_model(model, pretrained=True, pretrained_cfg_overlay=source, **arguments)

    if weights == "random" or not context.pretrained:
        return untrained()
    if weights == "pretrained" and not settings.has_weights:
        raise UserError(NO_WEIGHTS.format(model))
    try:
        if isinstance(weights, Path):
            return loaded(state_dict=read_state(weights))
        try:
            return loaded()
        except OSError:  # timm asks for a CLIP as a .bin file, which a mirror of the hub may lack
            if "clip" not in model:
                raise
            return loaded(hf_hub_filename="open_clip_model.safetensors")
    except Exception as error:
        untrained()  # raises if the weights are not to blame
        if isinstance(weights, Path):
            raise file_error(weights, model, error) from error
        if isinstance(error, OSError) or type(error).__module__.startswith(("http", "huggingface_hub")):
            place = f"huggingface.co/{settings.hf_hub_id}" if settings.hf_hub_id else settings.url
            raise download_error(model, f"its weights from {place}", error) from error
        raise size_error(model, context.image_size, settings.input_size, error) from error


def size_error(model: str, size: tuple[int, int], own: tuple[int, ...], error: Exception) -> UserError:
    return UserError(
        f"image_size: timm's {model} does not work at {list(size)} ({cause(error)}). It was made for "
        f"{list(own[1:])}. Try that size, sides that are multiples of 32, or another model."
    )


@contextmanager
def _loading_strictly(classifier: str | tuple[str, ...] | None) -> Iterator[None]:
    """A model built inside skips its head's weights, and refuses a missing or unknown key elsewhere.

    timm builds and loads in one call, and only logs such keys, so the hooks are added as modules appear.
    """
    names = (classifier,) if isinstance(classifier, str) else classifier or ()
    heads = ("head", *(f"{name.partition('.')[0]}." for name in names))

    def skip_head(module: nn.Module, state: State, prefix: str, *_: Any) -> None:
        for key in [key for key in state if not prefix and key.startswith(heads)]:
            del state[key]

    def require_fit(module: nn.Module, result: Any) -> None:
        if hasattr(module, "pretrained_cfg"):  # the whole model
            for fault, keys in (("missing", result.missing_keys), ("unknown", result.unexpected_keys)):
                if wrong := [key for key in keys if not key.startswith(heads)]:
                    raise ValueError(f"{fault}: {', '.join(wrong)}")
                keys.clear()

    def watch(module: nn.Module, name: str, child: nn.Module) -> None:
        hooks.enter_context(module.register_load_state_dict_pre_hook(skip_head))
        hooks.enter_context(module.register_load_state_dict_post_hook(require_fit))

    with ExitStack() as hooks, register_module_module_registration_hook(watch):
        yield
