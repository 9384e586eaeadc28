"""A finished run's model, ready for new images."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from reid_bench.contracts import Context, ContourDetector, Features, Modality, Sample, UserError
from reid_bench.data.fingerprint import file_digest
from reid_bench.data.source import ImageSource
from reid_bench.deploy.detector import moved_files, stored_detector
from reid_bench.deploy.pictures import Image, modality_of, plain_samples, refuse_lone_image, streamed
from reid_bench.deploy.precision import hardware_for
from reid_bench.engine.embed import Encoder, embed
from reid_bench.results.records import WEIGHTS
from reid_bench.runner.finished import finished_record, stored_config
from reid_bench.runner.weights import stored_model, with_contour_files
from reid_bench.threads import cores

_MANY_CORES = 8  # with fewer, a CPU's model is so much slower than decoding that threads keep up


class StoredModel:
    """Gives unit features, which are compared by their dot product. Reads nothing but the run's folder."""

    def __init__(
        self, folder: Path, device: str, precision: str | None, moved: Mapping[str, str | Path]
    ) -> None:
        self.folder = folder
        self._contour_files = moved_files(stored_config(finished_record(folder)), moved)
        model, self.config, self.record = stored_model(folder, self._contour_files)
        self.digest = file_digest(folder / WEIGHTS)
        self.hardware = hardware_for(self.record, device, precision)
        self.encoder = Encoder(model, self.config)
        self.needs = self.config.needs().keys()

    def embed(self, images: Sequence[Image], modality: str | Modality) -> Features:
        """[N,D] of image files, or of uint8 arrays that are RGB [h,w,3] or grey [h,w]."""
        return self.features(*self._plain(images, modality))

    def inputs(self, images: Sequence[Image], modality: str | Modality) -> dict[str, NDArray[Any]]:
        """What the exported ONNX model takes for these images, by the names of its inputs."""
        source = self._source(*self._plain(images, modality))
        given = source.inputs(np.arange(len(images)), torch.device("cpu"))
        named = {"images": given.images, "modality": given.modality, **given.extras}
        return {name: values.contiguous().numpy() for name, values in named.items()}

    def features(
        self, samples: Sequence[Sample], images: Sequence[Image], root: Path = Path(), *, pad: bool = False
    ) -> Features:
        """`images` are the samples' own, and masks lie under `root`. With `pad`, batches are a run's."""
        features = embed(self.encoder, self._source(samples, images, root), self.hardware, pad=pad).features
        for row in np.flatnonzero(~np.isfinite(features.sum(axis=1)))[:1].tolist():
            raise UserError(f"the feature of {samples[row].path} is not finite. Try --precision fp32.")
        return features

    def refuse_plain_images(self, *, with_masks: bool = False) -> None:
        if "true-attributes" in self.needs:
            raise UserError(
                f"{self.folder}: this model reads each person's true attributes, which images alone lack. "
                "List them in a manifest with attributes.csv, and use `embed --dataset manifest`."
            )
        if "masks" in self.needs and not with_masks:
            raise UserError(
                f"{self.folder}: this model reads a mask of each image. Use `embed --images FOLDER --masks "
                "FOLDER`; `search` takes the saved features on either side."
            )

    def _plain(
        self, images: Sequence[Image], modality: str | Modality
    ) -> tuple[Sequence[Sample], Sequence[Image]]:
        self.refuse_plain_images()
        refuse_lone_image(images)
        names = [str(x) if isinstance(x, str | Path) else f"image {n}" for n, x in enumerate(images)]
        return plain_samples(names, modality_of(modality, "modality")), images

    @cached_property
    def _detector(self) -> ContourDetector | None:
        if "contours" not in self.needs:
            return None
        config = with_contour_files(self.config, self._contour_files)
        context = Context(config.image_size, device=str(self.hardware.device))
        return stored_detector(config, self.record, self.folder, context)

    def _source(self, samples: Sequence[Sample], images: Sequence[Image], root: Path = Path()) -> ImageSource:
        waits_for_files = self.hardware.device.type != "cpu" or cores() >= _MANY_CORES
        return streamed(self.config, self._detector, samples, images, root, in_processes=waits_for_files)
