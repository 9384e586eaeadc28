from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from reid_bench.contracts import UserError
from reid_bench.evaluation.features import read_features, write_features

ROWS = np.arange(6, dtype=np.float32).reshape(2, 3)


def test_a_file_is_written_at_exactly_its_path_and_read_back(tmp_path):
    about = {
        "model": "m",
        "trained_on": ("7", "张三"),
        "dataset": "regdb",
        "condition": "oracle-attributes",
        "modality": (0, 1),
        "root": "/data",
        "history": b"\x00packed\x00",
    }
    write_features(tmp_path / "new" / "mine.feat", ["a/1.jpg", "b/图 2.jpg"], ROWS, **about)
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["mine.feat"]
    found = asdict(read_features(tmp_path / "new" / "mine.feat"))
    assert found.pop("features").tolist() == ROWS.tolist()
    assert found == {"paths": ("a/1.jpg", "b/图 2.jpg"), **about}


@pytest.mark.parametrize(
    "paths", [[b"a/1.jpg", "图/2.jpg".encode()], ["a\\1.jpg", ".\\图\\2.jpg"], [["./a//1.jpg"], ["图/2.jpg"]]]
)
def test_paths_are_read_as_people_save_them(paths, tmp_path):
    np.savez_compressed(tmp_path / "f.npz", paths=paths, features=ROWS, other=np.array([{}]))
    file = read_features(tmp_path / "f.npz")
    assert (file.paths, file.condition, file.trained_on) == (("a/1.jpg", "图/2.jpg"), "plain", ())


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"paths": ["a", "./a"], "features": ROWS}, "lists a more than once"),
        ({"paths": ["a"], "features": ROWS}, r"shape \(2, 3\), for 1 paths"),
        ({"paths": ["a", "b"], "features": ROWS[:, 0]}, "one row of real numbers per path"),
        ({"paths": ["a", "b"], "features": ROWS.astype(str)}, "one row of real numbers per path"),
        ({"paths": [1, 2], "features": ROWS}, "not text"),
        ({"paths": ["a", "b"], "feats": ROWS}, "no array `features`; it holds paths, feats"),
        ({"paths": [Path("a"), Path("b")], "features": ROWS}, "`paths` holds Python objects"),
    ],
)
def test_a_wrongly_saved_file_is_explained(arrays, message, tmp_path):
    np.savez(tmp_path / "f.npz", **arrays)
    with pytest.raises(UserError, match=message):
        read_features(tmp_path / "f.npz")


def test_a_file_cut_off_anywhere_is_named(tmp_path):
    path = tmp_path / "f.npz"
    write_features(path, ["a", "b"], ROWS)
    whole = path.read_bytes()
    for length in range(0, len(whole), 37):
        path.write_bytes(whole[:length])
        with pytest.raises(UserError, match=r"f\.npz is truncated"):
            read_features(path)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match=r"cannot read .*f\.npz: No such file"):
        read_features(tmp_path / "f.npz")
