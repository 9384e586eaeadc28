"""The HTML page and the figures of an output folder."""

from collections.abc import Sequence
from pathlib import Path

from reid_bench.api.leaderboards import leaderboard
from reid_bench.registry import load_plugin


def report(
    out: Path | str, *, people: bool = True, plugins: Sequence[str | Path] = (), device: str = "auto"
) -> Path:
    """Writes `out/report/index.html` and each figure as PDF and PNG. Returns the page's path.

    Without `people`, no picture of a person is drawn, and those of an earlier report are removed.
    """
    out = Path(out).expanduser()
    board = leaderboard(out, protocols="all", metrics="rank1,mAP,mINP", cost=True)
    for plugin in plugins:
        load_plugin(plugin)

    from reid_bench.engine.hardware import Hardware
    from reid_bench.report.build import build

    return build(out, board, Hardware.choose(device), people=people)
