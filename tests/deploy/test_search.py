import json
import shutil

import numpy as np
import pytest
from PIL import Image

from reid_bench import api
from reid_bench.api import UserError

SIDES = {"query_modality": "infrared", "gallery_modality": "visible"}


@pytest.fixture(scope="module")
def model(site):
    return api.load_model(site.run("gsmen"), precision="fp32")


def test_matches_are_the_gallery_sorted_by_dot_product(site, model, cli):
    queries, gallery = sorted(site.camera(2).glob("p05/*")), sorted(site.camera(1).glob("*/*"))
    cosines = model.embed(queries, "infrared") @ model.embed(gallery, "visible").T
    outcome = cli(
        *("search", model.folder, "--query", site.camera(2) / "p05", "--query-modality", "infrared"),
        *("--gallery", site.camera(1), "--gallery-modality", "Visible"),
        *("--top", 3, "--precision", "fp32", "--format", "json"),
    )
    for found, query, row in zip(json.loads(outcome.out), queries, cosines, strict=True):
        best = np.argsort(-row)[:3]
        assert found["query"] == str(query)
        assert [match["path"] for match in found["matches"]] == [str(gallery[n]) for n in best]
        assert [match["similarity"] for match in found["matches"]] == pytest.approx(row[best], abs=1e-5)


def test_saved_features_stand_for_their_folder(site, model, tmp_path):
    api.embed(model, images=site.camera(1), modality="visible", out=tmp_path / "day.npz")
    saved = api.search(model, site.camera(2), tmp_path / "day.npz", query_modality="infrared")
    assert saved.rows() == api.search(model, site.camera(2), site.camera(1), **SIDES).rows()
    with pytest.raises(UserError, match="holds no infrared images"):
        api.search(model, tmp_path / "day.npz", tmp_path / "day.npz", gallery_modality="infrared")


def test_features_of_both_modalities_are_searched_one_at_a_time(model):
    both = model.folder / "features.npz"
    matches = api.search(model, both, both, **SIDES, top=99)
    assert {path.split("/")[1] for path in matches.queries} == {"cam2"}
    assert [path.split("/")[1] for _, path, _ in matches.of(0)] == ["cam1"] * 8
    with pytest.raises(UserError, match="--gallery-modality is needed"):
        api.search(model, both, both, query_modality="infrared")


def test_features_of_another_or_an_unknown_model_are_refused(site, model, tmp_path):
    np.savez(tmp_path / "bare.npz", paths=["a.png"], features=np.ones((1, 2048)))
    for file, cause in (
        (site.run("file") / "features.npz", "another model"),
        (tmp_path / "bare.npz", "not say"),
    ):
        with pytest.raises(UserError, match=cause):
            api.search(model, site.camera(2), file, **SIDES)


def test_the_sheet_shows_the_query_and_then_its_matches_in_order(model, tmp_path):
    colours = {"red.png": (255, 0, 0), "green.png": (0, 255, 0), "blue.png": (0, 0, 255)}
    (tmp_path / "day").mkdir()
    for name, colour in colours.items():
        Image.new("RGB", (16, 32), colour).save(tmp_path / "day" / name)
    Image.new("RGB", (16, 32), (9, 9, 9)).save(tmp_path / "who.png")
    matches = api.search(model, tmp_path / "who.png", tmp_path / "day", **SIDES, sheet=tmp_path / "sheet.png")
    across = dict.fromkeys(map(tuple, np.asarray(Image.open(tmp_path / "sheet.png"))[100].tolist()))
    shown = [colour for colour in across if colour in ((9, 9, 9), *colours.values())]
    assert shown == [(9, 9, 9), *(colours[path] for _, path, _ in matches.of(0))]
    assert "red.png" in matches.render()


def test_the_sheet_replaces_no_image_and_joins_no_gallery(site, model, tmp_path):
    day = shutil.copytree(site.camera(1) / "p01", tmp_path / "day")
    api.embed(model, images=day, modality="visible", out=tmp_path / "day.npz")
    for gallery, sheet in ((tmp_path / "day.npz", day / "0.png"), (day, day / "new.png")):
        with pytest.raises(UserError, match="--sheet"):
            api.search(model, site.camera(2), gallery, **SIDES, sheet=sheet)
    assert (day / "0.png").read_bytes() == (site.camera(1) / "p01/0.png").read_bytes()


def test_saved_features_outlive_their_images(site, model, tmp_path, caplog):
    day = shutil.copytree(site.camera(1) / "p01", tmp_path / "day")
    api.embed(model, images=day, modality="visible", out=tmp_path / "day.npz")
    shutil.rmtree(day)
    api.search(model, site.camera(2) / "p01/0.png", tmp_path / "day.npz", **SIDES, sheet=tmp_path / "s.png")
    assert "lacks 2 of its images" in caplog.text
