"""Names, columns, labels and copies of a dataset that are not quite right."""

import os
import shutil

import numpy as np
import pytest
import trees

from reid_bench import api
from reid_bench.api import DataSpec, UserError
from reid_bench.data.names import people_named
from reid_bench.data.splits import load_split
from reid_bench.registry import DATASETS

HEADER = "path,person,camera,modality"


def load(root, people, column="", values=("",)):
    """Each person has a row in both modalities, and the next of `values` in the further `column`."""
    rows = [
        f"{n}{side}.png,{person},1,{side},{values[n % len(values)]}"
        for n, person in enumerate(people)
        for side in ("rgb", "ir")
    ]
    trees.write_lines(root / "manifest.csv", [f"{HEADER},{column}", *rows])
    return load_split(DataSpec("manifest", root))


def held_out(split):
    return {sample.identity for sample in split.test}


@pytest.mark.parametrize(
    "other",
    [
        *(f"Anna{gap}Lee" for gap in ("\u00a0", "  ", " \u200b", "\u200b", "\t", "\u3000", "\u2060 ", "")),
        *(f"Anna Lee{mark}" for mark in ("\ufeff", "\u200e", "\ufe0f", "\u3164", "\u00ad")),
        "\uff21nna Lee",
    ],
)
def test_two_forms_of_one_name_are_refused_with_both_lines(tmp_path, other):
    with pytest.raises(UserError, match=r"line 4: people .* and 'Anna Lee' \(line 2\) differ only"):
        load(tmp_path, ["Anna Lee", other], "split", ["train", "test"])


def test_a_name_keeps_its_odd_characters_and_finds_its_attributes(tmp_path):
    (tmp_path / "attributes.csv").write_text("person,hat\nAnna Lee,1")
    split = load(tmp_path, ["Anna\u00a0Lee", "Änna Lee"], "split", ["train", "test"])
    assert {(s.identity, s.attributes) for s in split.train} == {("Anna\u00a0Lee", (1,))}


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("subset", ["train", "gallery"]),
        ("set", ["train", "val"]),
        ("set", ["A", "B"]),
        ("is_train", ["1", "0"]),
        ("isTest", ["", "x"]),
        ("Used for training?", ["yes", "no"]),
        ("seen in training run", ["True", "False"]),
        ("fold", ["0", "1", "2"]),
        ("official_split", ["1", "2"]),
        ("split\u200b", ["train", "test"]),
        ("train/test", ["a", "b"]),
        ("role", ["query", "gallery", ""]),
        ("phase", ["TR", "TE"]),
        ("usage", ["test"]),
        ("group", ["Training set", "rest"]),
        ("folder", ["bounding_box_train", "bounding_box_test"]),
        ("", ["train", "test"]),
    ],
)
def test_a_column_that_looks_like_a_split_is_never_ignored(tmp_path, column, values):
    with pytest.raises(UserError, match="looks like a split"):
        load(tmp_path, "abcdef", column, values)


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("occluded", ["1", "0"]),
        ("valid", ["1", "0"]),
        ("status", ["valid", "invalid"]),
        ("test_date", ["2024-01-02", "2024-01-03"]),
        ("camera_set", ["north", "south"]),
        ("dataset", ["ward"]),
        ("place", ["train station", "street"]),
        ("came by", ["train", "bus", "car"]),
        ("notes", ["test shot", ""]),
        ("subset", [""]),
    ],
)
def test_an_ordinary_column_changes_nothing(tmp_path, column, values):
    assert held_out(load(tmp_path, "abcdef", column, values)) == held_out(load(tmp_path, "abcdef"))


def test_a_second_split_column_must_not_test_someone_who_is_trained_on(tmp_path):
    assert held_out(load(tmp_path, "abc", "split,role", ["train,val", "test,query", "train,train"])) == {"b"}
    with pytest.raises(UserError, match="line 6: column 'is_train' holds 0"):
        load(tmp_path, "abc", "split,is_train", ["train,1", "test,0", "train,0"])


def test_a_split_in_the_attribute_table_is_not_ignored(tmp_path):
    (tmp_path / "attributes.csv").write_text("person,hat,split\n" + "".join(f"{p},1,test\n" for p in "abcd"))
    with pytest.raises(UserError, match=r"attributes\.csv, line \d: column 'split' holds test"):
        load(tmp_path, "abcd")


