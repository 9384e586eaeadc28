"""The `Timm` backbone gives timm's features, and refuses what does not fit."""

import re
from dataclasses import replace

import pytest
import timm
import torch
from timm.layers import resample_abs_pos_embed
from timm_models import (
    CLIP,
    CONVNEXT,
    DINO,
    NARROW,
    OTHERS,
    SIZES,
    SWIN_T,
    _narrow,  # noqa: F401 (a fixture)
    build,
    features,
    saved,
)

from reid_bench.config.resolve import resolve
from reid_bench.contracts import Context, FeatureMap, UserError
from reid_bench.engine.build import build_model
from reid_bench.registry import BACKBONES


@pytest.mark.parametrize(
    ("model", "size"),
    [(model, size) for model in (CONVNEXT, SWIN_T, CLIP, DINO) for size in SIZES]
    + [(model, (128, 64)) for model in [*list(NARROW)[4:-1], *OTHERS]],
    ids=str,
)
def test_the_stages_give_timms_features_and_every_parameter_a_gradient(tmp_path, model, size):
    settings = timm.models.get_pretrained_cfg(model)
    original, file = saved(tmp_path, model, **({"img_size": size} if settings.fixed_input_size else {}))
    backbone, images = build(model, size, file, specific_stages=2), torch.rand(3, 3, *size)
    mean, std = (torch.tensor(x)[:, None, None] for x in (settings.mean, settings.std))
    expected = original.forward_features((images - mean) / std)
    ours = features(backbone.to(memory_format=torch.channels_last), images)
    if expected.ndim == 3:
        actual = torch.cat([ours.prefix, ours.grid.flatten(2).mT], dim=1)
    else:
        actual = ours.grid.permute(0, 2, 3, 1) if re.match("swin|mamba", model) else ours.grid
    scale = expected.abs().max()  # without trained norms, some models' features are huge
    torch.testing.assert_close(actual / scale, expected / scale, atol=1e-5, rtol=0)

    trained = features(backbone.train(), torch.rand(4, 3, *size).to(memory_format=torch.channels_last))
    (trained.grid.square().sum() + trained.prefix.square().sum()).backward()
    assert [name for name, x in backbone.named_parameters() if x.grad is None] == []


@pytest.mark.parametrize(
    ("model", "ends"),
    [
        (CONVNEXT, ["stem", "stages.0", "stages.1", "stages.2", "norm_pre"]),
        (SWIN_T, ["patch_embed", "layers.0", "layers.1", "layers.2", "norm"]),
        (DINO, ["norm_pre", "blocks.0", "blocks.1", "blocks.2", "norm"]),
    ],
)
def test_each_stage_ends_where_the_manual_says_and_runs_layer_by_layer(tmp_path, model, ends):
    original, file = saved(tmp_path, model, **({} if model == CONVNEXT else {"img_size": (128, 64)}))
    outputs, current = [], FeatureMap.of(torch.randn(2, 3, 128, 64))
    for name in ends:
        original.get_submodule(name).register_forward_hook(lambda _, __, x: outputs.append(x))
    original.forward_features(current.grid)
    for stage, expected in zip(build(model, (128, 64), file).stages, outputs, strict=True):
        for number in range(len(stage.layers)):
            current = stage(current, slice(number, number + 1))
        if model == DINO:  # a class token and four registers, then 9 x 4 patches
            torch.testing.assert_close(current.prefix, expected[:, :5])
            expected = expected[:, 5:].reshape(2, 9, 4, -1)
        torch.testing.assert_close(current.grid, expected if model == CONVNEXT else expected.movedim(3, 1))


def test_a_square_position_table_is_resampled_to_the_image(tmp_path):
    original, file = saved(tmp_path, CLIP)
    [table] = [x for name, x in build(CLIP, (256, 128), file).named_parameters() if "pos_embed" in name]
    torch.testing.assert_close(table, resample_abs_pos_embed(original.pos_embed, [16, 8], [14, 14]))


