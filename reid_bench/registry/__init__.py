"""One registry per kind of part. Register with `@LOSSES.register_module()`."""

from typing import TYPE_CHECKING, Any

from reid_bench.registry.parts import PartRegistry
from reid_bench.registry.plugins import load_plugin

if TYPE_CHECKING:
    from reid_bench import contracts

MODELS: PartRegistry[contracts.Model] = PartRegistry("models", "model", "Model")
BACKBONES: PartRegistry[contracts.Backbone] = PartRegistry("backbones", "backbone", "Backbone")
BLOCKS: PartRegistry[contracts.Block] = PartRegistry("blocks", "block", "Block")
FUSIONS: PartRegistry[contracts.Fusion] = PartRegistry("fusions", "fusion", "Fusion")
HEADS: PartRegistry[contracts.Head] = PartRegistry("heads", "head", "Head")
NECKS: PartRegistry[contracts.Neck] = PartRegistry("necks", "neck", "Neck")
SOURCES: PartRegistry[contracts.AttributeSource] = PartRegistry(
    "sources", "attribute source", "AttributeSource"
)
EMBEDDERS: PartRegistry[contracts.AttributeEmbedder] = PartRegistry(
    "embedders", "embedder", "AttributeEmbedder"
)
CONTOURS: PartRegistry[contracts.ContourDetector] = PartRegistry(
    "contours", "contour detector", "ContourDetector"
)
SAMPLERS: PartRegistry[contracts.Sampler] = PartRegistry("samplers", "sampler", "Sampler")
AUGMENTATIONS: PartRegistry[contracts.Augmentation] = PartRegistry(
    "augmentations", "augmentation", "Augmentation"
)
LOSSES: PartRegistry[contracts.Loss] = PartRegistry("losses", "loss", "Loss")
SCHEDULERS: PartRegistry[contracts.Schedule] = PartRegistry("schedules", "schedule", "Schedule")
HOOKS: PartRegistry[contracts.Hook] = PartRegistry("hooks", "hook", "Hook")
RERANKERS: PartRegistry[contracts.Reranker] = PartRegistry("rerankers", "re-ranker", "Reranker")
DATASETS: PartRegistry[contracts.Dataset] = PartRegistry("datasets", "dataset", "Dataset")
IMPORTERS: PartRegistry[contracts.Importer] = PartRegistry("importers", "importer", "Importer")

REGISTRIES: dict[str, PartRegistry[Any]] = {
    each.name: each for each in list(globals().values()) if isinstance(each, PartRegistry)
}

__all__ = [
    "AUGMENTATIONS", "BACKBONES", "BLOCKS", "CONTOURS", "DATASETS", "EMBEDDERS", "FUSIONS", "HEADS",
    "HOOKS", "IMPORTERS", "LOSSES", "MODELS", "NECKS", "REGISTRIES", "RERANKERS", "SAMPLERS", "SCHEDULERS",
    "SOURCES", "PartRegistry", "load_plugin",
]  # fmt: skip
