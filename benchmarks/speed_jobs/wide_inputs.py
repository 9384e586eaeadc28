"""What the jobs without a peer run on: crops, a tiny run, and checkpoints in other authors' layouts."""

import io
import runpy
import shutil
from pathlib import Path
from typing import Any

from benchmarks.speed_jobs import Setting
from reid_bench.contracts import DataSpec

DRAWN = DataSpec(options={"train_people": 4, "test_people": 2})


def write_crops(count: int, setting: Setting) -> None:
    """A manifest of JPEG crops, 20 a person. Four people in five train.

    They show 40 pictures, none in two sides or modalities. No two files are equal, so each is decoded.
    """
    from PIL import Image

    from reid_bench.data.splits import load_split

    drawn = load_split(DRAWN)
    lines = ["path,person,camera,modality,split"]
    for folder in ("visible", "infrared"):
        (setting.folder / folder).mkdir()
    jpegs = [io.BytesIO() for _ in range(40)]
    for sample, jpeg in zip(drawn.train, jpegs, strict=False):
        Image.open(drawn.root / sample.path).resize((120, 300)).save(jpeg, "JPEG")
    for n in range(count):
        person, side = n // 20, ("visible", "infrared")[n % 2]
        jpeg = jpegs[n % 20 + 20 * (person % 5 > 0)]
        (setting.folder / side / f"{n}.jpg").write_bytes(jpeg.getvalue() + b"%d" % n)
        lines.append(f"{side}/{n}.jpg,{person},1,{side},{'train' if person % 5 else 'test'}")
    (setting.folder / "manifest.csv").write_text("\n".join(lines))


def write_model(setting: Setting, suite: str, data: DataSpec, row: str, **options: Any) -> None:
    """Runs one row into `runs/`, and copies its run to `model/`."""
    from reid_bench import api

    runs = setting.folder / "runs"
    board = api.run(suite, data, rows=[row], out=runs, **options).leaderboard
    assert board is not None
    shutil.copytree(runs / board.rows()[0]["runs"][0], setting.folder / "model")


def write_run(count: int, setting: Setting) -> None:
    """The crops and a tiny model of them, so that the time is not the network's."""
    write_crops(count, setting)
    write_model(setting, "smoke", DataSpec("manifest", setting.folder), "GSMEN")


def write_checkpoint(count: int, setting: Setting) -> None:
    """The crops, and `agw.t` with random weights."""
    import torch

    write_crops(count, setting)
    network = runpy.run_path(str(Path(__file__).parents[2] / "tests" / "theirs.py"))["agw"]()
    torch.save({"net": network.state_dict()}, setting.folder / "agw.t")


def write_imported(setting: Setting) -> None:
    """`model/`, a ResNet-50."""
    from reid_bench import api

    write_checkpoint(20, setting)
    api.import_checkpoint(setting.folder / "agw.t", "agw", setting.folder / "model")


def write_parser(setting: Setting) -> None:
    """`schp.pth`, with random weights."""
    import torch

    from reid_bench_plugins.contours.schp.network import Network

    weights = {name: x for name, x in Network(20).state_dict().items() if "num_batches" not in name}
    torch.save({"state_dict": weights}, setting.folder / "schp.pth")


def write_plugin(setting: Setting) -> None:
    """`mine.py`: a built-in loss under another name."""
    from reid_bench_plugins.losses import triplet

    source = Path(triplet.__file__).read_text()
    (setting.folder / "mine.py").write_text(source.replace("class Triplet", "class Mine"))
