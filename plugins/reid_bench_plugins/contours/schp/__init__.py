"""Self-Correction Human Parsing (Li et al., TPAMI 2022)."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from reid_bench.contracts import Context, ContourDetector, Pixels, Unavailable
from reid_bench.registry import CONTOURS
from reid_bench_plugins.contours.outline import outline

if TYPE_CHECKING:
    from reid_bench_plugins.contours.schp.parser import Parser

REMEDY = (
    "Download the LIP, ATR or Pascal checkpoint from https://github.com/GoGoDuck912/Self-Correction-Human-Parsing"
    " and add --set contour.checkpoint=FILE."
)


@CONTOURS.register_module()
class SCHP(ContourDetector):
    """The boundaries between the body parts that SCHP finds, or the `filled` silhouette."""

    def __init__(self, context: Context, *, checkpoint: Path | None = None, filled: bool = False) -> None:
        if checkpoint is None:
            raise Unavailable(f"SCHP needs its authors' weights. {REMEDY}")
        from reid_bench_plugins.contours.schp.checkpoint import read_network

        # Read now, so that a wrong file is refused before any training.
        self._network = read_network(checkpoint.expanduser(), REMEDY)
        self.context, self.filled = context, filled

    @cached_property
    def parser(self) -> Parser:
        from reid_bench_plugins.contours.schp.parser import Parser

        return Parser(self._network, self.context.device)

    def detect(self, image: Pixels, mask: Pixels | None) -> Pixels:
        return outline(self.parser.labels(image), self.context.image_size, self.filled)
