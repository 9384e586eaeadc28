"""Sends each row of a batch through its modality's layer."""

import torch
from torch import Tensor, nn

from reid_bench.contracts import Inputs, Modality


def by_modality(layers: nn.ModuleList, x: Tensor, inputs: Inputs) -> Tensor:
    """`layers` holds the visible one and the infrared one. In training, each sees only its own rows."""
    infrared = inputs.modality == int(Modality.INFRARED)  # torch.compile finds no tensor equal to an enum
    if not layers.training:  # no shape depends on the data, so this exports
        return torch.where(infrared.view(-1, *[1] * (x.ndim - 1)), layers[1](x), layers[0](x))
    order = infrared.argsort(stable=True)
    visible = int((~infrared).sum()) if inputs.visible_first is None else inputs.visible_first * inputs.views
    sides = x[order].split([visible, len(x) - visible])
    outputs = [layer(rows) for layer, rows in zip(layers, sides, strict=True) if len(rows)]
    return torch.cat(outputs)[order.argsort()]
