"""The built-in dataset. OpenCV is imported only if there is something to draw."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from reid_bench.contracts import Dataset, DatasetContext, Split, UserError, all_against_all
from reid_bench.registry import DATASETS
from reid_bench.storage import digest
from reid_bench_plugins.datasets.synthetic.people import Attributes
from reid_bench_plugins.datasets.synthetic.shots import plan
from reid_bench_plugins.datasets.synthetic.store import draw_missing


@DATASETS.register_module("synthetic")
class Synthetic(Dataset):
    """People drawn from a seed, seen by two visible and two infrared cameras. Needs no download.

    `images` counts per person and camera. Asking for more people or images leaves the others as they were.
    """

    def __init__(
        self,
        context: DatasetContext,
        *,
        seed: Annotated[int, Field(ge=0, lt=2**32)] = 0,
        train_people: Annotated[int, Field(ge=2, le=2000)] = 100,
        test_people: Annotated[int, Field(ge=2, le=2000)] = 40,
        images: Annotated[int, Field(ge=1, le=50)] = 5,
    ) -> None:
        if context.root is not None:
            raise UserError(
                f"--root {context.root}: the dataset is 'synthetic', which is generated and reads no folder. "
                "Say what is in that folder with --dataset, such as --dataset manifest, or leave --root out."
            )
        code = [file.read_text("utf-8") for file in sorted(Path(__file__).parent.glob("[!.]*.py"))]
        self.root = context.cache / "synthetic" / digest([seed, train_people, test_people, images, code])
        self.train = plan(seed, "train", train_people, images)
        self.test = plan(seed, "test", test_people, images)

    def split(self, trial: int) -> Split:
        draw_missing(self.root, self.train + self.test)
        train, test = (tuple(shot.sample for shot in shots) for shots in (self.train, self.test))
        return Split(
            self.root,
            train,
            test,
            all_against_all("synthetic", test),
            Attributes._fields,
            note="The data is generated: drawn people, with simulated infrared.",
        )
