"""Jobs: whole `run` commands from image files, with their start-up apart. `gpu` names those for a GPU."""

import json
import statistics
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.speed_jobs import Job, JobContext, Work, cli_process, models, one_shot_job
from benchmarks.speed_jobs.model_inputs import write_images

ROWS = "AGW CAJ Hc-Tri MMN MPANet PMT DEEN SAAI DNS MFENet DAEMCL GSMEN Combined".split()  # noqa: SIM905
_SEEDS = 3


def paper_run(row: str, options: tuple[str, ...], context: JobContext) -> Work:
    """Gives the rate of the later steps, and the seconds that the command takes beyond that rate."""
    steps = 3 if context.device == "cpu" else 200
    changes = ["backbone.weights=random", "contour=Masks"]

    def work() -> dict[str, float]:
        out, begun = Path(tempfile.mkdtemp(dir=context.folder)), time.perf_counter()
        cli_process(
            *("run", "--suite", "methods", "--rows", row, "--scale", "paper", "--steps", steps, "--out", out),
            *("--dataset", "manifest", "--root", context.folder, "--device", context.device, *options),
            *(word for change in changes for word in ("--set", change)),
        )()
        seconds = time.perf_counter() - begun
        (folder,) = (file.parent for file in out.glob("*/record.json"))
        record = json.loads((folder / "record.json").read_text())
        batch, paths = record["config"]["batch"], record["provenance"]["paths"]
        points = [json.loads(line) for line in (folder / "curves.jsonl").read_text().splitlines()]
        rate = statistics.median(x["images_per_second"] for x in points[len(points) // 2 :])
        images = steps * 2 * batch["people"] * batch["images"]
        taken = {f"share {path}": count / steps for path, count in paths.items() if path != "plain"}
        return {"rate": rate, "start-up and scoring s": seconds - images / rate, **taken}

    return work


def ablation(seeds: int, options: tuple[str, ...], context: JobContext) -> Work:
    """With fewer than all the seeds, its rate stands for theirs."""
    listed = ",".join(map(str, range(seeds)))

    def work() -> dict[str, float]:
        out = tempfile.mkdtemp(dir=context.folder)
        cli_process(
            "run",
            "--suite",
            "ablation",
            "--seeds",
            listed,
            "--device",
            context.device,
            "--out",
            out,
            *options,
        )()
        return {"images": seeds * 8 * 100 * models.BATCH}

    return work


def _against_plain(name: str, row: str, speedup: float, *options: str, autocast: bool = False) -> Job:
    loop = "the plain loop with autocast" if autocast else "a plain fp32 loop"
    return one_shot_job(
        f"gpu-{name}",
        f"a {'long' if options else 'short'} `run` of {row} at paper scale, against {loop}",
        partial(paper_run, row, options),
        partial(_warmed, partial(models.plain_training, row.lower(), autocast)),
        partial(write_images, 32),
        speedup=speedup,
    )


def _warmed(setup: partial[Work], context: JobContext) -> Work:
    work = setup(context)
    work()
    return work


_AS_IF_LONG = ("--set", "train.compile=true")  # what a long run does by itself
JOBS = [
    *(
        one_shot_job(
            f"run-{row.lower()}",
            f"a whole `run` of {row} at paper scale",
            partial(paper_run, row, ()),
            prepare=partial(write_images, 32),
        )
        for row in ROWS
    ),
    _against_plain("short-agw", "AGW", 3),
    _against_plain("short-deen", "DEEN", 3),
    _against_plain("short-gsmen", "GSMEN", 4),
    _against_plain("short-pmt", "PMT", 2, autocast=True),
    _against_plain("short-daemcl", "DAEMCL", 2, autocast=True),
    replace(models.EMBED, name="gpu-embed", repeats=1, only_when_named=True),
    one_shot_job(
        "gpu-ablation",
        "`run --suite ablation --seeds 0,1,2 --jobs auto`, against one seed with --no-fast",
        partial(ablation, _SEEDS, ("--jobs", "auto")),
        partial(ablation, 1, ("--no-fast",)),
        speedup=4,
    ),
    _against_plain("long-agw", "AGW", 5, *_AS_IF_LONG),
    _against_plain("long-deen", "DEEN", 5, *_AS_IF_LONG),
    _against_plain("long-gsmen", "GSMEN", 4, *_AS_IF_LONG),
    _against_plain("long-pmt", "PMT", 2, *_AS_IF_LONG, autocast=True),
    _against_plain("long-daemcl", "DAEMCL", 2, *_AS_IF_LONG, autocast=True),
]
