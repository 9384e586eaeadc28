"""Jobs without a peer, each at a usual size and at ten times that, to show how time and memory grow."""

import os
import shutil
from functools import partial

import numpy as np

from benchmarks.speed_jobs import Job, Setting, Work, reid_bench

SYSU_IMAGES = 45_863


def write_crops(count: int, setting: Setting) -> None:
    """A manifest of JPEG crops, 20 a person. Four fifths of the people train."""
    from PIL import Image

    from reid_bench.contracts import DataSpec
    from reid_bench.data.splits import load_split

    drawn = load_split(DataSpec(options={"train_people": 4, "test_people": 2}))
    lines = ["path,person,camera,modality,split"]
    for folder in ("visible", "infrared"):
        (setting.folder / folder).mkdir()
    for n in range(count):
        sample, person = drawn.train[n % len(drawn.train)], n // 20
        side = ("visible", "infrared")[n % 2]
        if n < len(drawn.train):
            Image.open(drawn.root / sample.path).resize((120, 300)).save(setting.folder / f"{n}.jpg")
        os.link(setting.folder / f"{n % len(drawn.train)}.jpg", setting.folder / side / f"{n}.jpg")
        lines.append(f"{side}/{n}.jpg,{person},1,{side},{'train' if person % 5 else 'test'}")
    (setting.folder / "manifest.csv").write_text("\n".join(lines))


def write_model(count: int, setting: Setting) -> None:
    """The crops, and in `model/` a tiny run, so that the time is the command's and not the network's."""
    from reid_bench import api

    write_crops(count, setting)
    data, runs = api.DataSpec(options={"train_people": 4, "test_people": 2}), setting.folder / "runs"
    board = api.run("smoke", data, rows=["DAEMCL"], out=runs).leaderboard
    assert board is not None
    shutil.copytree(runs / board.rows()[0]["runs"][0], setting.folder / "model")


def _command(words: str, setting: Setting) -> Work:
    return reid_bench(*(word.replace("@", str(setting.folder)) for word in words.split()))


def _indexing(setting: Setting) -> Work:
    from reid_bench.contracts import DataSpec
    from reid_bench.data.splits import load_split

    return partial(load_split, DataSpec("manifest", setting.folder))


def _planning(people: int, setting: Setting) -> Work:
    from reid_bench.contracts import Pool
    from reid_bench.registry import SAMPLERS

    rng, sampler = np.random.default_rng(0), SAMPLERS.parts()["GraphSampler"]()
    pool = Pool(tuple((np.array([2 * n]), np.array([2 * n + 1])) for n in range(people)), 8, 4)
    return partial(sampler.plan, pool, rng, rng.standard_normal((2 * people, 2048), np.float32).__getitem__)


def _detecting(name: str, count: int, setting: Setting) -> Work:
    from reid_bench.contracts import Context, DataSpec
    from reid_bench.data.images import read_image, read_mask
    from reid_bench.data.splits import load_split
    from reid_bench.registry import CONTOURS

    drawn = load_split(DataSpec(options={"train_people": 4, "test_people": 2}))
    pairs = [(read_image(drawn.root / s.path), read_mask(drawn.root / str(s.mask))) for s in drawn.train]
    detector = CONTOURS.create(name, Context((288, 144)), {}, name)
    return lambda: all(detector.detect(*pairs[n % len(pairs)]).size for n in range(count))


def _first_steps(setting: Setting) -> Work:
    from benchmarks.speed_jobs.models import our_training

    return our_training("agw", setting)


WIDE = partial(Job, warmups=0, repeats=1, only_when_named=True)
_DATA = "--dataset manifest --root @"
_COMMANDS = {
    "check": (f"check {_DATA}", write_crops),
    "start": (f"run --suite smoke --rows GSMEN {_DATA} --out @/runs --dry-run", write_crops),
    "embed": ("embed @/model --images @/visible --modality visible --out @/f.npz", write_model),
    "search": (
        "search @/model --query @/infrared --query-modality infrared --gallery @/visible "
        "--gallery-modality visible --format json",
        write_model,
    ),
}
JOBS = [
    *(
        WIDE(
            f"wide-{name}-{count}",
            f"`{words.split()[0]}` with {count:,} images",
            partial(_command, words),
            prepare=partial(write, count),
        )
        for name, (words, write) in _COMMANDS.items()
        for count in (2_000, 20_000)
    ),
    *(
        WIDE(f"wide-graph-{n}", f"the graph sampler's plan for {n:,} people", partial(_planning, n))
        for n in (400, 4_000)
    ),
    *(
        WIDE(f"wide-{name.lower()}-{n}", f"{name} on {n:,} images", partial(_detecting, name, n))
        for name in ("Canny", "Masks")
        for n in (1_000, 10_000)
    ),
    WIDE(
        "wide-export",
        "`export` of a tiny model",
        partial(_command, "export @/model --out @/m.onnx"),
        prepare=partial(write_model, 20),
    ),
    WIDE(
        "wide-index",
        "indexing 45,863 images",
        _indexing,
        prepare=partial(write_crops, SYSU_IMAGES),
        seconds=1,
    ),
    WIDE(
        "large-training",
        "a step of AGW on 45,863 images",
        _first_steps,
        prepare=partial(write_crops, SYSU_IMAGES),
        peak_gb=8,
    ),
]
