"""Where a model looks: element-wise Grad-CAM, which needs no classifier and suits any backbone."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from torch import Tensor, nn
from torch.nn.functional import interpolate, normalize

from reid_bench.contracts import Backbone, Inputs, Model, Pixels, UserError
from reid_bench.engine.outputs import descriptor
from reid_bench.report.comparison import Comparison
from reid_bench.report.image_grid import HEIGHT, STEP, TILE, ImageGrid, thumbnail
from reid_bench.report.models import trained_model
from reid_bench.report.run_data import choose_people, source_for
from reid_bench.report.style import Drawing, wrapped
from reid_bench.results.scored import FinishedRun

PEOPLE = 5
_COLOURS = "inferno"
_LEFT, _ROW, _PAIR = 2.6, HEIGHT + 0.1, 2 * STEP + 0.2


def activation_maps(model: Model, inputs: Inputs, targets: Tensor, rank_by: Mapping[Any, float]) -> Tensor:
    """Returns [B,h,w]: what each place adds to the product of a feature and its target, in one modality.

    The map is of the last stage whose grid matters, in the first view. With a class token, the last stage's
    does not. A model without a backbone has its convolutions for stages.
    """
    backbone = next((part for part in model.modules() if isinstance(part, Backbone)), None)
    convolutions = [layer for layer in model.modules() if isinstance(layer, nn.Conv2d)]
    grids: dict[tuple[nn.Module, str], Tensor] = {}

    def keep(stage: nn.Module, arguments: tuple[Any, ...], output: Any) -> None:
        grid = output if backbone is None else output.grid
        grids.setdefault((stage, repr(arguments[1:])), grid)  # a block inside a stage splits it into spans

    stages = convolutions if backbone is None else [*backbone.stages, *backbone.infrared]
    hooks = [stage.register_forward_hook(keep) for stage in stages]
    try:
        with torch.enable_grad():
            score = (descriptor(model(inputs), rank_by) * targets).sum()
    finally:
        for hook in hooks:
            hook.remove()
    for grid in (grid for grid in reversed(grids.values()) if grid.requires_grad and grid[0, 0].numel() > 1):
        [gradient] = torch.autograd.grad(score, grid, retain_graph=True, materialize_grads=True)
        if gradient.any():
            return (gradient * grid.detach()).relu().sum(dim=1)[: len(targets)]
    raise UserError("its features depend on no map of a backbone or a convolution.")


def draw(comparison: Comparison) -> Drawing:
    split, hardware = comparison.split, comparison.hardware
    samples = [split.test[side[0]] for sides in choose_people(split.test, PEOPLE, 1) for side in sides]
    photos = [thumbnail(split, sample) for sample in samples]

    def overlays(run: FinishedRun) -> list[Pixels]:
        model, config = trained_model(run, split, hardware)
        source, rank_by = source_for(config, split, samples, hardware), config.test.rank_by
        hardware.place(model)
        sides = [source.inputs(np.arange(side, len(samples), 2), hardware.device) for side in range(2)]
        with torch.no_grad():
            targets = [normalize(descriptor(model(inputs), rank_by)) for inputs in reversed(sides)]
        maps = [activation_maps(model, *pair, rank_by) for pair in zip(sides, targets, strict=True)]
        return list(map(_overlay, photos, torch.stack(maps, dim=1).flatten(0, 1).cpu(), strict=True))

    left_out: list[str] = []
    rows = [("Image", photos), *comparison.for_each_run(overlays, left_out).items()]
    right = _LEFT + len(samples) // 2 * _PAIR
    canvas = ImageGrid(right + 1.1, 0.4 + len(rows) * _ROW)
    for line, (label, pictures) in enumerate(rows):
        y = 0.4 + line * _ROW
        canvas.add_text(wrapped(label, 15, 4), _LEFT - 0.1, y + HEIGHT / 2, ha="right", size=7.5)
        for place, (sample, picture) in enumerate(zip(samples, pictures, strict=True)):
            x = _LEFT + place // 2 * _PAIR + place % 2 * STEP
            canvas.add_image(picture, x, y)
            if not line:
                canvas.add_text(sample.modality.name.lower(), x + 0.5, 0.2, size=7)
    key = canvas.axes.inset_axes((right, 0.6 + _ROW, 0.15, HEIGHT - 0.4), transform=canvas.axes.transData)
    canvas.figure.colorbar(ScalarMappable(cmap=_COLOURS), key).set_ticks(
        [0, 1], labels=["low", "high"], size=7
    )
    caption = (
        "What each place adds to an image's likeness to the same person's image in the other modality "
        "(element-wise Grad-CAM, in the main backbone). Each map is scaled to its own range."
    )
    return Drawing(canvas.figure, f"{caption} {comparison.runs_caption}", left_out)


def _overlay(picture: Pixels, heat: Tensor) -> Pixels:
    heat = interpolate(heat[None, None], TILE, mode="bilinear")[0, 0]
    heat = (heat - heat.min()) / (heat.max() - heat.min()).clamp_min(1e-30)
    colours = 255 * colormaps[_COLOURS](heat.numpy())[..., :3]
    blend: Pixels = (0.6 * colours + 0.4 * picture.mean(axis=2, keepdims=True)).astype(np.uint8)
    return blend
