"""The optimiser and its schedule."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from reid_bench.config.sections import OptimizerConfig, ScheduleConfig
from reid_bench.contracts import Backbone


def build_optimizer(config: OptimizerConfig, objective: nn.Module, device: torch.device) -> Optimizer:
    """Every copy of the backbone, in a fusion or an attribute source too, takes the backbone's rate."""
    backbones = {
        id(x) for part in objective.modules() if isinstance(part, Backbone) for x in part.parameters()
    }
    trained = [x for x in objective.parameters() if x.requires_grad]
    groups = [
        {"params": [x for x in trained if id(x) not in backbones], "peak": config.lr},
        {"params": [x for x in trained if id(x) in backbones], "peak": config.lr * config.backbone_lr_scale},
    ]
    # A fused kernel walks through a weight and its state as plain memory, so all must lie alike.
    fused = device.type != "mps" and all(x.is_floating_point() and _dense(x) for x in trained)
    shared: dict[str, Any] = {"lr": config.lr, "weight_decay": config.weight_decay, "fused": fused}
    optimizer: Optimizer
    if config.type == "SGD":
        optimizer = torch.optim.SGD(groups, momentum=config.momentum, nesterov=config.momentum > 0, **shared)
        # Fused SGD cannot start the momentum of a weight whose loss sets in late. From zero it is the same.
        for weight in trained if config.momentum else ():
            optimizer.state[weight]["momentum_buffer"] = torch.zeros_like(weight)
    else:
        kind = torch.optim.Adam if config.type == "Adam" else torch.optim.AdamW
        optimizer = kind(groups, betas=(config.momentum, 0.999), **shared)
    optimizer.register_load_state_dict_pre_hook(_for_this_device)
    return optimizer


def _dense(weight: Tensor) -> bool:
    return torch.empty_like(weight, device="meta").stride() == weight.stride()


def _for_this_device(optimizer: Optimizer, saved: dict[str, Any]) -> dict[str, Any]:
    """A run may resume on another kind of device, with other kernels and another layout of its weights."""
    weights = [weight for group in optimizer.param_groups for weight in group["params"]]
    state = {
        number: {
            name: x if name == "step" else torch.empty_like(weights[number]).copy_(x)
            for name, x in own.items()
        }
        for number, own in saved["state"].items()
    }
    groups = [group | {"fused": optimizer.defaults["fused"]} for group in saved["param_groups"]]
    return {"state": state, "param_groups": groups}


def rate_factor(schedule: ScheduleConfig, step: int, steps: int) -> float:
    """The share of the highest learning rate at a 0-based step."""
    done = step / steps
    if done < schedule.warmup:
        return min(1.0, (step + 1) / (schedule.warmup * steps))
    if schedule.type == "step":
        return 0.1 ** sum(done >= milestone for milestone in schedule.milestones)
    angle = math.pi * (done - schedule.warmup) / (1 - schedule.warmup)
    return schedule.floor + (1 - schedule.floor) * (1 + math.cos(angle)) / 2
