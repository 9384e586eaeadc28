import pytest
import timm
import torch
from safetensors.torch import save_file

from reid_bench.config.resolve import resolve
from reid_bench.contracts import Context, Inputs, UserError
from reid_bench.registry import BACKBONES


def backbone(name, size=(64, 32), **options):
    return BACKBONES.create(name, Context(size), options, "backbone").eval()


def grid(built, images, modality=(0, 1)):
    return built(images, Inputs(images, torch.tensor(modality))).grid


@pytest.mark.parametrize("model", ["resnet18", "resnet26d"])
def test_a_resnet_from_a_file_gives_timms_own_features(tmp_path, model):
    original = timm.create_model(model, zero_init_last=False).eval()
    save_file(original.state_dict(), tmp_path / "w.safetensors")
    built, images = (
        backbone("ResNet", model=model, weights=tmp_path / "w.safetensors", last_stride=2),
        torch.rand(2, 3, 64, 32),
    )
    torch.testing.assert_close(
        grid(built, images), original.forward_features((images - built.mean) / built.std)
    )


@pytest.mark.parametrize("model", ["resnet18", "resnet26d", "resnetblur18"])
def test_last_stride_one_doubles_the_grid(model):
    assert grid(backbone("ResNet", model=model, weights="random"), torch.rand(2, 3, 64, 32)).shape[2:] == (
        4,
        2,
    )


@pytest.mark.parametrize("training", [False, True])
def test_each_image_meets_the_stem_of_its_own_modality(training):
    built = backbone("ResNet", model="test_resnet", weights="random")
    built.truncate(1)
    torch.nn.init.constant_(built.infrared[0].layers[1].bias, -1e3)
    silent = grid(built.train(training), torch.rand(5, 3, 64, 32), [1, 0, 0, 1, 0]).flatten(1).amax(1) == 0
    assert silent.tolist() == [True, False, False, True, False]


def test_a_vit_with_a_smaller_stride_has_overlapping_patches():
    built = backbone("ViT", (256, 128), model="test_vit", weights="random", stride=12)
    assert grid(built, torch.rand(2, 3, 256, 128)).shape[2:] == (21, 10)


@pytest.mark.parametrize("damage", ["other model", "one key short", "truncated"])
def test_a_wrong_weights_file_is_refused(tmp_path, damage):
    state = timm.create_model("resnet10t" if damage == "other model" else "test_resnet").state_dict()
    if damage == "one key short":
        del state["layer2.0.conv1.weight"]
    torch.save(state, path := tmp_path / "w.pth")
    if damage == "truncated":
        path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(UserError, match=r"w\.pth does not hold the weights of test_resnet"):
        backbone("ResNet", model="test_resnet", weights=path)


def test_a_weights_file_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"conv1.weight": Trap()}, tmp_path / "w.pth")
    with pytest.raises(UserError):
        backbone("ResNet", model="test_resnet", weights=tmp_path / "w.pth")
    assert not (tmp_path / "ran").exists()


def test_weights_load_through_a_link_to_a_file_without_a_suffix_as_in_the_hubs_cache(tmp_path):
    original = timm.create_model("test_resnet")
    save_file(original.state_dict(), tmp_path / "blob")
    (link := tmp_path / "model.safetensors").symlink_to("blob")
    config = resolve({"backbone": {"type": "ResNet", "model": "test_resnet", "weights": str(link)}})
    built = backbone("ResNet", **config.backbone.options)
    assert next(built.parameters()).equal(next(original.parameters()))
