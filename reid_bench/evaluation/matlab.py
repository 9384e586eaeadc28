"""Features saved for SYSU-MM01's MATLAB demo: in `<name>_cam<c>.mat`, `feature{id}` has a row per image."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io import loadmat, whosmat

from reid_bench.contracts import Sample, UserError
from reid_bench.evaluation.features import HOW, FeatureFile


def read_matlab(path: Path, test: Sequence[Sample]) -> FeatureFile:
    """Reads the test people's rows. `path` is any one camera's file; the others lie beside it."""
    with _reading(path):
        held = [variable for variable, _, _ in whosmat(path)]
    remedy = f"Save every test image's feature with its path, as in {HOW}."
    if "feature" not in held and (sides := [x for x in held if x.lower().startswith(("query", "gall"))]):
        raise UserError(
            f"{path} holds {', '.join(sides)}: one choice of queries and gallery. The protocols make their "
            f"own choices, and need to know which image each row is. {remedy}"
        )
    if not (name := re.fullmatch(r"(.*_cam)\d+", path.stem)):
        if "feature" in held:
            remedy = f"Name each camera's file <name>_cam1.mat and so on, and give one of them. Or: {remedy}"
        raise UserError(f"{path} holds {', '.join(held[:8]) or 'nothing'}, for no known images. {remedy}")
    folders: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for sample in test:
        if not (sample.camera.isdecimal() and sample.identity.isdecimal()):
            raise UserError(f"{path}: MATLAB features need numbered people and cameras. Give a .npz file.")
        folders[sample.camera][int(sample.identity)].append(sample.path)
    paths: list[str] = []
    features: list[NDArray[Any]] = []
    for camera, people in folders.items():
        file = path.with_stem(name[1] + camera)
        cells = _cells(file)
        for person, images in people.items():
            rows = np.asarray(cells[person - 1] if 0 < person <= len(cells) else np.empty((0, 0)))
            expected = (len(images), *(features[0] if features else rows).shape[-1:])
            if rows.dtype.kind not in "fiu" or rows.shape != expected:
                raise UserError(
                    f"{file}: feature{{{person}}} is {rows.dtype} of shape {rows.shape}, and person {person} "
                    f"has {len(images)} images in camera {camera}. Save a row per image, all of one length."
                )
            paths += sorted(images)
            features.append(rows)
    return FeatureFile(tuple(paths), np.concatenate(features))


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    if not file.is_file():
        raise UserError(f"{file}: no such file. Give a features file.")
    try:
        yield
    except Exception as error:  # SciPy raises many kinds on a damaged file
        raise UserError(
            f"{file} is truncated, damaged or in the v7.3 format. Save it again with save(..., '-v7')."
        ) from error


def _cells(file: Path) -> NDArray[Any]:
    if not file.is_file():
        raise UserError(f"no {file}. Keep the files of all cameras in one folder.")
    with _reading(file):
        cells = np.asarray(loadmat(file, variable_names=["feature"]).get("feature", []))
    if cells.dtype != object:
        raise UserError(f"{file} has no cell array `feature`. Save each person's rows as feature{{id}}.")
    return cells.ravel()
