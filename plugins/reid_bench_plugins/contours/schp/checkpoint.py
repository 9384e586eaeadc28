"""Reads the authors' checkpoints: tensors only, and every one of them must fit."""

from pathlib import Path

import torch
from torch import Tensor, nn

from reid_bench import torch_files
from reid_bench.contracts import UserError
from reid_bench_plugins.contours.schp.network import SIDES, Network


def read_network(path: Path, remedy: str) -> Network:
    def refusal(problem: str) -> UserError:
        return UserError(f"SCHP checkpoint {path}: {problem}. {remedy}")

    if not path.is_file():
        raise refusal("no such file")
    try:
        saved = torch_files.load(path)
    except PermissionError as error:
        raise UserError(f"SCHP checkpoint {path}: {error.strerror}. Make it readable.") from error
    except Exception as error:
        raise refusal("it is truncated, or not a PyTorch file of plain tensors") from error
    state = saved.get("state_dict") if isinstance(saved, dict) else None
    if not isinstance(state, dict) or not all(isinstance(value, Tensor) for value in state.values()):
        raise refusal("it holds no 'state_dict' of tensors")
    weights = {str(name).removeprefix("module."): value for name, value in state.items()}
    classes = weights.get("fushion.3.bias", torch.empty(0)).numel()
    if classes not in SIDES:
        raise refusal(f"it has {classes} classes, not 20, 18 or 7" if classes else "it is of another network")

    with torch.device("meta"):
        network = Network(classes).eval()
    norms = [module for module in network.modules() if isinstance(module, nn.BatchNorm2d)]
    for norm in norms:
        norm.track_running_stats, norm.num_batches_tracked = False, None  # the authors' layers keep no count
    shapes = {name: value.shape for name, value in network.state_dict().items()}
    for name in sorted(shapes.keys() | weights.keys()):
        if name not in weights or weights[name].shape != shapes.get(name):
            raise refusal(f"'{name}' " + ("does not fit the network" if name in weights else "is missing"))
        if not weights[name].sum(dtype=torch.float32).isfinite():
            raise refusal(f"'{name}' holds values that are not finite")
    network.load_state_dict({name: value.float() for name, value in weights.items()}, assign=True)
    for norm in norms:
        norm.weight = nn.Parameter(norm.weight.abs() + 1e-5)  # as in-place ABN scales
    return network
