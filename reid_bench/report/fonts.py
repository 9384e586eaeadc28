"""The figures' fonts."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from fontTools import subset
from matplotlib import font_manager, get_data_path

_CJK = ("Noto Sans CJK JP", "Noto Sans CJK SC", "Microsoft YaHei", "PingFang SC", "WenQuanYi Zen Hei")
_LATIN = "Report Sans"
# The family, style, full and PostScript names, and the typographic family and style, by their ids.
_NAMES = {1: _LATIN, 2: "Regular", 4: _LATIN, 6: "ReportSans", 16: _LATIN, 17: "Regular"}
_CHARACTERS = [*range(0x20, 0x7F), *range(0xA0, 0x100), *map(ord, "\N{MINUS SIGN}…")]


def families() -> list[str]:
    """Returns the font families in which to look for a character, in order."""
    _add_latin_font()
    installed = font_manager.get_font_names()
    return [_LATIN, "DejaVu Sans", *(name for name in _CJK if name in installed)]


@cache
def _add_latin_font() -> TemporaryDirectory[str]:
    """Registers a copy of DejaVu Sans with only Latin letters. Its folder lasts as long as the process.

    Every PDF cuts its own letters out of the font, which with the whole font is half of a chart's time.
    """
    options = subset.Options(hinting=True, legacy_kern=True, notdef_outline=True)
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "FFTM"]
    folder = TemporaryDirectory(prefix="reid-bench-font-", ignore_cleanup_errors=True)
    path = Path(folder.name) / "latin.ttf"
    with subset.load_font(str(Path(get_data_path(), "fonts/ttf/DejaVuSans.ttf")), options) as font:
        subsetter = subset.Subsetter(options)
        subsetter.populate(unicodes=_CHARACTERS)
        subsetter.subset(font)
        for entry in font["name"].names:
            entry.string = _NAMES.get(entry.nameID, entry.string)
        font.save(path)
    font_manager.fontManager.addfont(path)
    return folder
