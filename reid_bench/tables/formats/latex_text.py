"""Any text as LaTeX that needs no package, and about how wide it is set."""

import re
import unicodedata

from reid_bench.tables.formatted import DAGGER, TICK, printable

_SPECIAL = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # or a line's end reads them as its options
    "\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"$\sim${}", "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", '"': r'\texttt{"}', "`": r"\textasciigrave{}", "-": "-{}",
    "±": r"$\pm$", "\N{MULTIPLICATION SIGN}": r"$\times$", "→": r"$\rightarrow$",
    "\N{EN DASH}": r"\textendash{}", "\N{EM DASH}": r"\textemdash{}",
    "≥": r"$\geq$", "≤": r"$\leq$", "≈": r"$\approx$", "≠": r"$\neq$",
    "↑": r"$\uparrow$", "↓": r"$\downarrow$",
    "°": r"$^\circ$", "·": r"$\cdot$", "…": r"\ldots{}", "\N{MINUS SIGN}": "$-$", "“": "``", "”": "''",
    "\N{LEFT SINGLE QUOTATION MARK}": "`{}", "\N{RIGHT SINGLE QUOTATION MARK}": "'{}",
    TICK: r"$\surd$", DAGGER: r"\dag{}",
    "ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}",
}  # fmt: skip
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030c\u0327", "`'^~=u.\"rvc", strict=True)
)
_GREEK = set("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ")
_LETTER = 0.55  # em
_NEEDS_CARE = re.compile(r"--+|[^ A-Za-z0-9.,:;()+=/?!'@-]")


def escape(text: str) -> str:
    composed = unicodedata.normalize("NFC", printable(text))
    return _NEEDS_CARE.sub(lambda found: "".join(map(_character, found[0])), composed)


def _character(character: str) -> str:
    if character in _SPECIAL:
        return _SPECIAL[character]
    if character in _GREEK:
        name = unicodedata.name(character).split()[-1].replace("LAMDA", "LAMBDA")
        return f"$\\{name.lower() if character.islower() else name.title()}${{}}"
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    # XeLaTeX and LuaLaTeX take any character. pdfLaTeX would stop, so it prints the code point.
    return rf"{{\ifdefined\Umathcode {character}\else(U+{ord(character):04X})\fi}}"


def breakable(text: str, longest: int) -> str:
    """Escapes text. A word of over `longest` letters may break after a sign, or else anywhere."""

    def pieces(word: str, patterns: tuple[str, ...] = (r"[^+_=/.]*.?", ".")) -> list[str]:
        if width(word) <= longest * _LETTER or not patterns:
            return [escape(word)]
        return [x for part in re.findall(patterns[0], word) if part for x in pieces(part, patterns[1:])]

    words = unicodedata.normalize("NFC", printable(text)).split(" ")
    return " ".join(r"\allowbreak{}".join(pieces(word)) for word in words)


def width(text: str) -> float:
    """In em of Computer Modern at 8 points, erring on the wide side."""
    return sum(map(_width, printable(text)))


def _width(character: str) -> float:
    if character in " .,:;'!ijlI[]-":
        return 0.37
    if character.isascii():
        return _LETTER if character.isdigit() or (character.islower() and character not in "mw") else 0.9
    return 5.2 if "Umathcode" in _character(character) else 1.0
