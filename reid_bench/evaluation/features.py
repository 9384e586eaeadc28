"""The features file: a `.npz` with `paths` and `features`, and what is known of where they came from."""

import os
import posixpath
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reid_bench.contracts import Features, UserError
from reid_bench.contracts.arrays import open_npz
from reid_bench.storage import atomic

HOW = "numpy.savez(file, paths=[str(p) for p in paths], features=features)"


@dataclass(frozen=True)
class FeatureFile:
    paths: tuple[str, ...]  # with forward slashes; relative to the root unless they were saved absolute
    features: Features  # a row per path, of the numeric type in which it was saved
    model: str = ""
    trained_on: tuple[str, ...] = ()  # people of `dataset`
    dataset: str = ""
    condition: str = "plain"
    modality: tuple[int, ...] = ()
    root: str = ""
    history: bytes = b""  # the people and pictures of each training of the model, packed


def write_features(
    path: Path,
    paths: Sequence[str],
    features: Features,
    *,
    model: str = "",
    trained_on: Sequence[str] = (),
    dataset: str = "",
    condition: str = "plain",
    modality: Sequence[int] = (),
    root: str = "",
    history: bytes = b"",
) -> None:
    with atomic(Path(path)) as partial, partial.open("wb") as file:
        np.savez(
            file,
            paths=np.array(paths, np.str_),
            features=features,
            model=model,
            trained_on=np.array(trained_on, np.str_),
            dataset=dataset,
            condition=condition,
            modality=np.array(modality, np.int8),
            root=root,
            training_pictures=np.frombuffer(history, np.uint8),
        )


def read_features(path: Path) -> FeatureFile:
    """Unpickles nothing. Only `paths` and `features` are required."""
    arrays = _arrays(Path(path))
    features = arrays["features"]
    if arrays["paths"].dtype.kind not in "SU" and arrays["paths"].size:
        raise UserError(f"{path}: `paths` holds {arrays['paths'].dtype}, not text. Save it with {HOW}.")
    paths = tuple(_tidy(name) for name in _texts(arrays["paths"]))
    if features.dtype.kind not in "fiub" or features.ndim != 2 or len(features) != len(paths):
        raise UserError(
            f"{path}: `features` is {features.dtype} of shape {features.shape}, for {len(paths):,} paths. "
            "Save one row of real numbers per path."
        )
    seen: set[str] = set()
    for name in paths:
        if name in seen:
            raise UserError(f"{path} lists {name} more than once. Save one feature per image.")
        seen.add(name)
    texts = {key: _texts(arrays.get(key, np.array([]))) for key in _ABOUT}
    return FeatureFile(
        paths,
        features,
        model="".join(texts["model"]),
        trained_on=texts["trained_on"],
        dataset="".join(texts["dataset"]),
        condition="".join(texts["condition"]) or "plain",
        modality=_modalities(path, arrays.get("modality", np.array([])), len(paths)),
        root="".join(texts["root"]),
        history=arrays.get("training_pictures", np.array([])).tobytes(),
    )


_ABOUT = ("model", "trained_on", "dataset", "condition", "root")
_MODALITIES: dict[object, int] = {0: 0, 1: 1, "visible": 0, "infrared": 1}


def _modalities(path: Path, saved: NDArray[Any], count: int) -> tuple[int, ...]:
    """One value may stand for every image."""
    words = saved.ravel().tolist() if saved.dtype.kind in "fiub" else map(str.lower, _texts(saved))
    values = tuple(_MODALITIES.get(word, -1) for word in words)
    if -1 in values or len(values) not in (0, 1, count):
        raise UserError(
            f"{path}: `modality` must hold 0 (visible) or 1 (infrared) for each path. Save it so."
        )
    return values * count if len(values) == 1 else values


def _arrays(path: Path) -> dict[str, NDArray[Any]]:
    try:
        with open_npz(path) as archive:
            for key in ("paths", "features"):
                if key not in archive:
                    held = ", ".join(archive.files[:8]) or "nothing"
                    raise UserError(f"{path} has no array `{key}`; it holds {held}. Save it with {HOW}.")
            keys = [
                key
                for key in ("paths", "features", "modality", "training_pictures", *_ABOUT)
                if key in archive
            ]
            return {key: _array(archive, key, path) for key in keys}
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror or error}. Give a features file.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, TokenError) as error:
        raise UserError(
            f"{path} is truncated, damaged or not a .npz file. Copy it again, or save it with {HOW}."
        ) from error


def _array(archive: np.lib.npyio.NpzFile, key: str, path: Path) -> NDArray[Any]:
    try:
        return np.asarray(archive[key])
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise UserError(
            f"{path}: `{key}` holds Python objects, which are not loaded because that could run code. "
            f"Save plain text and numbers, as in {HOW}."
        ) from error


def _texts(array: NDArray[Any]) -> tuple[str, ...]:
    return tuple(os.fsdecode(x) if isinstance(x, bytes) else str(x) for x in array.ravel().tolist())


def _tidy(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/"))
