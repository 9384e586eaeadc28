"""Each corruption against its definition."""

import cv2
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from reid_bench.contracts import Modality
from reid_bench.data.corruptions import CORRUPTIONS, Corruption, corrupted

RANDOM = np.random.default_rng(0).integers(0, 256, (120, 60, 3), np.uint8)
SMOOTH = cv2.resize(RANDOM[:12, :6], (60, 120), interpolation=cv2.INTER_CUBIC)
GREY = np.full((288, 144, 3), 128, np.uint8)


def under(name, strength, image, modality=Modality.VISIBLE):
    return corrupted(image, modality, [Corruption(name, strength)])[0]


@pytest.mark.parametrize(("strength", "sigma"), [(1, 0.08), (2, 0.18), (3, 0.38)])
def test_noise_has_the_published_deviation(strength, sigma):
    low, high = np.percentile(under("noise", strength, GREY), [15.87, 84.13])  # which clipping does not move
    assert (high - low) / 2 == pytest.approx(255 * sigma, abs=1)


@pytest.mark.parametrize(("strength", "sigma"), [(1, 1), (2, 3), (3, 6)])
def test_blur_is_scipys_gaussian_filter(strength, sigma):
    expected = gaussian_filter(RANDOM.astype(float), (sigma, sigma, 0), mode="nearest")
    assert np.abs(under("blur", strength, RANDOM) - expected).max() < 0.501


@pytest.mark.parametrize(("strength", "quality"), [(1, 25), (2, 15), (3, 7)])
def test_jpeg_is_closest_to_opencvs_at_the_published_quality(strength, quality):
    def distance(level):
        _, file = cv2.imencode(".jpg", SMOOTH[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, level])
        return np.abs(
            cv2.imdecode(file, cv2.IMREAD_COLOR_RGB) - under("jpeg", strength, SMOOTH).astype(int)
        ).sum()

    assert min(range(1, 40), key=distance) == quality


def test_low_resolution_keeps_the_published_share_of_rows_and_averages_blocks():
    assert [len(np.unique(under("low-resolution", n, RANDOM), axis=0)) for n in (1, 2, 3)] == [72, 48, 30]
    blocks = RANDOM.reshape(30, 4, 15, 4, 3).mean(axis=(1, 3)).repeat(4, axis=0).repeat(4, axis=1)
    assert np.abs(under("low-resolution", 3, RANDOM) - blocks).max() <= 1


@pytest.mark.parametrize(("strength", "level"), [(1, 64), (2, 32), (3, 16)])
def test_low_light_darkens_visible_images_only(strength, level):
    dark = under("low-light", strength, GREY)
    assert (dark.mean(), dark.std()) == pytest.approx((level, 5.1), abs=0.1)
    assert np.array_equal(under("low-light", strength, RANDOM, Modality.INFRARED), RANDOM)


@pytest.mark.parametrize(("strength", "area"), [(1, 0.1), (2, 0.25), (3, 0.4)])
def test_occlusion_is_one_flat_rectangle_of_its_area_in_a_place_of_the_pictures_own(strength, area):
    corners = set()
    for image in np.random.default_rng(1).integers(0, 256, (10, 288, 144, 3), np.uint8):
        covered = under("occlusion", strength, image)
        rows, columns = np.nonzero((covered != image).any(axis=2))
        box = covered[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
        assert (box == box[0, 0]).all() and box.size / image.size == pytest.approx(area, rel=0.04)
        corners.add((rows.min(), columns.min()))
    assert len(corners) == 10


def test_infrared_stays_grey_and_visible_noise_is_coloured():
    infrared = corrupted(RANDOM[..., :1].repeat(3, axis=2), Modality.INFRARED, CORRUPTIONS)
    assert all((each == each[..., :1]).all() for each in infrared)
    assert abs(np.corrcoef(under("noise", 1, GREY).reshape(-1, 3).T)[0, 1]) < 0.02


def test_a_picture_gets_the_same_corruption_alone_or_among_others_and_is_not_changed():
    image = RANDOM.copy()
    together = corrupted(image, Modality.VISIBLE, CORRUPTIONS)
    assert np.array_equal(together, [under(*each, RANDOM) for each in CORRUPTIONS])
    assert np.array_equal(image, RANDOM)


@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 40, 3), (40, 1, 3)])
def test_the_smallest_crops_keep_their_shape(shape):
    results = corrupted(np.full(shape, 99, np.uint8), Modality.VISIBLE, CORRUPTIONS)
    assert {(each.shape, each.dtype.name) for each in results} == {(shape, "uint8")}
