"""The files that a module's behaviour depends on, found as Python would find them but without running any."""

import hashlib
import importlib.util
import inspect
import pkgutil
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from reid_bench.registry.references import references
from reid_bench.registry.syntax import code_digest

BUILT_IN = "reid_bench_plugins"
_NEVER_FOLLOWED = ("reid_bench", "torch", "__main__")  # the engine has a digest of its own
_seen: dict[Path, tuple[object, bytes]] = {}  # each file's text when first read, with its module's spec


@dataclass(frozen=True)
class Source:
    file: Path
    module: str  # its dotted name; empty for a file that is reached by its path
    text: bytes  # for a file that is not Python, a hash of its bytes

    @property
    def is_python(self) -> bool:
        return self.file.suffix == ".py"

    @property
    def built_in(self) -> bool:
        return self.module.partition(".")[0] == BUILT_IN

    @property
    def name(self) -> str:
        """Its path from the folder that it is imported from."""
        depth = self.module.count(".") + 1 + (bool(self.module) and self.file.stem == "__init__")
        return "/".join(self.file.parts[-depth:])

    def digest(self) -> str:
        return code_digest(self.text) if self.is_python else self.text.hex()


def on_disk(file: Path, module: str) -> Source:
    if file.suffix == ".py":
        return Source(file, module, file.read_bytes())
    with file.open("rb") as stream:
        return Source(file, module, hashlib.file_digest(stream, "sha256").digest())


def as_loaded(file: Path, module: str) -> Source:
    """A later edit on disk does not change a module that has been imported, until it is imported again."""
    spec = getattr(sys.modules.get(module), "__spec__", None)
    earlier, text = _seen.get(file, (False, b""))
    if spec is None or not (earlier is spec or earlier is None):
        text = on_disk(file, module).text
    _seen[file] = spec, text
    return Source(file, module, text)


def forget_text(file: Path) -> None:
    _seen.pop(file, None)


class Search:
    """Collects sources in the order in which they are reached, which no machine or path changes.

    Libraries are left out, but for the `own` packages. A built-in module is listed and not entered,
    unless its package is one of those.
    """

    def __init__(self, own: Iterable[str] = (), *, fresh: bool = False, only_own: bool = False) -> None:
        self.own, self.only_own = set(own), only_own
        self.read = on_disk if fresh else as_loaded
        self.folders: list[Path] = []  # that the sources put on sys.path
        self.found: dict[Path, Source] = {}

    def add(self, start: Source) -> Search:
        queue = [start]
        for source in queue:
            if source.file not in self.found:
                self.found[source.file] = source
                if source.is_python and (BUILT_IN in self.own or not source.built_in):
                    queue += [self.read(*each) for each in self._reached(source) if each[0] not in self.found]
        return self

    def add_module(self, name: str) -> Search:
        for file, module in self._files(name):
            if file not in self.found:
                self.add(self.read(file, module))
        return self

    def sources(self) -> list[Source]:
        return list(self.found.values())

    def _reached(self, source: Source) -> list[tuple[Path, str]]:
        refers = references(source.text, source.file)
        self.folders += [folder for folder in refers.folders if folder not in self.folders]
        package = source.module if source.file.stem == "__init__" else source.module.rpartition(".")[0]
        names = [package, *(_absolute(name, package) for name in refers.modules)]
        prefixes = [_absolute(prefix + "*", package)[:-1] for prefix in refers.prefixes]
        prefixes += [name[:-1] for name in names if name.endswith(".*") and self._lists_all(name[:-2])]
        for prefix in filter(None, prefixes):
            parent, dot, _ = prefix.rpartition(".")
            folders = self._locate(parent)[1] if parent else [source.file.parent, *self.folders]
            inside = sorted(parent + dot + each.name for each in pkgutil.iter_modules(map(str, folders)))
            names += [name for name in inside if name.startswith(prefix)]
        if refers.computes_imports:
            names += _modules_held(source.module)
        files = [each for name in dict.fromkeys(names) for each in self._files(name)]
        return list(dict.fromkeys(files + [(file, "") for file in refers.files if file.is_file()]))

    def _lists_all(self, package: str) -> bool:
        """Whether `from package import *` may import its modules."""
        file = self._locate(package)[0]
        return file is not None and b"__all__" in file.read_bytes()

    def _files(self, name: str) -> Iterator[tuple[Path, str]]:
        """Of each package on the way to a module, and of the module."""
        steps = name.split(".")
        for end in range(1, len(steps) + 1):
            module = ".".join(steps[:end])
            if file := self._locate(module)[0]:
                yield file, module

    def _locate(self, name: str) -> tuple[Path | None, Sequence[Path]]:
        """A module's file, and the folders of its own modules. Neither, if it is not to be followed."""
        parent, _, last = name.rpartition(".")
        if not last.isidentifier() or name in _NEVER_FOLLOWED:
            return None, ()
        if parent:
            return _in_folders(last, self._locate(parent)[1])
        if self.only_own and name not in self.own:
            return None, ()
        file, folders = _top_level(name, self.folders)
        if name in self.own or name == BUILT_IN:
            return file, folders
        root = file.parents[file.stem == "__init__"] if file else None
        if root and holds_libraries(root):
            return None, ()
        return file, [folder for folder in folders if not holds_libraries(folder.parent)]


def _absolute(name: str, package: str) -> str:
    try:
        return importlib.util.resolve_name(name, package)
    except ImportError:
        return ""


def _top_level(name: str, added: Sequence[Path]) -> tuple[Path | None, Sequence[Path]]:
    if name in sys.modules:
        loaded = getattr(sys.modules[name], "__dict__", {})
        file, folders = loaded.get("__file__"), loaded.get("__path__")
    elif (found := _in_folders(name, added))[0]:
        return found
    elif spec := importlib.util.find_spec(name):  # imports nothing, since the name has no dot
        file, folders = spec.origin if spec.has_location else None, spec.submodule_search_locations
    else:
        return found
    real = [Path(folder).resolve() for folder in folders or ()]
    return Path(file).resolve() if file and Path(file).is_file() else None, real


def _in_folders(name: str, folders: Sequence[Path]) -> tuple[Path | None, Sequence[Path]]:
    for folder in folders:
        if (file := folder / name / "__init__.py").is_file():
            return file.resolve(), [folder / name]
        if (file := folder / f"{name}.py").is_file():
            return file.resolve(), ()
    return None, [folder / name for folder in folders if (folder / name).is_dir()]


@cache
def holds_libraries(folder: Path) -> bool:
    standard = Path(sysconfig.get_path("stdlib")).resolve()
    return (
        any(part in ("site-packages", "dist-packages") for part in folder.parts)
        or folder.is_relative_to(standard)
        or any(folder.glob("*.dist-info/RECORD"))  # as after `pip install --target`
    )


def _modules_held(name: str) -> list[str]:
    """Where a loaded module's globals come from. A package also holds whatever anyone imported from it."""
    held = getattr(sys.modules.get(name), "__dict__", {}).values()
    homes = [x.__name__ for x in held if inspect.ismodule(x) and not x.__name__.startswith(f"{name}.")]
    return homes + [str(x.__module__) for x in held if inspect.isclass(x) or inspect.isfunction(x)]
