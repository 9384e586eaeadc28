"""The HTML page and the figures of an output folder."""

from collections.abc import Sequence
from pathlib import Path

from reid_bench.api.folders import Folders, paths_of
from reid_bench.api.leaderboards import leaderboard
from reid_bench.registry import load_plugin


def report(
    out: Folders,
    *,
    to: Path | str | None = None,
    force: bool = False,
    people: bool = True,
    plugins: Sequence[str | Path] = (),
    device: str = "auto",
) -> Path:
    """Writes `index.html`, and each figure as PDF and PNG, in the folder `to`. Returns the page's path.

    `to` is by default `report` in the first output folder. Without `people`, no picture of a person is drawn,
    and those of an earlier report are removed.
    """
    folders = paths_of(out)
    board = leaderboard(folders, protocols="all", metrics="rank1,mAP,mINP", cost=True)
    for plugin in plugins:
        load_plugin(plugin)

    from reid_bench.engine.hardware import Hardware
    from reid_bench.report.build import build
    from reid_bench.report.folder import ReportFolder

    folder = ReportFolder(Path(to).expanduser() if to else folders[0] / "report", force=force)
    title = ", ".join(each.resolve().name for each in folders)
    return build(folder, title, board, Hardware.choose(device), people=people)