def test_folders_named_train_and_test_are_said_not_to_be_the_split(tmp_path, caplog):
    rows = [f"{f}/{p}{m}.png,{f}{p},1,{m}" for f in ("train", "test") for p in "ab" for m in ("rgb", "ir")]
    trees.write_lines(tmp_path / "manifest.csv", [HEADER, *rows])
    assert "folders test, train are not the split" in load_split(DataSpec("manifest", tmp_path)).note
    assert "Add a split column" in caplog.text


@pytest.mark.parametrize("label", ["-1", "-1.0", "-001", "Unknown", "junk", "distractor", "N/A", "NaN", "?"])
def test_junk_is_neither_trained_on_nor_scored_and_every_score_says_so(tmp_path, label):
    split = load(tmp_path, ["Nan", "0", label, label], "split", ["train", "test"])
    assert [sample.identity for sample in split.train + split.test] == ["Nan", "Nan", "0", "0"]
    assert f"4 labelled {label}." in split.note


def test_the_people_held_out_of_a_manifest_stay_as_they_were(tmp_path):
    assert held_out(load(tmp_path, [*"abcdefg", "-1"])) == {"a", "b", "d", "e"}


@pytest.mark.parametrize(
    ("names", "people", "meant"),
    [
        (["3", "4.0"], ["0003", "0004", "0005"], {"0003", "0004"}),
        (["7"], ["7", "007"], {"7"}),
        (["9", "id-10"], ["p09", "10", "p11"], {"p09", "10"}),
        (["a1", "-1"], ["b1", "c-1"], set()),
    ],
)
def test_numbers_stand_for_names_where_nobody_has_that_very_name(names, people, meant):
    assert people_named(names, people, by_number=True) == meant


def features_of(split, file):
    paths = [sample.path for sample in split.test]
    np.savez(file, paths=paths, features=np.random.default_rng(0).normal(size=(len(paths), 4)))
    return file


def test_an_emptied_camera_folder_is_named_by_check_and_with_the_scores(cli, tmp_path, monkeypatch):
    root = trees.sysu(tmp_path / "data", official=False)
    counts = {("test", "people"): 4, ("test", "infrared"): 16}
    monkeypatch.setattr(DATASETS.find("sysu", ""), "published", counts)
    where = ["--dataset", "sysu", "--root", root]
    assert cli("check", *where).out.endswith("No faults.\n")
    for folder in (root / "cam6").glob("001[0-2]"):
        shutil.rmtree(folder)
    assert "test infrared: 10, but 16 published" in load_split(DataSpec("sysu", root)).note
    shutil.rmtree(root / "cam6/0009")
    file = features_of(load_split(DataSpec("sysu", root)), tmp_path / "f.npz")
    for outcome in (cli("check", *where), cli("score", file, *where)):
        assert outcome.status == 0 and "No faults" not in outcome.out
        assert "no test image in cam6." in outcome.out and "8, but 16 published" in outcome.out


def test_llcm_names_every_empty_folder_but_the_one_that_is_published_so(tmp_path, caplog):
    root = trees.llcm(tmp_path, images=1)
    for person in (root / "test_nir/cam2").iterdir():
        shutil.rmtree(person)
    note = load_split(DataSpec("llcm", root)).note
    assert "test_nir/cam2, test_nir/cam4" in note and "test infrared: 4, but 7,166 published" in note
    assert note in caplog.text


def test_a_latin_1_folder_is_checked_and_scored_and_a_run_stops_before_any_work(cli, tmp_path):
    root = trees.manifest(tmp_path / os.fsdecode(b"caf\xe9"))
    where = ["--dataset", "manifest", "--root", root]
    assert "caf\\xe9" in cli("check", *where).out
    file = features_of(load_split(DataSpec("manifest", root)), root / "f.npz")
    assert "manifest/ir-to-vis" in cli("score", file, *where).out
    with pytest.raises(UserError, match=r"--root .*caf\\xe9: that name is not UTF-8.*Rename"):
        api.run("smoke", DataSpec("manifest", root), out=tmp_path / "runs")
    assert not (tmp_path / "runs").exists()
