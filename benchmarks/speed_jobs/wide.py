"""Jobs: each command and its Python function on growing inputs, to show how time and memory grow."""

import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.speed_jobs import Job, JobContext, Work, cli_process
from benchmarks.speed_jobs.commands import write_runs
from benchmarks.speed_jobs.wide_inputs import (
    write_checkpoint,
    write_crops,
    write_imported,
    write_plugin,
    write_run,
)
from reid_bench import api

Call = Callable[[Path], object]  # takes a new empty folder. In a command line, NEW stands for it
Prepare = Callable[[JobContext], object]

DATA, _DATA = api.DataSpec("manifest", Path()), "--dataset manifest --root ."
SIZES = (200, 2_000, 20_000)


def _with_empty_cache(call: Call, context: JobContext) -> Work:
    """Returns work that makes each call with a new output folder and an empty cache."""
    os.chdir(context.folder)

    def work() -> None:
        new = Path(tempfile.mkdtemp(dir=context.folder))
        os.environ["REID_BENCH_CACHE"] = str(new / "cache")
        call(new)

    return work


def _job(name: str, what: str, words: str, function: Call, prepare: Prepare | None) -> Job:
    def command(new: Path) -> object:
        return cli_process(*(word.replace("NEW", str(new)) for word in words.split()))()

    return Job(
        f"wide-{name}",
        f"`{words.split()[0]}` {what}",
        partial(_with_empty_cache, command),
        function=partial(_with_empty_cache, function),
        prepare=prepare,
        repeats=1,
        only_when_named=True,
    )


def _at_each_size(
    name: str,
    words: str,
    function: Call,
    write: Callable[[int, JobContext], object],
) -> list[Job]:
    return [_job(f"{name}-{n}", f"with {n:,} images", words, function, partial(write, n)) for n in SIZES]


def _export(name: str, what: str, prepare: Prepare) -> Job:
    words = "export model --out NEW/m.onnx"
    return _job(f"export-{name}", what, words, lambda new: api.export("model", new / "m.onnx"), prepare)


JOBS = [
    *_at_each_size("check", f"check {_DATA}", lambda _: api.check(DATA), write_crops),
    *_at_each_size(
        "plan",
        f"run --suite smoke --rows GSMEN {_DATA} --out NEW --dry-run",
        lambda new: api.plan("smoke", DATA, rows=["GSMEN"], out=new),
        write_crops,
    ),
    *_at_each_size(
        "run",
        f"run --suite smoke --rows GSMEN {_DATA} --out NEW",
        lambda new: api.run("smoke", DATA, rows=["GSMEN"], out=new),
        write_crops,
    ),
    *_at_each_size(
        "embed",
        "embed model --images visible --modality visible --out NEW/f.npz",
        lambda new: api.embed("model", images="visible", modality="visible", out=new / "f.npz"),
        write_run,
    ),
    *_at_each_size(
        "search",
        "search model --query infrared --query-modality infrared "
        "--gallery visible --gallery-modality visible",
        lambda _: api.search(
            "model", "infrared", "visible", query_modality="infrared", gallery_modality="visible"
        ),
        write_run,
    ),
    *_at_each_size("report", "report runs", lambda _: api.report("runs"), write_run),
    *_at_each_size(
        "import",
        f"import agw.t --method agw --out NEW/old {_DATA}",
        lambda new: api.import_checkpoint("agw.t", "agw", new / "old", DATA),
        write_checkpoint,
    ),
    _export("tiny", "of a ResNet-18 with a contour stream", partial(write_run, 200)),
    _export("agw", "of AGW's ResNet-50", write_imported),
    *(
        _job(
            f"leaderboard-{3 * n}",
            f"of {3 * n} runs",
            "leaderboard .",
            lambda _: str(api.leaderboard(".")),
            partial(write_runs, n),
        )
        for n in (2, 20, 200)
    ),
    *(
        _job(
            f"leaderboard-{layout}",
            f"of 600 runs in the {layout} layout, as LaTeX",
            f"leaderboard . --layout {layout} --format latex",
            partial(lambda chosen, _: api.leaderboard(".", layout=chosen).render("latex"), layout),
            partial(write_runs, 200),
        )
        for layout in ("main", "ablation")
    ),
    _job("list", "of every part", "list", lambda _: api.list_parts(), None),
    _job("verify", "of a loss", "verify --plugin mine.py", lambda _: api.verify("mine.py"), write_plugin),
]
