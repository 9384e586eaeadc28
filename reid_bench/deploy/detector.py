"""A run's contour detector, whose files are the one thing that its folder does not hold."""

from collections.abc import Callable, Mapping
from pathlib import Path

from reid_bench.config.sections import Config
from reid_bench.contracts import Context, ContourDetector, UserError, suggestion
from reid_bench.data.fingerprint import file_digest
from reid_bench.registry import CONTOURS
from reid_bench.results.records import Record


def stored_detector(
    config: Config, record: Record, moved: Mapping[str, str | Path], context: Context
) -> Callable[[], ContourDetector]:
    """`moved` maps keys such as `contour.checkpoint` to new places. Files are read only on building."""
    options = config.contour.options
    known = [f"contour.{name}" for name, value in options.items() if isinstance(value, Path)]
    for key, place in moved.items():
        if key not in known:
            raise UserError(
                f"--set {key}: only a file of the contour detector can move. {suggestion(key, known)}"
            )
        options[key.removeprefix("contour.")] = Path(place).expanduser()

    def build() -> ContourDetector:
        for name, contents in record.files.items():
            file = options[name]
            if not file.is_file() or file_digest(file) != contents:
                problem = "is not the file that the run used" if file.is_file() else "is not there"
                raise UserError(
                    f"contour.{name}: {file} {problem}. Say where it is now: --set contour.{name}=FILE."
                )
        return CONTOURS.create(config.contour.type, context, options, "contour")

    return build
