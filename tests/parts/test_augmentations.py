import cv2
import numpy as np
import pytest
import torch

from reid_bench.contracts import Batch, Context
from reid_bench.registry import AUGMENTATIONS

COUNT = 40
IMAGES = 0.5 + 0.4 * torch.rand(COUNT, 3, 24, 16, generator=torch.Generator().manual_seed(0))
INFRARED = torch.arange(COUNT) % 2 == 1


def augmented(name, **options):
    """The contour map starts as the red channel."""
    batch = Batch(
        IMAGES,
        {"contours": IMAGES[:, :1]},
        INFRARED.long(),
        torch.arange(COUNT),
        torch.Generator().manual_seed(1),
    )
    return AUGMENTATIONS.create(name, Context((24, 16)), options, name)(batch)


def touched(batch):
    return (batch.images != IMAGES).flatten(1).any(dim=1)


def test_pad_crop_shifts_each_image_by_its_own_amount_with_its_contour():
    batch, padded = augmented("PadCrop", padding=2), torch.nn.functional.pad(IMAGES, [2] * 4)
    windows = [(top, left) for top in range(5) for left in range(5)]
    shifts = [
        next(
            (top, left)
            for top, left in windows
            if torch.equal(image, whole[:, top : top + 24, left : left + 16])
        )
        for image, whole in zip(batch.images, padded, strict=True)
    ]
    assert {top for top, _ in shifts} == {left for _, left in shifts} == {0, 1, 2, 3, 4}
    assert torch.equal(batch.maps["contours"], batch.images[:, :1])


def test_flip_mirrors_some_images_with_their_contours():
    batch = augmented("Flip")
    assert 10 < touched(batch).sum() < 30
    assert torch.equal(batch.images[touched(batch)], IMAGES[touched(batch)].flip(3))
    assert torch.equal(batch.maps["contours"], batch.images[:, :1])


def test_erase_covers_one_rectangle_of_the_asked_area_in_image_and_contour():
    batch = augmented("Erase", probability=1, area=(0.1, 0.1))
    covered = (batch.images == 0.45).all(dim=1)
    assert torch.equal(covered, covered.any(dim=2, keepdim=True) & covered.any(dim=1, keepdim=True))
    assert covered.float().mean().item() == pytest.approx(0.1, abs=0.01)
    assert torch.equal(batch.maps["contours"][:, 0] == 0, covered)


@pytest.mark.parametrize("name", ["Blur", "Jitter"])
def test_blur_and_jitter_change_only_infrared_images(name):
    batch = augmented(name, probability=1, **({"sigma": (1, 2)} if name == "Blur" else {}))
    assert torch.equal(touched(batch), INFRARED)
    assert torch.equal(batch.maps["contours"], IMAGES[:, :1])


def test_blur_is_opencvs_gaussian_away_from_the_border():
    expected = cv2.GaussianBlur(IMAGES[1, 0].numpy(), (9, 9), 1.0)
    found = augmented("Blur", probability=1, sigma=(1, 1)).images[1, 0].numpy()
    np.testing.assert_allclose(found[4:-4, 4:-4], expected[4:-4, 4:-4], atol=1e-5)


def test_greyscale_is_opencvs_luminance_on_visible_images():
    batch = augmented("Greyscale")
    expected = cv2.cvtColor(IMAGES[0].permute(1, 2, 0).numpy(), cv2.COLOR_RGB2GRAY)
    np.testing.assert_allclose(batch.images[0].numpy(), np.stack([expected] * 3), atol=1e-5)
    assert torch.equal(touched(batch), ~INFRARED)


def test_the_third_view_adds_one_channel_of_each_visible_image():
    batch = augmented("ChannelView")
    assert batch.index.tolist() == [*range(COUNT), *range(0, COUNT, 2)]
    assert torch.equal(batch.images[:COUNT], IMAGES)
    channels = [
        next(channel for channel in range(3) if torch.equal(view, source[channel].expand(3, -1, -1)))
        for view, source in zip(batch.images[COUNT:], IMAGES[::2], strict=True)
    ]
    assert set(channels) == {0, 1, 2}


def test_affine_without_a_range_changes_nothing_and_with_one_moves_the_contour_too():
    torch.testing.assert_close(augmented("Affine", zoom=0, lean=0, shift=0).images, IMAGES)
    batch = augmented("Affine")
    assert touched(batch).all()
    torch.testing.assert_close(batch.maps["contours"], batch.images[:, :1])


def test_channel_mix_is_a_weighted_mean_of_the_channels():
    grey = augmented("ChannelMix", probability=1).images[::2, 0].flatten(1)
    weights = torch.linalg.lstsq(IMAGES[::2].flatten(2).mT, grey[:, :, None]).solution[:, :, 0]
    torch.testing.assert_close(weights.sum(dim=1), torch.ones(COUNT // 2))
    assert weights.min() > 0 and set(weights.argmax(dim=1).tolist()) == {0, 1, 2}


def test_gamma_takes_one_power_for_each_image():
    powers = (augmented("Gamma", probability=1, strength=0.5).images.log() / IMAGES.log()).flatten(1).log()
    assert powers.std(dim=1).max() < 1e-4
    assert -0.5 <= powers.min() < -0.3 and 0.3 < powers.max() <= 0.5
