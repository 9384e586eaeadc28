"""Narrow versions of timm's models, and ways to build and save them."""

import pytest
import timm
import torch
from safetensors.torch import save_file

from reid_bench.contracts import Context, Inputs
from reid_bench.registry import BACKBONES

VIT = {"embed_dim": 24, "depth": 4, "num_heads": 2}
SWIN = {"embed_dim": 8, "depths": (2, 1, 1, 1), "num_heads": (1, 1, 2, 2)}
CONVNEXT, SWIN_T = "convnext_tiny.fb_in22k", "swin_tiny_patch4_window7_224.ms_in1k"
CLIP, DINO = "vit_base_patch16_clip_quickgelu_224.openai", "vit_small_patch14_reg4_dinov2.lvd142m"
NARROW = {
    CONVNEXT: {"dims": (8, 16, 24, 32), "depths": (1, 1, 2, 1), "ls_init_value": 1.0},
    SWIN_T: SWIN,
    CLIP: VIT,
    DINO: VIT | {"init_values": 1.0},
    "swinv2_tiny_window8_256": SWIN,
    "vit_small_patch14_dinov2": VIT,
    "deit_tiny_distilled_patch16_224": VIT,
    "eva02_tiny_patch14_224": VIT,  # rotary positions go to every block
    "beit_base_patch16_224": VIT | {"use_shared_rel_pos_bias": True},  # so does a learned table
    "xcit_nano_12_p16_224": VIT,  # so does the map's size; the class token joins at the end
    "pvt_v2_b0": {"embed_dims": (8, 16, 40, 32), "depths": (1, 1, 1, 1)},
    "mambaout_femto": {"dims": (8, 16, 24, 32), "depths": (1, 1, 1, 1)},
    "pit_ti_224": {"depth": (1, 1, 1)},
}
OTHERS = ["test_vit", "test_resnet", "test_efficientnet", "test_byobnet", "test_nfnet", "mobileone_s0"]
SIZES = [(128, 64), (256, 128), (288, 144), (384, 144), (384, 192)]


@pytest.fixture(autouse=True)
def _narrow(monkeypatch):
    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda name, **x: create(name, **x, **NARROW.get(name, {})))
    torch.manual_seed(0)


def build(model, size=(64, 32), weights="random", **options):
    options |= {"model": model, "weights": weights}
    return BACKBONES.create("Timm", Context(size), options, "backbone").eval()


def features(backbone, images):
    return backbone(images, Inputs(images, torch.arange(len(images)) % 2))


def saved(folder, model, **arguments):
    """A timm model and its file. No layer starts as the identity, so each one counts."""
    original = timm.create_model(model, **arguments).eval()
    state = original.state_dict()
    for weight in original.parameters():
        weight.data += 0.03 * torch.randn_like(weight)
    save_file({key: x.clone() for key, x in state.items()}, folder / "w.safetensors")
    return original, folder / "w.safetensors"
