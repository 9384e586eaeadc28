"""What the model jobs run on: JPEG files, and a method's config at paper scale with random weights."""

import csv
from typing import TYPE_CHECKING

from benchmarks.speed_jobs import JobContext

if TYPE_CHECKING:
    from reid_bench.config.sections import Config
    from reid_bench.contracts import Split


def write_images(test_images: int, context: JobContext) -> None:
    """Writes the synthetic people as JPEG files of 300 x 120, a usual size in SYSU-MM01, with masks."""
    from PIL import Image

    from reid_bench.contracts import DataSpec
    from reid_bench.data.splits import load_split

    drawn = load_split(DataSpec(options={"train_people": 32, "test_people": 8}))
    sides = [("train", s) for s in drawn.train]
    sides += [("test", drawn.test[n * 7 % len(drawn.test)]) for n in range(test_images)]
    with (context.folder / "manifest.csv").open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["path", "person", "camera", "modality", "split", "mask"])
        for n, (side, s) in enumerate(sides):
            Image.open(drawn.root / s.path).resize((120, 300)).save(context.folder / f"{n}.jpg", quality=90)
            Image.open(drawn.root / str(s.mask)).resize((120, 300), 0).save(context.folder / f"{n}.png")
            rows.writerow([f"{n}.jpg", s.identity, s.camera, s.modality.name, side, f"{n}.png"])
    with (context.folder / "attributes.csv").open("w", newline="") as file:
        people = {s.identity: s.attributes or () for _, s in sides}
        csv.writer(file).writerows(
            [("person", *drawn.attribute_names), *((p, *a) for p, a in people.items())]
        )


def paper_setup(method: str, context: JobContext, **changes: object) -> tuple[Config, Split]:
    from reid_bench.config.changes import changed
    from reid_bench.config.resolve import resolve
    from reid_bench.contracts import DataSpec
    from reid_bench.data.splits import load_split
    from reid_bench.suites.files import locate, read_method, read_scale

    raw = read_method(locate(method, "method")).at("paper", read_scale(locate("paper", "scale")), "sysu")
    # As long as a training on SYSU-MM01, though only its first steps are taken.
    own = {"backbone.weights": "random", "contour": "Masks", "train.steps": 50_000}
    return resolve(changed(raw, own | changes)), load_split(DataSpec("manifest", context.folder))
