"""The optimiser and its schedule."""

import math

import torch
from torch import nn

from reid_bench.config.sections import OptimizerConfig, ScheduleConfig
from reid_bench.contracts import Backbone


def build_optimizer(
    config: OptimizerConfig, objective: nn.Module, device: torch.device
) -> torch.optim.Optimizer:
    """Every copy of the backbone, in a fusion or an attribute source too, takes the backbone's rate."""
    backbones = {
        id(x) for part in objective.modules() if isinstance(part, Backbone) for x in part.parameters()
    }
    trained = [x for x in objective.parameters() if x.requires_grad]
    groups = [
        {"params": [x for x in trained if id(x) not in backbones], "peak": config.lr},
        {"params": [x for x in trained if id(x) in backbones], "peak": config.lr * config.backbone_lr_scale},
    ]
    fused, decay = device.type != "mps", config.weight_decay
    if config.type == "SGD":
        moving = config.momentum > 0
        sgd = torch.optim.SGD(
            groups, config.lr, config.momentum, weight_decay=decay, nesterov=moving, fused=fused
        )
        # Fused SGD cannot start the momentum of a weight whose loss sets in late. From zero it is the same.
        for weight in trained if moving else ():
            sgd.state[weight]["momentum_buffer"] = torch.zeros_like(weight)
        return sgd
    kind = torch.optim.Adam if config.type == "Adam" else torch.optim.AdamW
    return kind(groups, config.lr, (config.momentum, 0.999), weight_decay=decay, fused=fused)


def rate_factor(schedule: ScheduleConfig, step: int, steps: int) -> float:
    """The share of the highest learning rate at a 0-based step."""
    done = step / steps
    if done < schedule.warmup:
        return min(1.0, (step + 1) / (schedule.warmup * steps))
    if schedule.type == "step":
        return 0.1 ** sum(done >= milestone for milestone in schedule.milestones)
    angle = math.pi * (done - schedule.warmup) / (1 - schedule.warmup)
    return schedule.floor + (1 - schedule.floor) * (1 + math.cos(angle)) / 2
