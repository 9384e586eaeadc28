"""Where a command may write, checked before the work starts."""

import os
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path

from reid_bench.contracts import UserError
from reid_bench.results.queries import QUERIES
from reid_bench.results.records import CURVES, FEATURES, LOCK, LOG, RECORD, UNMIRRORED, WEIGHTS
from reid_bench.storage import CannotWrite, writing

SHEET_SOFTWARE = "reid-bench search"  # in a contact sheet's PNG text, by which it is known again

# Every version of `embed` has written at least these.
_ARRAYS = {"paths", "features", "model", "trained_on", "dataset", "condition", "modality", "root"}
_LATER_ARRAYS = {"training_pictures"}
_RUN_ARRAYS = (FEATURES, UNMIRRORED, QUERIES)
# A folder with all the files of any one group is a run's: finished, stripped of its weights, or under way.
_RUN_SIGNS = ((WEIGHTS,), (RECORD, QUERIES), (RECORD, FEATURES), (LOG, CURVES), (LOG, LOCK))


def output_path(
    given: str | Path, option: str, suffix: str, inputs: Iterable[Path] = (), force: bool = False
) -> Path:
    """Returns the file to write. It is new, or an earlier output of the same command.

    `force` allows any other file too, but never one of `inputs` or of a run.
    """
    path = Path(given).expanduser()
    with writing(path):
        if path.suffix.lower() != suffix or (path.exists() and not path.is_file()):
            raise UserError(f"{option} {given}: give the name of a file that ends in {suffix}.")
        real = Path(os.path.realpath(path))
        foreign = os.path.lexists(real) and not _is_ours(real, suffix)
        for place in (path, real):
            if _is_run(place.parent) and (foreign or place.name.lower() in _RUN_ARRAYS):
                raise UserError(f"{option} {given}: that is a run's own file. Choose another name.")
        if real.exists() and any(other.exists() and real.samefile(other) for other in inputs):
            raise UserError(f"{option} {given}: that is one of the inputs. Choose another name.")
        if foreign and not force:
            raise UserError(
                f"{option} {given}: that file exists, and nothing in it shows that this command wrote it. "
                "Choose another name, or pass --force to replace it."
            )
        folder = next(parent for parent in real.parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise CannotWrite(f"{option} {given}: cannot write in {folder}. Choose a writable folder.")
        # What was checked is what gets written: a link stays, and its target is replaced.
        return path if real == path.absolute() else real


def _is_run(folder: Path) -> bool:
    return any(all((folder / name).exists() for name in group) for group in _RUN_SIGNS)


def _is_ours(file: Path, suffix: str) -> bool:
    try:
        return _RECOGNISERS[suffix](file)
    except Exception:  # what a reader raises depends on where the bytes stop making sense
        return False


def _is_features(file: Path) -> bool:
    """With an array that we never write, someone has added to it."""
    with zipfile.ZipFile(file) as archive:
        arrays = {name.removesuffix(".npy") for name in archive.namelist()}
    return _ARRAYS <= arrays <= _ARRAYS | _LATER_ARRAYS


def _is_export(file: Path) -> bool:
    import onnx

    metadata = {x.key: x.value for x in onnx.load(file, "protobuf", load_external_data=False).metadata_props}
    return "model" in metadata and '"divide_by"' in metadata.get("preprocessing", "")


def _is_sheet(file: Path) -> bool:
    from PIL import Image

    with Image.open(file, formats=["PNG"]) as image:
        return image.info.get("Software") == SHEET_SOFTWARE


_RECOGNISERS: dict[str, Callable[[Path], bool]] = {
    ".npz": _is_features,
    ".onnx": _is_export,
    ".png": _is_sheet,
}
