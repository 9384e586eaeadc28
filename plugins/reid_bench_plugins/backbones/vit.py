from typing import Any, Literal

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import nn

from reid_bench.contracts import Backbone, Context, FeatureMap, UserError
from reid_bench.registry import BACKBONES
from reid_bench.registry.options import Added
from reid_bench_plugins.backbones.layouts import AttentionStage
from reid_bench_plugins.backbones.timm_weights import State, Weights, timm_network
from reid_bench_plugins.imagenet import MEAN, STD
from reid_bench_plugins.options import Probability, Stages


class PatchStem(nn.Module):
    """The linear projection of patches, plus their positions and the class token."""

    def __init__(self, net: Any, image_size: tuple[int, int], stride: int | None, resample: str) -> None:
        from timm.layers.pos_embed import resample_abs_pos_embed

        super().__init__()
        self.project: nn.Conv2d = net.patch_embed.proj
        patch = self.project.kernel_size[0]
        self.project.stride = (stride or patch, stride or patch)
        grid = [(side - patch) // (stride or patch) + 1 for side in image_size]
        if min(grid) < 1:
            raise UserError(f"image_size: {list(image_size)} is smaller than a patch of {patch} pixels.")
        table, size = net.pos_embed.detach(), list(net.patch_embed.grid_size)
        positions = resample_abs_pos_embed(table, grid, size, 1, resample, antialias=resample == "bicubic")
        self.positions = nn.Parameter(positions)  # [1, 1 + patches, C]
        self.class_token: nn.Parameter = net.cls_token
        self.dropout: nn.Module = net.pos_drop

    def forward(self, features: FeatureMap) -> FeatureMap:
        grid = self.project(features.grid)
        grid = grid + self.positions[:, 1:].mT.unflatten(2, grid.shape[2:])
        prefix = (self.class_token + self.positions[:, :1]).expand(grid.shape[0], -1, -1)
        return FeatureMap(
            self.dropout(grid), self.dropout(prefix.contiguous())
        )  # compiled, it then drops alike


class TokenStage(AttentionStage):
    def forward(self, features: FeatureMap, span: slice | None = None) -> FeatureMap:
        tokens = self.apply_layers(torch.cat([features.prefix, features.grid.flatten(2).mT], dim=1), span)
        return FeatureMap(tokens[:, 1:].mT.unflatten(2, features.grid.shape[2:]), tokens[:, :1])


@BACKBONES.register_module()
class ViT(Backbone):
    """A timm vision transformer: the patch embedding, then its blocks in four groups."""

    provides = frozenset({"class-token"})

    def __init__(
        self,
        context: Context,
        *,
        model: str = "vit_base_patch16_224.orig_in21k_ft_in1k",
        weights: Weights = "pretrained",
        specific_stages: Stages = 0,
        depth: PositiveInt | None = None,  # keeps only the first blocks
        stride: PositiveInt | None = None,  # below the patch size, patches overlap
        dropout: Probability = 0.0,
        drop_path: Probability = 0.0,
        norm_eps: PositiveFloat = 1e-6,
        resample: Added[Literal["bicubic", "bilinear"]] = "bicubic",  # of the position table
        normalisation: Added[Literal["own", "imagenet"]] = "own",  # the weights' mean and deviation, or not
    ) -> None:
        rates = {"pos_drop_rate": dropout, "proj_drop_rate": dropout, "drop_path_rate": drop_path}
        start = "" if weights == "random" and context.pretrained else "skip"  # drawing weights takes seconds
        net = timm_network(context, "vision_transformer", model, weights, _adapt, weight_init=start, **rates)
        plain = net.cls_token is not None and net.num_prefix_tokens == 1 and not net.no_embed_class
        if not (plain and isinstance(net.norm_pre, nn.Identity) and net.global_pool == "token"):
            raise UserError(f"backbone.model: {model} is not a plain ViT with one class token. Choose one.")
        if not context.pretrained:  # timm left these two unset
            nn.init.normal_(net.pos_embed, std=0.02)
            nn.init.normal_(net.cls_token, std=0.02)
        if depth and depth > len(net.blocks):
            raise UserError(f"backbone.depth: {model} has only {len(net.blocks)} blocks.")
        for layer in net.modules():
            if isinstance(layer, nn.LayerNorm):
                layer.eps = norm_eps
        blocks = list(net.blocks)[:depth]
        groups = [blocks[len(blocks) * n // 4 : len(blocks) * (n + 1) // 4] for n in range(4)]
        groups[-1].append(net.norm)
        stem = PatchStem(net, context.image_size, stride, resample)
        stages = [stem, *(TokenStage(*group) for group in groups)]
        own = net.pretrained_cfg["mean"], net.pretrained_cfg["std"]
        mean, std = own if normalisation == "own" else (MEAN, STD)
        super().__init__(stages, specific_stages=specific_stages, mean=mean, std=std)


def _adapt(state: State, network: Any) -> State:
    from timm.models.vision_transformer import checkpoint_filter_fn

    return checkpoint_filter_fn(state, network)
