import json
import subprocess
import sys

import numpy as np
import pytest
from scipy.io import savemat

from reid_bench.api import DataSpec, UserError, score
from reid_bench.evaluation.features import write_features

PLUGIN = """
from reid_bench.contracts import Dataset, Modality, Sample, Split, all_against_all
from reid_bench.registry import DATASETS

@DATASETS.register_module("halves")
class Halves(Dataset):
    "People 1 and 2 are the test set of trial 1, and 3 and 4 that of trial 2."
    trials = (1, 2)

    def __init__(self, context):
        self.root = context.root

    def split(self, trial):
        first, second = (
            tuple(
                Sample(f"cam{c}/{p}/{n}.jpg", p, c, Modality(c == "3"))
                for p in people for c in "13" for n in "ba"
            )
            for people in ("12", "34")
        )
        train, test = (second, first) if trial == 1 else (first, second)
        return Split(self.root, train, test, all_against_all("halves", test), note="The data is invented.")
"""
ANGLES = {
    **{"cam1/1/a.jpg": 0, "cam1/1/b.jpg": 30, "cam1/2/a.jpg": 20, "cam1/2/b.jpg": 90},
    **{"cam3/1/a.jpg": 1, "cam3/1/b.jpg": 2, "cam3/2/a.jpg": 3, "cam3/2/b.jpg": 80},
}
PATHS = list(ANGLES)
ROWS = np.array([[np.cos(angle), np.sin(angle)] for angle in np.radians([*ANGLES.values()])], np.float32)
# The four infrared queries find their matches at places (1, 3), (1, 3), (2, 4) and (1, 3).
EXPECTED = {"rank1": 75, "rank5": 100, "rank10": 100, "rank20": 100, "mAP": 75, "mINP": 62.5}


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    from reid_bench.registry import load_plugin

    path = tmp_path_factory.mktemp("plugin") / "halves.py"
    path.write_text(PLUGIN)
    load_plugin(path)
    yield path
    path.write_text("")
    load_plugin(path)


@pytest.fixture
def data(plugin, tmp_path):
    return DataSpec("halves", tmp_path)


@pytest.fixture
def file(tmp_path):
    write_features(tmp_path / "f.npz", PATHS, ROWS)
    return tmp_path / "f.npz"


@pytest.fixture
def arguments(file, plugin):
    return ["score", file, "--dataset", "halves", "--root", file.parent, "--trial", 1, "--plugin", plugin]


