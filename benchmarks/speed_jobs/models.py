"""Jobs: training and embedding at paper scale, from image files. Pass `--device cuda` for a GPU."""

from functools import partial
from typing import Any

from benchmarks.speed_jobs import Job, JobContext, Work, plain_loop
from benchmarks.speed_jobs.model_inputs import paper_setup, write_images
from benchmarks.speed_jobs.wide_inputs import SMALL_SYNTHETIC, write_model

BATCH = 64


def _steps(context: JobContext) -> int:
    return 1 if context.device == "cpu" else 30


def _test_images(context: JobContext) -> int:
    return 256 if context.device == "cpu" else 8192


def _counted(work: Work, images: int) -> Work:
    def counted() -> dict[str, int]:
        work()
        return {"images": images}

    return counted


def our_training(method: str, context: JobContext, **changes: object) -> Work:
    from reid_bench.data.source import image_sources
    from reid_bench.engine.allocator import keeping_memory
    from reid_bench.engine.hardware import Hardware
    from reid_bench.engine.trainer import Trainer

    context.exit_stack.enter_context(keeping_memory())  # as in a run
    config, split = paper_setup(method, context, sampler="RandomSampler", **changes)
    trainer = Trainer(config, split, 0, Hardware.choose(context.device, config.train.precision))
    source, _ = image_sources(config, split, trainer.context)

    def work() -> None:
        for _ in range(_steps(context)):
            trainer.train_step(source)
        trainer.hardware.wait()

    return _counted(work, BATCH * _steps(context))


def plain_training(method: str, tuned: bool, context: JobContext) -> Work:
    config, split = paper_setup(method, context)
    work = plain_loop.training(config, split, context.device, _steps(context), tuned=tuned)
    return _counted(work, 2 * config.batch.people * config.batch.images * _steps(context))


def write_untrained(context: JobContext) -> None:
    """Writes the images, and an untrained run of AGW in `model/`."""
    write_images(_test_images(context), context)
    changes = {"backbone.weights": "random", "train.steps": 0}
    write_model(
        context, "methods", SMALL_SYNTHETIC, "AGW", scale="paper", changes=changes, device=context.device
    )


def our_embedding(context: JobContext) -> Work:
    from reid_bench import api

    model, data = (
        api.load_model(context.folder / "model", device=context.device),
        api.DataSpec("manifest", context.folder),
    )
    return lambda: {"images": len(api.embed(model, data).paths)}


def plain_embedding(context: JobContext) -> Work:
    config, split = paper_setup("agw", context)
    return _counted(plain_loop.embedding(config, split, context.device), len(split.test))


def _training(name: str, method: str, against: str, tuned: bool, speedup: float, **changes: Any) -> Job:
    return Job(
        name,
        f"training steps of {method.upper()}, batch 64, against {against}",
        partial(our_training, method, **changes),
        partial(plain_training, method, tuned),
        partial(write_images, 32),
        speedup=speedup,
        warmups=2,  # the heap grows during the first two steps
        repeats=3,
    )


EMBED = Job(
    "embed",
    "features of AGW from image files, against plain fp32 in batches of 64",
    our_embedding,
    plain_embedding,
    write_untrained,
    speedup=3,
    repeats=3,
)
JOBS = [
    _training("train-agw", "agw", "a plain fp32 loop", False, 5),
    _training("train-agw-autocast", "agw", "that loop with autocast and channels-last", True, 1.3),
    _training("train-gsmen", "gsmen", "a plain fp32 loop", False, 3),
    _training("train-daemcl", "daemcl", "a plain fp32 loop", False, 3),
    _training(
        "train-fp32", "agw", "the same, with ours in fp32 too", False, 1, **{"train.precision": "fp32"}
    ),
    EMBED,
]
