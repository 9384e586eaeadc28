"""SYSU-MM01's MATLAB files: the authors' galleries, and the attributes published with PAENet."""

from collections.abc import Sequence
from importlib.resources.abc import Traversable
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reid_bench.contracts import Indices, Modality, Sample, Split, UserError
from reid_bench.data.attributes import AttributeValues, with_attributes
from reid_bench.data.layouts import DRAWS, folders_of, of_modality
from reid_bench.progress import log

# The files name no row. Names that end in a question mark are inferred from correlations.
PAENET_NAMES = (
    "female?", "long_hair?", "glasses?", "row_3", "row_4", "long_trousers?", "backpack?", "shoulder_bag?",
)  # fmt: skip
# This training person has images, yet only ones on every camera. Without a label no method could train on
# attributes, so the ones stand, as they do for anyone who reads the files as published.
ONLY_ONES = "0438"


class OfficialPicks:
    """`rand_perm_cam.mat`: for each camera and person, ten orders of the images in that folder."""

    def __init__(self, path: Path, test: Sequence[Sample], people: Sequence[str]) -> None:
        self.path, self.people = path, people
        self.cameras = _variable(path, "rand_perm_cam").ravel()
        if self.cameras.dtype != object or len(self.cameras) != 6:
            raise UserError(
                f"{path}: does not hold a cell for each of six cameras. Copy the authors' file again."
            )
        self.folders = folders_of(test, of_modality(test, Modality.VISIBLE))

    def galleries(self, cameras: Sequence[str], shots: int) -> list[Indices]:
        picks = [self._orders(person, camera)[:, :shots] for camera in cameras for person in self.people]
        return list(np.concatenate(picks, axis=1))

    def _orders(self, person: str, camera: str) -> Indices:
        images = np.array(self.folders.get((person, camera), []), np.intp)
        cells = self.cameras[int(camera) - 1].ravel()
        orders = cells[int(person) - 1] if 0 < int(person) <= len(cells) else np.empty(0)
        if orders.size != DRAWS * len(images) or (
            orders.size and not 1 <= orders.min() <= orders.max() <= len(images)
        ):
            raise UserError(
                f"sysu: cam{camera}/{person} holds {len(images)} images, but {self.path} orders "
                f"{orders.size // DRAWS}, so the official galleries would be wrong. Unpack that folder again."
            )
        return images[orders.astype(np.intp).reshape(DRAWS, len(images)) - 1]


def join_paenet(split: Split, folder: Traversable) -> Split:
    """Labels are per person and camera. A column of ones is the files' filler, and so no label.

    A pair without a label takes the person's label from the other cameras, if they all agree.
    """
    labels: dict[tuple[str, str], AttributeValues] = {}
    for camera in "123456":
        path = folder / f"cam{camera}_att.mat"
        values = _variable(path, f"cam{camera}_att")
        if values.ndim != 2 or len(values) != len(PAENET_NAMES) or not np.isin(values, (0, 1)).all():
            raise UserError(
                f"{path}: expected 8 rows of 0 and 1, a column per person. Copy PAENet's file again."
            )
        for number, column in enumerate(values.T.astype(int).tolist(), 1):
            if not all(column):
                labels[f"{number:04d}", camera] = tuple(column)
    for person in {person for person, _ in labels}:
        if len(agreed := {labels[person, camera] for camera in "123456" if (person, camera) in labels}) == 1:
            labels |= dict.fromkeys([(person, camera) for camera in "123456"], agreed.pop())
    if all(person != ONLY_ONES for person, _ in labels) and any(s.identity == ONLY_ONES for s in split.train):
        log.warning(
            f"{folder}: training person {ONLY_ONES} has only ones, probably filler; used as published."
        )
        labels |= {(ONLY_ONES, camera): (1,) * len(PAENET_NAMES) for camera in "123456"}
    return with_attributes(split, PAENET_NAMES, lambda sample: labels.get((sample.identity, sample.camera)))


def _variable(path: Traversable, name: str) -> NDArray[Any]:
    from scipy.io import loadmat

    if not path.is_file():
        raise UserError(f"{path}: no such file. PAENet's folder holds cam1_att.mat to cam6_att.mat.")
    try:
        return np.asarray(loadmat(BytesIO(path.read_bytes()), variable_names=[name])[name])
    except Exception as error:  # SciPy reports a damaged file in many ways
        raise UserError(f"{path}: not a MATLAB file with the variable {name}. Download it again.") from error