def test_json_holds_the_scores_alone_and_the_process_imports_no_torch(arguments):
    program = "import sys; sys.modules['torch'] = None; from reid_bench.cli import main; main()"
    command = [sys.executable, "-c", program, *map(str, arguments), "--format", "json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["halves/ir-to-vis"] == pytest.approx(EXPECTED)
    assert "The data is invented." in done.stderr


def test_the_table_shows_the_condition_and_the_note(cli, arguments):
    out = cli(*arguments).out
    assert "halves/ir-to-vis 75.00 100.00 100.00 100.00 75.00 62.50" in " ".join(out.replace("|", "").split())
    assert "halves, trial 1: plain" in out
    assert out.endswith("The data is invented.\n")
    assert "halves, trial 1: reranked" in cli(*arguments, "--rerank").out


def test_features_of_another_condition_are_marked(cli, arguments, file):
    write_features(file, PATHS, ROWS, condition="oracle-attributes")
    outcome = cli(*arguments)
    assert "trial 1: oracle-attributes" in outcome.out
    assert "holds oracle-attributes features" in outcome.err


def test_absolute_paths_and_extra_images_change_nothing(data, file):
    paths = [str(data.root / path) for path in [*PATHS, "cam1/3/a.jpg"]]
    np.savez(file, paths=paths[::-1], features=np.vstack([ROWS, [np.nan, 0]])[::-1])
    assert score(file, data, trial=1)["halves/ir-to-vis"] == pytest.approx(EXPECTED)


def test_one_image_under_two_spellings_is_refused(data, file):
    write_features(file, [*PATHS, str(data.root / PATHS[0])], ROWS[[*range(8), 1]])
    with pytest.raises(UserError, match=r"lists cam1/1/a\.jpg more than once"):
        score(file, data, trial=1)


def test_a_test_image_without_a_feature_is_named(data, file):
    write_features(file, PATHS[1:], ROWS[1:])
    with pytest.raises(UserError, match=r"1 of the 8 test images, such as cam1/1/a\.jpg"):
        score(file, data, trial=1)


def test_paths_under_another_root_are_shown(data, file):
    write_features(file, [f"/elsewhere/{path}" for path in PATHS], ROWS)
    with pytest.raises(UserError, match=r"paths look like /elsewhere/cam1/1/a\.jpg"):
        score(file, data, trial=1)


def test_a_dataset_with_several_trials_needs_one_named(data, file):
    with pytest.raises(UserError, match=r"Give --trial \(1 to 2\)"):
        score(file, data)


def test_a_model_is_not_scored_on_people_it_trained_on(data, file):
    write_features(file, PATHS, ROWS, dataset="halves", trained_on=["2", "3"])
    with pytest.raises(UserError, match="trained on test person 2,"):
        score(file, data, trial=1)


@pytest.mark.parametrize(("dataset", "people"), [("halves", ["3", "4"]), ("other", ["1", "2"])])
def test_other_people_and_namesakes_in_other_datasets_are_no_leak(dataset, people, data, file):
    write_features(file, PATHS, ROWS, dataset=dataset, trained_on=people)
    assert score(file, data, trial=1)["halves/ir-to-vis"] == pytest.approx(EXPECTED)


def save_camera(path, *people):
    cells = np.empty((len(people), 1), object)
    for number, rows in enumerate(people):
        cells[number, 0] = rows.astype(float)
    savemat(path, {"feature": cells})


@pytest.fixture
def cameras(tmp_path):
    first, third = tmp_path / "my_cam_net_cam1.mat", tmp_path / "my_cam_net_cam3.mat"
    save_camera(first, ROWS[:2], ROWS[2:4], np.empty((0, 0)))
    save_camera(third, ROWS[4:6], ROWS[6:])
    return first, third


def test_matlab_files_score_as_the_same_features_do(data, cameras):
    assert score(cameras[1], data, trial=1)["halves/ir-to-vis"] == pytest.approx(EXPECTED)


def test_matlab_rows_follow_the_sorted_file_names(data, cameras):
    save_camera(cameras[1], ROWS[4:6] * [[1], [np.nan]], ROWS[6:])
    with pytest.raises(UserError, match=r"cam3/1/b\.jpg holds NaN"):
        score(cameras[0], data, trial=1)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.unlink(), r"no .*cam3\.mat"),
        (lambda path: path.write_bytes(path.read_bytes()[:200]), r"cam3\.mat is truncated"),
        (lambda path: savemat(path, {"feature": ROWS}), "no cell array `feature`"),
        (lambda path: save_camera(path, ROWS[:2]), "person 2 has 2 images in camera 3"),
        (lambda path: save_camera(path, ROWS[:3], ROWS[:2]), "person 1 has 2 images in camera 3"),
        (lambda path: save_camera(path, np.ones((2, 5)), ROWS[:2]), "all of one length"),
    ],
)
def test_a_faulty_matlab_file_is_named(spoil, message, data, cameras):
    spoil(cameras[1])
    with pytest.raises(UserError, match=message):
        score(cameras[0], data, trial=1)


def test_what_a_plugin_has_written_to_an_open_file_survives_the_exit(tmp_path):
    (tmp_path / "mine.py").write_text("LOG = open('log.txt', 'w')\ndef note(x): LOG.write(x)\nnote('kept')")
    command = [sys.executable, "-c", "from reid_bench.cli import main; main()", "score", "none.npz"]
    subprocess.run([*command, "--dataset", "manifest", "--plugin", "mine.py"], cwd=tmp_path, check=False)
    assert (tmp_path / "log.txt").read_text() == "kept"
