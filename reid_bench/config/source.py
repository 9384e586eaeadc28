"""A digest of a part's code and its helpers', so that an edit reruns the rows that use it."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from reid_bench.config.notebook import Description
from reid_bench.config.pins import OWN, pinned
from reid_bench.contracts import Part
from reid_bench.registry.plugins import patching_plugins, plugin_sources
from reid_bench.registry.references import references
from reid_bench.registry.sources import BUILT_IN, Search, Source, as_loaded
from reid_bench.storage import digest


@dataclass(frozen=True)
class Code:
    digest: str
    sources: tuple[Source, ...] = ()  # the files with code that no pin covers: the user's own
    pins: tuple[str, ...] = ()  # the identities of the pinned modules that it is or uses


def has_file(kind: type) -> bool:
    """False for a class from a notebook or an interactive session."""
    return str(getattr(sys.modules.get(kind.__module__), "__file__", None)).endswith(".py")


def source_digest(kind: type) -> str:
    return part_code(kind).digest


def home_of(kind: type) -> str:
    """What tells a part from another of its name: its file, or a built-in one's module."""
    module = kind.__module__
    return str(sys.modules[module].__file__) if has_file(kind) and not _is_built_in(module) else module


def part_code(kind: type, options: Iterable[object] = ()) -> Code:
    """`options` are the part's values, one of which may name a module that it imports."""
    if identity := pinned(kind.__module__):
        return Code(identity, pins=(identity,))
    # An installed package of parts is the user's code, although it lies among the libraries.
    homes = [base.__module__ for base in kind.__mro__ if base is kind or issubclass(base, Part)]
    own = {home.partition(".")[0] for home in homes}
    search = Search(own if _is_built_in(kind.__module__) else own - {BUILT_IN})
    described = None
    if has_file(kind):
        _add_home(search, kind.__module__)
    else:
        description = Description(kind, source_digest)
        described = description.value
        for module in description.modules:
            search.add_module(module)
    for base in kind.__mro__[1:]:
        if has_file(base) and not base.__module__.startswith("reid_bench."):
            search.add_module(base.__module__)
    if any(x.is_python and references(x.text, x.file).computes_imports for x in search.sources()):
        for name in texts_in(list(options)):
            search.add_module(name.partition(":")[0])
    return _code(search.sources(), described, entered=_is_built_in(kind.__module__))


def module_code(name: str) -> Code:
    """Of a built-in module."""
    if identity := pinned(name):
        return Code(identity, pins=(identity,))
    return _code(_add_home(Search([BUILT_IN]), name).sources(), None, entered=True)


def patches_code() -> Code | None:
    """Of the loaded plugins that may act on any run. None if there are none."""
    codes = [_code(sources, None, entered=False) for sources in patching_plugins()]
    if not codes:
        return None
    return Code(digest([code.digest for code in codes]), tuple(x for code in codes for x in code.sources))


def _is_built_in(module: str) -> bool:
    return module.partition(".")[0] == BUILT_IN


def _add_home(search: Search, module: str) -> Search:
    if sources := plugin_sources(module):
        search.found |= {source.file: source for source in sources}
        search.folders += [x for s in sources if s.is_python for x in references(s.text, s.file).folders]
    elif file := getattr(sys.modules.get(module), "__file__", None):
        search.add(as_loaded(Path(file).resolve(), module))
    else:
        search.add_module(module)
    return search


def texts_in(value: object) -> list[str]:
    """The strings in a value, at any depth."""
    if isinstance(value, list | tuple | dict):
        return [x for item in (value.values() if isinstance(value, dict) else value) for x in texts_in(item)]
    return [value] if isinstance(value, str) else []


def _code(sources: Sequence[Source], described: object, *, entered: bool) -> Code:
    """Unless the search `entered` them, built-in modules count by their pins."""
    codes = [
        module_code(source.module) if source.built_in and not entered else Code(source.digest(), (source,))
        for source in sources
        if source.digest()
    ]
    own = [code.digest for code in codes if not code.pins]
    pins = sorted({pin for code in codes for pin in code.pins})
    return Code(OWN + digest([described, own, pins]), tuple(x for c in codes for x in c.sources), tuple(pins))
