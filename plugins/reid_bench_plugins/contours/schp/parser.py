"""Runs SCHP on an image as its authors do: fitted into a black square, and the scores mapped back."""

import numpy as np
import torch
from numpy.typing import NDArray

from reid_bench.contracts import Pixels
from reid_bench_plugins.contours.schp.network import Network, enlarge

_MEAN, _STD = np.array([(0.406, 0.456, 0.485), (0.225, 0.224, 0.229)], np.float32)  # blue, green, red


class Parser:
    def __init__(self, network: Network, device: str) -> None:
        self.device = device
        self.network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def labels(self, image: Pixels) -> Pixels:
        """RGB [h,w,3] to classes [h,w], of which 0 is the background."""
        return np.asarray(self.scores(image).argmax(axis=0), np.uint8)

    @torch.inference_mode()
    def scores(self, image: Pixels) -> NDArray[np.float32]:
        import cv2

        (height, width), side = image.shape[:2], self.network.side
        scale = (side - 1) / max(height - 1, width - 1, 1)
        left, top = ((side - 1 - scale * (length - 1)) / 2 for length in (width, height))
        fit = np.array([(scale, 0, left), (0, scale, top)])
        square = cv2.warpAffine(image, fit, (side, side))[..., ::-1].astype(np.float32)
        batch = torch.from_numpy((square / 255 - _MEAN) / _STD)[None].permute(0, 3, 1, 2)
        planes = enlarge(self.network(batch.to(self.device)), (side, side))[0].contiguous().cpu().numpy()
        back = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.array(
            [cv2.warpAffine(plane, fit, (width, height), flags=back) for plane in planes], np.float32
        )
