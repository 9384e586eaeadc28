"""What an exported model says about its inputs: enough to make them without this package."""

import inspect
from pathlib import Path
from typing import Any

from reid_bench.contracts import Modality
from reid_bench.data.resizers import RESIZERS
from reid_bench.deploy.stored import StoredModel


def preprocessing(model: StoredModel) -> dict[str, Any]:
    config = model.config
    height, width = config.image_size
    inputs: dict[str, Any] = {
        "images": {
            "type": "float32 [batch,3,H,W]",
            "decode": "Upright by EXIF, 8 bits. Repeat grey in all channels. Stretch 16-bit grey so "
            "that its coldest is 0 and its warmest 255, leaving out values further from its 1st to 99th "
            "percentile than that range is long. The crop is w wide and h high.",
            "channels": "RGB",
            "height": height,
            "width": width,
            "resize": RESIZERS[config.resize].rule,
            "divide_by": 255,
            "normalisation": "None: the model applies its own mean and deviation.",
        },
        "modality": {"type": "int64 [batch]", **{side.name.lower(): int(side) for side in Modality}},
    }
    if "contours" in model.needs:
        detector = config.classes()["contour"]
        inputs["contours"] = {
            "type": "float32 [batch,1,H,W]",
            "detector": config.contour.type,
            "options": {k: x.name if isinstance(x, Path) else x for k, x in config.contour.options.items()},
            "recipe": detector.recipe or inspect.cleandoc(detector.__doc__ or ""),
            "divide_by": 255,
        }
    if "true-attributes" in model.needs:
        inputs["attributes"] = {"type": "float32 [batch,A] of 0 and 1", "names": model.record.attribute_names}
    output = {"type": "float32 [batch,D] of unit length", "compare": "By dot product: higher is closer."}
    return {**inputs, "features": output}
