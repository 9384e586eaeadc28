import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from reid_bench.contracts import DatasetContext, Modality, UserError
from reid_bench.data.images import read_image, read_mask
from reid_bench.registry import DATASETS
from reid_bench_plugins.datasets.synthetic.camera import photograph
from reid_bench_plugins.datasets.synthetic.people import Attributes
from reid_bench_plugins.datasets.synthetic.shots import plan

SMALL = {"train_people": 3, "test_people": 2, "images": 2}
TOP = 3  # its label in a mask
LOAD = f"""
import os, pathlib, sys
from reid_bench.contracts import DatasetContext
from reid_bench.registry import DATASETS
def load():
    DATASETS.create("synthetic", DatasetContext(None, pathlib.Path(sys.argv[1])), {SMALL}, "").split(1)
"""


def load(cache, root=None, **options):
    return DATASETS.create("synthetic", DatasetContext(root, cache), SMALL | options, "dataset").split(1)


def start(cache, code):
    return subprocess.Popen([sys.executable, "-c", LOAD + code, cache])


def contents(root):
    files = (file for file in root.rglob("*") if file.is_file() and file.name not in ("lock", "checksums"))
    return {file.relative_to(root).as_posix(): file.read_bytes() for file in files}


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    return load(tmp_path_factory.mktemp("synthetic"))


def test_every_person_is_seen_by_two_cameras_of_each_modality(split):
    seen = Counter((sample.identity, sample.modality, sample.camera) for sample in split.train + split.test)
    assert Counter(modality for _, modality, _ in seen) == {Modality.VISIBLE: 10, Modality.INFRARED: 10}
    assert set(seen.values()) == {2}
    assert len({s.identity for s in split.test} - {s.identity for s in split.train}) == 2
    assert [protocol.name for protocol in split.protocols] == ["synthetic/ir-to-vis", "synthetic/vis-to-ir"]
    assert "generated" in split.note


def test_files_are_ordinary_images_and_masks_and_only_infrared_is_grey(split):
    for sample in split.train:
        image, mask = read_image(split.root / sample.path), read_mask(split.root / sample.mask)
        assert (image.shape, mask.shape) == ((128, 64, 3), (128, 64))
        assert (image == image[..., :1]).all() == (sample.modality is Modality.INFRARED)
        assert 0.1 < (mask > 0).mean() < 0.7


def test_no_picture_repeats_within_or_between_seeds(split, tmp_path):
    pictures = contents(split.root / "images"), contents(load(tmp_path, seed=1).root / "images")
    assert len({*pictures[0].values(), *pictures[1].values()}) == 2 * 5 * 4 * 2


def test_test_people_are_not_training_people_drawn_again():
    people = [shot.person for group in ("train", "test") for shot in plan(0, group, 50, 1)]
    assert len({person.girth for person in people}) == 100


def test_more_people_and_images_leave_the_others_as_they_were(split, tmp_path):
    assert contents(split.root).items() < contents(load(tmp_path, train_people=4, images=3).root).items()


def test_the_mask_covers_the_pixels_that_depend_on_the_person():
    for shot in plan(0, "train", 4, 1):
        dark, light = (replace(shot.person, colours=shot.person.colours * gain) for gain in (0, 1))
        (first, mask), (second, _) = (photograph(replace(shot, person=person)) for person in (dark, light))
        changed = abs(first.astype(int) - second).max(axis=2) > 12
        assert (changed & (mask > 0)).sum() / (changed | (mask > 0)).sum() > 0.8


@pytest.mark.parametrize("name", Attributes._fields)
def test_each_attribute_shows_in_both_modalities(name):
    shows = {modality: [] for modality in Modality}
    for shot in plan(0, "train", 10, 1):
        has = shot.person.attributes
        other = replace(shot.person, attributes=has._replace(**{name: not getattr(has, name)}))
        difference = photograph(shot)[0].astype(int) - photograph(replace(shot, person=other))[0]
        shows[shot.sample.modality].append((abs(difference).max(axis=2) > 25).sum() >= 8)
    assert min(np.mean(side) for side in shows.values()) >= 0.5  # glasses are hidden from behind


def test_the_colour_of_a_top_does_not_predict_its_infrared_brightness():
    shots = plan(0, "train", 100, 1)
    tops = np.array([image[mask == TOP].mean() for image, mask in map(photograph, shots)]).reshape(-1, 4)
    correlation = np.corrcoef(tops.T)
    assert min(correlation[0, 1], correlation[2, 3]) > 0.8
    assert abs(correlation[:2, 2:]).max() < 0.25


def test_lost_or_damaged_files_are_drawn_again_and_the_others_are_left_alone(split, tmp_path):
    again = load(tmp_path)
    (again.root / again.train[0].path).unlink()
    (again.root / again.test[0].mask).write_bytes(b"")
    with (again.root / again.test[1].path).open("r+b") as damaged:
        damaged.seek(700)
        damaged.write(bytes(100))
    kept = again.root / again.train[1].path
    before = kept.stat().st_mtime_ns
    assert contents(load(tmp_path).root) == contents(split.root)
    assert kept.stat().st_mtime_ns == before


def test_a_change_to_the_drawing_code_draws_anew(tmp_path, monkeypatch):
    before, read = load(tmp_path).root, Path.read_text
    monkeypatch.setattr(Path, "read_text", lambda file, *a: read(file, *a) + "#" * (file.name == "body.py"))
    assert load(tmp_path).root != before


def test_processes_that_follow_a_killed_one_finish_its_work_together(split, tmp_path):
    assert start(tmp_path, "pathlib.Path.replace = lambda *_: os._exit(9)\nload()").wait() == 9
    assert [process.wait() for process in [start(tmp_path, "load()") for _ in range(2)]] == [0, 0]
    assert contents(tmp_path / "synthetic" / split.root.name) == contents(split.root)


def test_drawn_data_loads_without_opencv_or_torch(split):
    assert (
        start(split.root.parents[1], "load()\nsys.exit(bool({'cv2', 'torch'} & set(sys.modules)))").wait()
        == 0
    )


def test_a_root_is_taken_for_a_forgotten_dataset_option(tmp_path):
    with pytest.raises(UserError, match=r"--root .*--dataset"):
        load(tmp_path, root=tmp_path)


def test_a_cache_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match="cannot write"):
        load(tmp_path / "file")


@pytest.mark.parametrize("option", [{"seed": -1}, {"train_people": 1}, {"images": 0}, {"test_people": 10**6}])
def test_options_out_of_range_are_refused(tmp_path, option):
    with pytest.raises(UserError, match=f"dataset.{next(iter(option))}: should be"):
        load(tmp_path, **option)
