import re
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from reid_bench.contracts import Importer, Source
from reid_bench.registry import IMPORTERS
from reid_bench_plugins.importers.common_keys import common_sources

_VISIBLE, _THERMAL, _SHARED = "visible_module.visible", "thermal_module.thermal", "base_resnet.base"
_LEAF = r"\.(weight|bias|running_mean|running_var|num_batches_tracked)"
_NON_LOCAL = {"project": ("theta", "phi", "g.0"), "restore": ("W.0",), "norm": ("W.1",)}


@IMPORTERS.register_module("agw")
class AGW(Importer):
    """A checkpoint of mangye16/Cross-Modal-Re-ID-baseline: three whole ResNet-50s, each used in part."""

    method = "agw"
    changes: ClassVar[Mapping[str, Any]] = {"resize": "lanczos"}
    inside = "net"
    classifier = "classifier.weight"
    unused = (
        rf"(({_VISIBLE}|{_THERMAL})\.layer[1-4]\.\d+\.(conv[123]|bn[123]|downsample\.[01])"
        rf"|{_SHARED}\.(conv1|bn1)){_LEAF}"
    )

    def sources(self, keys: Sequence[str]) -> Mapping[str, Source]:
        sources = common_sources(keys)
        followed: dict[int, list[str]] = {}  # each group's blocks that have a non-local block after them
        for key in keys:
            if stem := re.fullmatch(r"backbone\.(stages|infrared)\.0\.layers\.([01])\.(\w+)", key):
                network = _VISIBLE if stem[1] == "stages" else _THERMAL
                sources[key] = f"{network}.{('conv1', 'bn1')[int(stem[2])]}.{stem[3]}"
            elif found := re.fullmatch(r"backbone\.stages\.(\d)\.layers\.(\d+)\.(?:([01])\.)?(.+)", key):
                group, block, rest = int(found[1]), found[2], found[4]
                if found[3] != "1":
                    sources[key] = f"{_SHARED}.layer{group}.{block}.{rest}"
                    continue
                if block not in (blocks := followed.setdefault(group, [])):
                    blocks.append(block)
                layer, leaf = rest.split(".")
                sources[key] = tuple(
                    f"NL_{group}.{blocks.index(block)}.{x}.{leaf}" for x in _NON_LOCAL[layer]
                )
        return sources


@IMPORTERS.register_module("caj")
class CAJ(AGW):
    """A checkpoint of ICCV21_CAJ in AGW's repository, which trains AGW's network in another way."""

    method = "caj"
