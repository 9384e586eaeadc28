"""A sheet of the data: both modalities, each detector's contours, and a training batch."""

from collections import defaultdict

import numpy as np

from reid_bench.contracts import Modality, Pixels, Sample, Split, UserError
from reid_bench.engine.hardware import Hardware
from reid_bench.report.example_batch import ExampleBatch, example_batch
from reid_bench.report.figure_writer import catch_problem
from reid_bench.report.image_grid import HEIGHT, STEP, ImageGrid, thumbnail
from reid_bench.report.run_data import SplitCache, choose_people, source_for
from reid_bench.report.style import Drawing, wrapped
from reid_bench.results.scored import Row
from reid_bench.runner.finished import stored_config

PEOPLE, IMAGES = 8, 4  # of a batch's person, in each modality
_WIDTH = PEOPLE * (2 * STEP + 0.15)
_HEADING = 0.7


def draw(rows: list[Row], splits: SplitCache, hardware: Hardware) -> Drawing:
    """Draws the sheet of one dataset. `rows` are those that have features of it."""
    if not rows:
        raise UserError("no row has a finished run on this dataset.")
    last = rows[-1].runs[0].record
    split = splits.of(last)
    rows = [row for row in rows if row.runs[0].record.fingerprint == last.fingerprint]
    samples = [split.train[side[0]] for sides in choose_people(split.train, PEOPLE, 1) for side in sides]
    left_out: list[str] = []
    strips = {"Training people, visible and infrared": [thumbnail(split, sample) for sample in samples]}
    strips |= _contours(rows, split, samples, hardware, left_out)
    caption = "Images before augmentation."
    if len(strips) == 1 and not left_out:
        caption += " No row uses contours."

    label, batch = _batch([row for row in rows if row.runs[0].record.steps], split, hardware, left_out)
    people: dict[str, list[Sample]] = defaultdict(list)
    for sample in batch.samples if batch else ():
        people[sample.identity].append(sample)
    shown = list(people.values())[:PEOPLE]
    top = len(strips) * (_HEADING + HEIGHT)
    canvas = ImageGrid(_WIDTH, top + (_HEADING if shown else 0) + (len(shown) + 1) // 2 * (HEIGHT + 0.15))
    for line, (heading, pictures) in enumerate(strips.items()):
        y = _HEADING + line * (_HEADING + HEIGHT)
        canvas.add_text(wrapped(heading, 90, 1), 0, y - 0.27, ha="left")
        for place, picture in enumerate(pictures):
            canvas.add_image(picture, place * STEP + place // 2 * 0.15, y)
    for number, own in enumerate(shown):
        sides = [[sample for sample in own if sample.modality == side][:IMAGES] for side in Modality]
        for place, sample in enumerate(sides[0] + sides[1]):
            x = number % 2 * (_WIDTH / 2 + 0.45) + place * STEP
            canvas.add_image(thumbnail(split, sample), x, top + _HEADING + number // 2 * (HEIGHT + 0.15))
    if batch:
        heading = f"A batch from {batch.sampler}: {len(batch.samples)} images of {len(people)} people"
        canvas.add_text(wrapped(heading, 90, 1), 0, top + _HEADING - 0.27, ha="left")
        caption += f" The batch is planned among {batch.among} training people by the sampler of {label}"
        caption += ", with that row's trained model." if batch.used_model else "."
        caption += f" At most {PEOPLE} of its people are shown, with {IMAGES} images in each modality."
    return Drawing(canvas.figure, caption, left_out)


def _distinct(rows: list[Row], section: str) -> list[Row]:
    """Returns the last row with each setting of a config's section."""
    last = {repr(row.runs[0].record.config[section]): place for place, row in enumerate(rows)}
    return [rows[place] for place in sorted(last.values())]


def _contours(
    rows: list[Row], split: Split, samples: list[Sample], hardware: Hardware, left_out: list[str]
) -> dict[str, list[Pixels]]:
    strips = {}
    for row in _distinct(rows, "contour"):
        with catch_problem(left_out, f"The contour map of {row.label}"):
            config = stored_config(row.runs[0].record)
            if read := source_for(config, split, samples, hardware).maps.get("contours"):
                heading = f"Contours from {config.contour.type}, as in {row.label}"
                strips[heading] = list(read(np.arange(len(samples)))[..., 0])
    return strips


def _batch(
    rows: list[Row], split: Split, hardware: Hardware, left_out: list[str]
) -> tuple[str, ExampleBatch | None]:
    """Returns a row's label and a batch from its sampler. Prefers a sampler that uses the model."""
    found: list[tuple[str, ExampleBatch]] = []
    for row in reversed(_distinct(rows, "sampler")):
        with catch_problem(left_out, f"The batch of {row.label}"):
            found.append((row.label, batch := example_batch(row.runs[0], split, hardware)))
            if batch.used_model:
                return found[-1]
    return found[0] if found else ("", None)
