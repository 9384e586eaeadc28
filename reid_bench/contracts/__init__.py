"""The contracts between the referee and the parts. Names that need torch load on first use."""

import importlib
from typing import TYPE_CHECKING, Any

from reid_bench.contracts.data import (
    Dataset,
    DatasetContext,
    DataSpec,
    Download,
    Draw,
    Features,
    Indices,
    Modality,
    Pixels,
    Protocol,
    Sample,
    Split,
    all_against_all,
)
from reid_bench.contracts.errors import ByName, Unavailable, UserError, suggestion
from reid_bench.contracts.part import Context, ContourDetector, Part
from reid_bench.contracts.reranking import Reranker

if TYPE_CHECKING:
    from reid_bench.contracts.backbone import STAGE_NAMES, Backbone, GridStage, Stage
    from reid_bench.contracts.importing import Importer, Source
    from reid_bench.contracts.network import (
        AttributeEmbedder,
        AttributeSource,
        Block,
        Fusion,
        Head,
        Model,
        Neck,
    )
    from reid_bench.contracts.tensors import Embedding, FeatureMap, Inputs, Progress, Targets
    from reid_bench.contracts.training import (
        Augmentation,
        Batch,
        Embed,
        Hook,
        Loss,
        Pool,
        Sampler,
        Schedule,
        Side,
        Training,
    )

__all__ = [
    "STAGE_NAMES", "AttributeEmbedder", "AttributeSource", "Augmentation", "Backbone", "Batch", "Block",
    "ByName", "Context", "ContourDetector", "DataSpec", "Dataset", "DatasetContext", "Download", "Draw",
    "Embed",
    "Embedding", "FeatureMap", "Features", "Fusion", "GridStage", "Head", "Hook", "Importer", "Indices",
    "Inputs", "Loss", "Modality", "Model", "Neck", "Part", "Pixels", "Pool", "Progress", "Protocol",
    "Reranker", "Sample", "Sampler", "Schedule", "Side", "Source", "Split", "Stage", "Targets", "Training",
    "Unavailable", "UserError", "all_against_all", "suggestion",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name in __all__:
        for module in ("tensors", "backbone", "network", "training", "importing"):
            if name in (names := vars(importlib.import_module(f"{__name__}.{module}"))):
                return names[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
