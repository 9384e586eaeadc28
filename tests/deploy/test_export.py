import json

import cv2
import numpy as np
import onnxruntime
import pytest
import torch

from reid_bench import api
from reid_bench.api import UserError
from reid_bench.deploy.onnx_file import write_onnx


def exported(run, folder):
    api.export(run, folder / "model.onnx")
    assert [file.name for file in folder.iterdir()] == ["model.onnx"]
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    return session, json.loads(session.get_modelmeta().custom_metadata_map["preprocessing"])


def prepared(file, side, recorded):
    """One image's inputs, by the metadata and OpenCV alone."""
    rule = recorded["images"]
    height, width = rule["height"], rule["width"]
    image = cv2.cvtColor(cv2.imread(str(file)), getattr(cv2, f"COLOR_BGR2{rule['channels']}"))
    first, second = (getattr(cv2, word) for word in rule["resize"].split() if word.startswith("INTER_"))
    image = cv2.resize(image, (min(image.shape[1], width), min(image.shape[0], height)), interpolation=first)
    image = cv2.resize(image, (width, height), interpolation=second)
    inputs = {
        "images": np.float32(image.transpose(2, 0, 1) / rule["divide_by"]),
        "modality": np.int64(recorded["modality"][side]),
    }
    if rule := recorded.get("contours"):
        options = rule["options"]
        sigma = options["sigma"] * height / 128
        smooth = cv2.GaussianBlur(np.float32(image), (0, 0), sigma)
        dx, dy = (cv2.Sobel(smooth, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
        high = 16 * max(np.quantile(np.hypot(dx, dy).max(axis=2), options["quantile"]), 8 / max(sigma, 1))
        dx, dy = (np.int16(np.rint(16 * gradient)) for gradient in (dx, dy))
        edges = cv2.Canny(dx, dy, high * options["low"], high, L2gradient=True)
        inputs["contours"] = np.float32(edges[None] / rule["divide_by"])
    return inputs


@pytest.mark.parametrize("label", ["daemcl", "gsmen"])
def test_onnx_matches_pytorch_from_image_files(site, tmp_path_factory, label):
    crops, folder = tmp_path_factory.mktemp("crops"), tmp_path_factory.mktemp("out")
    session, recorded = exported(site.run(label), folder)
    assert b"reid_bench/" not in (folder / "model.onnx").read_bytes()
    model = api.load_model(site.run(label), precision="fp32")
    files, sides = (
        [crops / f"{n}.{'jpg' if n % 3 else 'png'}" for n in range(14)],
        ["infrared", "visible"] * 7,
    )
    for n, file in enumerate(files):  # smaller than the model's size, larger, and one side of each
        source = cv2.imread(str(site.camera(2 - n % 2) / f"p0{1 + n // 2}/0.png"), cv2.IMREAD_UNCHANGED)
        cv2.imwrite(str(file), cv2.resize(source, (14 + 3 * n, 30 + 7 * n)))
    expected = np.vstack([model.embed([file], side) for file, side in zip(files, sides, strict=True)])
    assert np.abs(expected[0] - expected[1]).max() > 1e-3
    inputs = [prepared(file, side, recorded) for file, side in zip(files, sides, strict=True)]
    for rows in (slice(0, 1), slice(1, 2), slice(2, 5), slice(0, 14)):
        batch = {name: np.stack([each[name] for each in inputs[rows]]) for name in inputs[0]}
        np.testing.assert_allclose(session.run(["features"], batch)[0], expected[rows], atol=1e-4)
    np.testing.assert_allclose(
        session.run(None, model.inputs(files[::2], sides[0]))[0], expected[::2], atol=1e-4
    )


def test_a_model_that_reads_true_attributes_takes_them_as_an_input(site, tmp_path):
    session, recorded = exported(site.run("oracle"), tmp_path)
    assert recorded["attributes"]["names"] == api.load_model(site.run("oracle")).record.attribute_names
    given = {"images": np.zeros((1, 3, 16, 16), np.float32), "modality": np.array([0])}
    (features,) = session.run(None, given | {"attributes": np.float32([[1, 0, 0, 1]])})
    assert features.tolist() == [[0.5, -0.5, -0.5, 0.5]]


def test_a_file_that_disagrees_with_pytorch_is_not_kept(site, tmp_path):
    model = api.load_model(site.run("oracle"), device="cpu", precision="fp32")
    model.encoder.model.neck.register_forward_hook(lambda _, given, x: x + torch.rand_like(x))
    (tmp_path / "model.onnx").write_text("the last good one")
    with pytest.raises(UserError, match="differs from PyTorch"):
        write_onnx(model, tmp_path / "model.onnx")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["the last good one"]
