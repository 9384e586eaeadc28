"""Finds and imports plugins: installed packages through their entry point, and single files."""

import importlib
import importlib.util
import pkgutil
import sys
import traceback
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

from reid_bench.contracts.errors import UserError
from reid_bench.registry.imports import imported_files
from reid_bench.storage import digest

_loaded: dict[Path, bytes] = {}  # each plugin file and each file beside it, as it was when last run


@cache
def load_installed(kind: str) -> None:
    """Imports each entry point's module and, if it has a sub-package named `kind`, every file in that."""
    for entry in entry_points(group="reid_bench.plugins"):
        with _importing(f"'{entry.name}' ({entry.module})"):
            package = importlib.import_module(entry.module)
            if hasattr(package, "__path__") and importlib.util.find_spec(f"{entry.module}.{kind}"):
                folder = importlib.import_module(f"{entry.module}.{kind}")
                for module in pkgutil.iter_modules(getattr(folder, "__path__", [])):
                    importlib.import_module(f"{folder.__name__}.{module.name}")


def load_plugin(path: Path | str) -> None:
    """Runs a Python file so that its parts register. Loading it again takes up any edit."""
    file = Path(path).expanduser().resolve()
    if not file.is_file():
        raise UserError(f"plugin {path}: no such file. Give the path of a Python file.")
    with _importing(str(path)):
        sources = imported_files(file, file.parent)
        name = _module_name(file)
        if getattr(sys.modules.get(name), "__sources__", None) == sources:
            return
        _refuse_namesakes(file, sources)
        if any(_loaded.get(each, text) != text for each, text in sources.items()):
            _unload(sources.keys())
        _loaded.update(sources)
        _forget(name)
        module = sys.modules[name] = type(sys)(name)
        module.__file__ = str(file)
        if str(file.parent) not in sys.path:
            sys.path.append(str(file.parent))  # it may import the files beside it
        importlib.invalidate_caches()
        exec(compile(sources[file], file, "exec", dont_inherit=True), vars(module))
    vars(module)["__sources__"] = sources


def _file_of(name: str) -> Path | None:
    file = getattr(sys.modules.get(name), "__file__", None)
    return Path(file) if file else None


def _module_name(file: Path) -> str:
    """Its own, so that a plugin which imports this one shares it, unless another module has that name."""
    if file.stem in sys.modules:
        free = _file_of(file.stem) == file
    else:
        found = importlib.util.find_spec(file.stem) if file.stem.isidentifier() else None
        free = file.stem.isidentifier() and (found is None or found.origin == str(file))
    return file.stem if free else f"reid_bench_file_{digest(str(file))}"


def _refuse_namesakes(plugin: Path, sources: Iterable[Path]) -> None:
    """Python keeps one module of a name, so a plugin would silently get another folder's file."""
    names = {file.name: file for file in sources if file != plugin and file.parent == plugin.parent}
    for other in _loaded:
        if names.get(other.name, other) != other and other.exists():
            raise UserError(
                f"plugin {plugin} imports {names[other.name]}, but {other} is loaded. Rename one."
            )


def _unload(files: Collection[Path]) -> None:
    for name in [
        name for name, module in sys.modules.items() if "__file__" in getattr(module, "__dict__", ())
    ]:
        if (file := _file_of(name)) in files:
            _forget(name)
            del sys.modules[name]
            # Cached bytecode would hide an edit made within the same second.
            Path(importlib.util.cache_from_source(str(file))).unlink(missing_ok=True)


def _forget(module: str) -> None:
    for registry in importlib.import_module("reid_bench.registry").REGISTRIES.values():
        for name in [name for name, part in registry.module_dict.items() if part.__module__ == module]:
            del registry.module_dict[name]


@contextmanager
def _importing(plugin: str) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [
            frame for frame in frames if frame.name == "<module>" and not isinstance(error, SyntaxError)
        ]
        place = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
        raise UserError(
            f"plugin {plugin} failed to import: {type(error).__name__}: {error}{place}"
        ) from error
