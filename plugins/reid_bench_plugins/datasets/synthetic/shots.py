"""Which pictures the dataset holds. Each has its own seed, so it can be drawn without the others."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from reid_bench.contracts import Modality, Sample
from reid_bench_plugins.datasets.synthetic.people import Person, invent

CAMERAS = {
    "street": Modality.VISIBLE,
    "park": Modality.VISIBLE,
    "corridor": Modality.INFRARED,
    "yard": Modality.INFRARED,
}


@dataclass(frozen=True)
class Shot:
    person: Person
    camera: str
    name: str
    identity: str
    seed: tuple[int, ...]

    @property
    def files(self) -> tuple[str, str]:
        return f"images/{self.camera}/{self.name}.jpg", f"masks/{self.camera}/{self.name}.png"

    @property
    def sample(self) -> Sample:
        image, mask = self.files
        attributes = tuple(map(int, self.person.attributes))
        return Sample(image, self.identity, self.camera, CAMERAS[self.camera], attributes, mask)


def plan(seed: int, group: Literal["train", "test"], people: int, images: int) -> list[Shot]:
    shots = []
    for number in range(people):
        key, identity = (seed, int(group == "test"), number), f"{group}-{number:04d}"
        person = invent(np.random.default_rng(key))
        shots += [
            # Counted from 1: NumPy reads a seed with trailing zeros as the same seed without them.
            Shot(person, camera, f"{identity}-{image:02d}", identity, (*key, place, image))
            for place, camera in enumerate(CAMERAS, 1)
            for image in range(images)
        ]
    return shots
