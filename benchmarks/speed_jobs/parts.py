"""Jobs: the graph sampler's planning and each contour detector, at a usual size and at ten times that."""

from functools import partial

import numpy as np

from benchmarks.speed_jobs import JobContext, Work, one_shot_job
from benchmarks.speed_jobs.wide_inputs import SMALL_SYNTHETIC, write_parser
from reid_bench.contracts import Context


def _planning(people: int, context: JobContext) -> Work:
    from reid_bench.contracts import Pool
    from reid_bench.registry import SAMPLERS

    rng, sampler = np.random.default_rng(0), SAMPLERS.parts()["GraphSampler"]()
    pool = Pool(tuple((np.array([2 * n]), np.array([2 * n + 1])) for n in range(people)), 8, 4)
    return partial(sampler.plan, pool, rng, rng.standard_normal((2 * people, 2048), np.float32).__getitem__)


def _detecting(name: str, count: int, context: JobContext) -> Work:
    from reid_bench.data.decoding import read_and_detect
    from reid_bench.data.images import read_image, read_mask
    from reid_bench.data.splits import load_split
    from reid_bench.registry import CONTOURS

    drawn = load_split(SMALL_SYNTHETIC)
    pairs = [(read_image(drawn.root / s.path), read_mask(drawn.root / str(s.mask))) for s in drawn.train]
    options = {"checkpoint": context.folder / "schp.pth"} if name == "SCHP" else {}
    detector = CONTOURS.create(name, Context((288, 144), device=context.device), options, name)

    def work() -> dict[str, int]:
        maps = read_and_detect(
            lambda n: pairs[n % len(pairs)],
            lambda pair: detector.detect(*pair),
            range(count),
            detector,
            portable=False,
        )
        return {"images": sum(1 for _ in maps)}

    return work


JOBS = [
    *(
        one_shot_job(f"wide-graph-{n}", f"the graph sampler's plan for {n:,} people", partial(_planning, n))
        for n in (40, 400, 4_000)
    ),
    *(
        one_shot_job(
            f"wide-{name.lower()}-{n}",
            f"{name} on {n:,} images",
            partial(_detecting, name, n),
            prepare=prepare,
        )
        for name, usual, prepare in (
            ("Canny", 1_000, None),
            ("Masks", 1_000, None),
            ("SCHP", 3, write_parser),
        )
        for n in (usual, 10 * usual)
    ),
]
