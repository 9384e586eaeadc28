"""Turns cached bytes into a model's inputs. Bytes go to the device, and all else happens there."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from reid_bench.config.build import build_part
from reid_bench.config.identity import part_digest
from reid_bench.config.sections import Config
from reid_bench.contracts import Context, Indices, Inputs, Modality, Pixels, Sample, Split, Targets
from reid_bench.contracts.tensors import image_layout, to_device
from reid_bench.data.cache import contour_maps, decoded_images
from reid_bench.data.fingerprint import file_digest
from reid_bench.progress import log

Read = Callable[[Indices], Pixels | Tensor]  # positions to bytes [n,H,W,C], which may be on the device


@dataclass(frozen=True)
class ImageSource:
    """A set of images without their identities, and the side inputs that the config's parts need."""

    modality: Indices
    images: Read
    maps: Mapping[str, Read]
    attributes: Callable[[], Tensor] | None = None  # the true ones [N,A], read only when needed
    needs: Collection[str] = ()

    def pixels(self, positions: Indices, device: torch.device) -> tuple[Tensor, dict[str, Tensor]]:
        maps = {name: _floats(read(positions), device) for name, read in self.maps.items()}
        return _floats(self.images(positions), device), maps

    def inputs(self, positions: Indices, device: torch.device) -> Inputs:
        """Visible images must come first."""
        return self.as_inputs(*self.pixels(positions, device), positions)

    def as_inputs(self, images: Tensor, maps: Mapping[str, Tensor], positions: Indices) -> Inputs:
        """Adds what else a model may see to the pixels of the images at `positions`."""
        modality, extras = self.modality[positions], dict(maps)
        if "true-attributes" in self.needs:
            extras["attributes"] = self._attributes(positions, images.device)
        visible = int(np.count_nonzero(modality == Modality.VISIBLE))
        return Inputs(images, to_device(torch.from_numpy(modality), images.device), extras, visible)

    def targets(self, identity: Indices, positions: Indices, device: torch.device) -> Targets:
        """Adds what else the losses may see to the identities of the images at `positions`."""
        people, modality = (
            to_device(torch.from_numpy(x), device) for x in (identity, self.modality[positions])
        )
        labelled = "attribute-labels" in self.needs
        return Targets(people, modality, self._attributes(positions, device) if labelled else None)

    def _attributes(self, positions: Indices, device: torch.device) -> Tensor:
        assert self.attributes is not None
        return to_device(self.attributes()[torch.from_numpy(positions)], device)


def image_sources(config: Config, split: Split, context: Context) -> tuple[ImageSource, ImageSource]:
    """Returns the training and the test images. Decodes them and detects contours, unless that is cached."""
    needs, size = config.needs(), config.image_size
    images = decoded_images(split, size, config.resize) if "images" in needs else None
    maps = {}
    if "contours" in needs:
        key = part_digest("contour", config.contour, config.classes()["contour"], file_digest)
        maps["contours"] = contour_maps(
            split, size, lambda: build_part(config, "contour", context), key, "masks" in needs
        )

    def blank(positions: Indices) -> Pixels:
        return np.zeros((len(positions), *size, 3), np.uint8)

    def side(name: str) -> ImageSource:
        pixels = getattr(images, name) if images else blank
        return source_of(config, getattr(split, name), pixels, {x: getattr(maps[x], name) for x in maps})

    return side("train"), side("test")


def source_of(
    config: Config, samples: Sequence[Sample], images: Read, maps: Mapping[str, Read]
) -> ImageSource:
    attributes = cache(lambda: torch.tensor([sample.attributes for sample in samples], dtype=torch.float32))
    modality = np.array([sample.modality for sample in samples], np.intp)
    return ImageSource(modality, images, maps, attributes, config.needs().keys())


def noise_source(config: Config, samples: Sequence[Sample]) -> ImageSource:
    """Returns noise in place of the samples' pixels, for a trial that opens no file."""

    def noise(channels: int) -> Read:
        def read(positions: Indices) -> Pixels:
            shape = (len(positions), *config.image_size, channels)
            return np.random.default_rng(positions).integers(0, 256, shape, np.uint8)

        return read

    return source_of(
        config, samples, noise(3), {"contours": noise(1)} if "contours" in config.needs() else {}
    )


def report_coverage(label: str, source: ImageSource, side: Literal["training", "test"] = "test") -> None:
    """Warns of blank maps, by modality: a detector made for visible images may find nobody in infrared."""
    for name, read in source.maps.items():
        found = {}
        for modality in Modality:
            positions = np.flatnonzero(source.modality == modality)
            some = positions[:: max(1, len(positions) // 256)]
            found[modality.name.lower()] = (
                float(np.any(read(some), axis=(1, 2, 3)).mean()) if len(some) else 1.0
            )
        if min(found.values()) < 0.99:
            shares = " and ".join(f"{share:.0%} of {modality}" for modality, share in found.items())
            log.warning(
                "%s: %s were found in only %s images of the %s set. Check the masks or the detector.",
                *(label, name, shares, side),
            )


def _floats(pixels: Pixels | Tensor, device: torch.device) -> Tensor:
    there = pixels if isinstance(pixels, Tensor) else to_device(torch.from_numpy(pixels), device)
    channels_first = there.permute(0, 3, 1, 2)
    if image_layout(device) == torch.contiguous_format:
        return channels_first.to(torch.float32, memory_format=torch.contiguous_format).div_(255)
    return channels_first.float().div_(255)
