"""What the authors' networks have in common."""

from collections.abc import Sequence

import torch

from reid_bench.contracts import Source


def common_sources(keys: Sequence[str]) -> dict[str, Source]:
    """The BN neck, and ImageNet's mean and deviation, which their data loaders apply."""
    return {
        "backbone.mean": torch.tensor([0.485, 0.456, 0.406]).view(1, 3, 1, 1),
        "backbone.std": torch.tensor([0.229, 0.224, 0.225]).view(1, 3, 1, 1),
        **{key: key.replace("neck.norm.", "bottleneck.") for key in keys if key.startswith("neck.norm.")},
    }
