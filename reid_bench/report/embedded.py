"""Copies of figures and pictures inside the page, so that it needs no other file."""

import io
from base64 import b64encode
from dataclasses import dataclass

from PIL import Image

from reid_bench.contracts import Pixels


@dataclass(frozen=True)
class EmbeddedFigure:
    source: str  # a data URL
    size: tuple[int, int]
    pdf: tuple[str, ...]  # Base64: the whole file, or what goes before and after the bytes of `source`

    @property
    def exact(self) -> bool:
        """Whether the page gives the same files as the folder holds."""
        return len(self.pdf) == 1


def embed_chart(picture: Image.Image, png: bytes, pdf: bytes) -> EmbeddedFigure:
    return EmbeddedFigure(f"data:image/png;base64,{_text(png)}", picture.size, (_text(pdf),))


def embed_photos(picture: Image.Image, dpi: float) -> EmbeddedFigure:
    """Keeps one JPEG, to show and to make a PDF of. The lossless files would be ten times as large."""
    picture.save(file := io.BytesIO(), "PDF", resolution=dpi, quality=80, creationDate=None, modDate=None)
    pdf = file.getvalue()
    start, stop = pdf.index(b"\xff\xd8\xff"), pdf.rindex(b"\xff\xd9") + 2  # a JPEG's first and last markers
    around = _text(pdf[:start]), _text(pdf[stop:])
    return EmbeddedFigure(f"data:image/jpeg;base64,{_text(pdf[start:stop])}", picture.size, around)


class EmbeddedPhotos:
    """Numbers the pictures of the enlarged retrievals, so that the page holds each only once."""

    def __init__(self) -> None:
        self._numbers: dict[bytes, int] = {}
        self.sources: list[str] = []  # data URLs, by number

    def number(self, pixels: Pixels) -> int:
        number = self._numbers.setdefault(pixels.tobytes(), len(self.sources))
        if number == len(self.sources):
            Image.fromarray(pixels).save(file := io.BytesIO(), "WEBP", quality=75, method=0)
            self.sources.append(f"data:image/webp;base64,{_text(file.getvalue())}")
        return number


def _text(content: bytes) -> str:
    return b64encode(content).decode()