def test_infrared_images_meet_their_own_copy_of_the_first_stages():
    backbone, images = build(DINO, specific_stages=2), torch.rand(2, 3, 64, 32)
    before = features(backbone, images).prefix
    for weight in backbone.infrared[1].parameters():
        weight.data += torch.randn_like(weight)
    assert [a.equal(b) for a, b in zip(before, features(backbone, images).prefix, strict=True)] == [
        True,
        False,
    ]


def test_last_stride_one_gives_the_features_of_the_resnet_backbone(tmp_path):
    _, file = saved(tmp_path, "test_resnet")
    resnet = BACKBONES.create(
        "ResNet", Context((64, 32)), {"model": "test_resnet", "weights": file}, "backbone"
    )
    images = torch.rand(2, 3, 64, 32)
    grid = features(build("test_resnet", weights=file, last_stride=1), images).grid
    assert grid.shape[2:] == (4, 2)
    torch.testing.assert_close(grid, features(resnet.eval(), images).grid)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("convnext_tinny", {}, "no model 'convnext_tinny'. Did you mean 'convnext_tiny'"),
        ("hf-hub:some/where", {}, r"timm.list_models\(\)"),
        ("pit_ti_224", {}, "cannot be cut into stages .its output is not one feature map"),
        ("nest_tiny", {}, r"does not work at \[64, 32\].* made for \[224, 224\]"),
        (CONVNEXT, {"last_stride": 1}, "Leave last_stride out"),
        (SWIN_T, {"last_stride": 1}, "Leave last_stride out"),
        ("dla34", {"drop_path": 0.1}, "dla34 has no such rate"),
        (CLIP, {"weights": "pretrained"}, "cannot download .* huggingface.co/timm/.* backbone.weights=FILE"),
    ],
)
def test_a_mistake_is_refused_with_its_remedy(model, options, message):
    with pytest.raises(UserError, match=message):
        build(model, **options)


def test_stages_that_differ_from_timms_own_pass_are_refused(monkeypatch):
    def overwriting(net, x):  # torch.fx loses a change in place
        x = net.stem(x)
        x.relu_()
        return net.stages(x)

    monkeypatch.setattr(timm.models.ConvNeXt, "forward_features", overwriting)
    with pytest.raises(UserError, match="other features than timm"):
        build(CONVNEXT)


@pytest.mark.parametrize("damage", ["missing: norm.bias", "unknown: extra", "it is empty", "weights_only"])
@pytest.mark.parametrize("model", [CLIP, DINO])  # timm is strict for a model without classes, like DINOv2
def test_a_wrong_file_is_refused_and_runs_no_code(tmp_path, model, damage):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    state = timm.create_model(model).state_dict()
    states = {
        "missing: norm.bias": {key: x for key, x in state.items() if key != "norm.bias"},
        "unknown: extra": state | {"extra": torch.ones(1)},
        "it is empty": {},
        "weights_only": state | {"norm.bias": Trap()},
    }
    torch.save(states[damage], tmp_path / "w.pth")
    with pytest.raises(UserError, match=rf"w\.pth does not hold the weights of {model} \(.*{damage}"):
        build(model, weights=tmp_path / "w.pth")
    assert not (tmp_path / "ran").exists()


def test_a_model_for_stored_weights_downloads_nothing_and_has_the_same_keys():
    context = replace(Context((64, 32)), pretrained=False)  # a download would fail, as tests are offline
    bare = BACKBONES.create("Timm", context, {"model": DINO}, "backbone")
    assert bare.state_dict().keys() == build(DINO).state_dict().keys()


@pytest.mark.parametrize("model", [CONVNEXT, "test_vit2"])  # the second has a register, and no class token
def test_the_class_token_head_is_refused_on_a_model_without_one(model):
    config = resolve(
        {"image_size": [64, 32], "backbone": {"type": "Timm", "model": model}, "head": "ClassToken"}
    )
    with pytest.raises(UserError, match=r"no class token .* Use head: Average"):
        build_model(config, Context((64, 32), pretrained=False))
