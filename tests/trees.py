"""Tiny datasets in each layout. Each builder fills the folder that it is given and returns it.

People are numbered from 1, training people first. Each has a look of their own, the same in both modalities.
"""

from pathlib import Path

import numpy as np
from PIL import Image

SIZE = (32, 16)  # height, width
SYSU_CAMERAS = {1: False, 2: False, 3: True, 4: False, 5: False, 6: True}  # whether it is infrared


def picture(path: Path, person: int, infrared: bool, shot: int = 0) -> None:
    bands = np.random.default_rng(person).integers(20, 235, (4, 1, 3))
    noise = np.random.default_rng([person, infrared, shot]).integers(-20, 20, (*SIZE, 3))
    pixels = (bands.repeat(SIZE[0] // 4, axis=0) + noise).astype(np.uint8)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).convert("L" if infrared else "RGB").save(path)


def silhouette(path: Path, person: int = 0) -> None:
    pixels = np.zeros(SIZE, np.uint8)
    pixels[2 + person % 8 : -2, 4:-4] = 255
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def bits(number: int, count: int = 8) -> tuple[int, ...]:
    """The attributes of person `number`: its binary digits, lowest first."""
    return tuple(number >> place & 1 for place in range(count))


def write_lines(path: Path, lines, end: str = "\n") -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(line + end for line in lines).encode())
    return path


def manifest(root: Path, train=8, test=4, images=2, attributes=True, masks=True) -> Path:
    """People p01, p02, ... with `images` on camera 1 (visible) and on camera 2 (infrared)."""
    people = range(1, train + test + 1)
    rows = ["path,person,camera,modality,split" + ",mask" * masks]
    for person in people:
        for camera, modality in ((1, "visible"), (2, "infrared")):
            for shot in range(images):
                name, side = f"cam{camera}/p{person:02d}/{shot}.png", "train" if person <= train else "test"
                picture(root / "images" / name, person, camera == 2, shot)
                rows.append(
                    f"images/{name},p{person:02d},{camera},{modality},{side}" + f",masks/{name}" * masks
                )
                if masks:
                    silhouette(root / "masks" / name, person)
    write_lines(root / "manifest.csv", rows)
    if attributes:
        labels = [",".join(map(str, (f"p{person:02d}", *bits(person, 4)))) for person in people]
        write_lines(root / "attributes.csv", ["person,bag,boots,coat,hat", *labels])
    return root


def sysu(root: Path, train=8, test=4, images=2, official=True, attributes=False) -> Path:
    """The last two training people are the `val` ids. The last person misses camera 1.

    Official trial t starts at image t modulo `images`. Attributes go into `attributes/`, in PAENet's format.
    """
    from scipy.io import savemat

    people = list(range(1, train + test + 1))
    orders = np.array([np.roll(np.arange(1, images + 1), -trial) for trial in range(10)], np.uint8)
    cameras = np.empty((6, 1), object)
    for camera, infrared in SYSU_CAMERAS.items():
        cells = cameras[camera - 1, 0] = np.empty((len(people), 1), object)
        labels = np.ones((8, len(people)), np.uint8)
        for person in people:
            seen = (person, camera) != (people[-1], 1)
            cells[person - 1, 0] = orders if seen else orders[:, :0]
            for shot in range(images * seen):
                picture(
                    root / f"cam{camera}/{person:04d}/{shot + 1:04d}.jpg",
                    person,
                    infrared,
                    100 * camera + shot,
                )
                labels[:, person - 1] = bits(person)
        if attributes:
            (root / "attributes").mkdir(exist_ok=True)
            savemat(root / f"attributes/cam{camera}_att.mat", {f"cam{camera}_att": labels})
    for side, ids in (
        ("train", people[: train - 2]),
        ("val", people[train - 2 : train]),
        ("test", people[train:]),
    ):
        write_lines(root / f"exp/{side}_id.txt", [",".join(map(str, ids))])
    if official:
        savemat(root / "exp/rand_perm_cam.mat", {"rand_perm_cam": cameras})
    return root


def regdb(root: Path, people=12, images=2) -> Path:
    """Trial t trains on the half of the people that starts at person t, wrapping round."""
    ids = list(range(1, people + 1))
    for camera in ("visible", "thermal"):
        paths = {
            person: [
                f"{camera.title()}/{person}/male_front_{camera[0]}_{shot:05d}_{person}.bmp"
                for shot in range(images)
            ]
            for person in ids
        }
        for person in ids:
            for shot, path in enumerate(paths[person]):
                picture(root / path, person, camera == "thermal", shot)
        for trial in range(1, 11):
            order = np.roll(ids, 1 - trial).tolist()
            for side, half in (("train", order[: people // 2]), ("test", order[people // 2 :])):
                lines = [f"{path} {label}" for label, person in enumerate(half) for path in paths[person]]
                write_lines(root / f"idx/{side}_{camera}_{trial}.txt", lines, "\r\n")
    return root


def llcm(root: Path, train=8, test=4, images=2) -> Path:
    """Everyone is on cameras 1 and 2, in both modalities."""
    for side in ("vis", "nir"):
        for camera in range(1, 10):
            (root / f"test_{side}/cam{camera}").mkdir(parents=True, exist_ok=True)
        lines = []
        for person in range(1, train + test + 1):
            for camera in (1, 2):
                for shot in range(images):
                    name = f"{person:04d}/{person:04d}_c{camera:02d}_s120000_f{shot}_{side}.jpg"
                    path = f"{side}/{name}" if person <= train else f"test_{side}/cam{camera}/{name}"
                    picture(root / path, person, side == "nir", 100 * camera + shot)
                    lines += [f"{path} {person - 1}"] * (person <= train)
        write_lines(root / f"idx/train_{side}.txt", lines)
    write_lines(root / "idx/test_id.txt", [",".join(map(str, range(train + test, train, -1)))])
    return root
