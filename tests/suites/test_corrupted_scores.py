"""`--corruptions` scores finished runs on corrupted pictures."""

import shutil
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest
import tiny
from PIL import Image
from retested import IR, by_hand, objects, one, other_site

from reid_bench import api
from reid_bench.contracts import DataSpec, Modality
from reid_bench.data.corruptions import CORRUPTIONS, Corruption, corrupted
from reid_bench.data.images import read_image
from reid_bench.deploy import reading, retesting
from reid_bench.results.queries import read_person_sums


def test_each_corruption_scores_as_a_folder_of_such_files_does_and_the_mean_is_theirs(tmp_path):
    """The model has a contour stream and resizes, so both must follow the corruption."""
    site, out = other_site(tmp_path / "site", train=4), tmp_path / "runs"
    run = tiny.run_row("B+CEM", site, out, "contour=Canny", corruptions=True)
    found = {
        (x["corruption"], x["strength"]): x
        for x in objects(out, conditions="corrupted")
        if IR in x["protocol"]
    }
    mean = found.pop((None, None))
    assert list(found) == list(CORRUPTIONS) and mean["protocol"] == IR
    assert mean["mAP"] == pytest.approx(fmean(x["mAP"] for x in found.values()))
    model = api.load_model(run)
    for corruption in (Corruption("noise", 2), Corruption("low-light", 3), Corruption("occlusion", 1)):
        copy = shutil.copytree(site, tmp_path / corruption.name)
        for side in Modality:
            for file in copy.glob(f"images/cam{side + 1}/*/*.png"):
                Image.fromarray(corrupted(read_image(file), side, [corruption])[0]).save(file)
        expected = by_hand(model, DataSpec("manifest", copy), tmp_path)[IR]
        assert {metric: found[corruption][metric] for metric in expected} == pytest.approx(expected)


def test_images_are_decoded_once_and_more_passes_give_the_same_scores(study, monkeypatch):
    study.run("--rows A")
    shutil.copytree("runs", "again")
    opened = []
    monkeypatch.setattr(reading, "read_image", lambda file: opened.append(file) or read_image(file))
    study.run("--rows A --corruptions")
    assert len(opened) == len(set(opened)) == 16
    monkeypatch.setattr(
        retesting, "_FEATURE_BYTES", 4 * next(Path("runs").glob("*/features.npz")).stat().st_size
    )
    study.run("--rows A --corruptions --out again")
    assert len(opened) == 16 + 5 * 16
    assert objects("again") == objects()


def test_the_means_interval_rests_on_each_persons_mean_over_the_corruptions(study):
    study.run("--rows A --corruptions")
    stored = read_person_sums(next(Path("runs").glob("*/retests/*")))
    sums = {protocol: stored.sums[place] for (_, protocol), place in stored.keys.items()}
    singles = [sums[f"{IR}/{name}-{strength}"] for name, strength in CORRUPTIONS]
    np.testing.assert_allclose(sums[IR], np.mean(singles, axis=0))


def test_a_row_that_reads_masks_says_that_they_stay_clean(people, tmp_path):
    tiny.run_row("B+CEM", people, tmp_path, "contour=Masks", corruptions=True)
    assert one("corrupted", tmp_path, "B+CEM")["remarks"] == [
        "its masks are not corrupted, which favours it."
    ]
