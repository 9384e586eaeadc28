"""Finds and imports plugins: installed packages through their entry point, and single files."""

import importlib
import importlib.util
import pkgutil
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

from reid_bench.contracts.errors import UserError
from reid_bench.storage import digest

FILE_MODULE_PREFIX = "reid_bench_file_"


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
    name, source = FILE_MODULE_PREFIX + digest(str(file)), file.read_bytes()
    if getattr(sys.modules.get(name), "__source__", None) == source:
        return
    _forget(name)
    module = sys.modules[name] = type(sys)(name)
    module.__file__ = str(file)
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))  # it may import the files beside it
    with _importing(str(path)):
        # Compiled from the source: cached bytecode would hide an edit made within the same second.
        exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    vars(module)["__source__"] = source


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
        theirs = [frame for frame in frames if frame.name == "<module>"]
        place = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
        raise UserError(
            f"plugin {plugin} failed to import: {type(error).__name__}: {error}{place}"
        ) from error
