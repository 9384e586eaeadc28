"""What makes two configs the same run: their values, their parts' source, and the files they name."""

import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from reid_bench.config.sections import Config, PartConfig
from reid_bench.contracts import UserError
from reid_bench.storage import digest

_LIBRARIES = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})


def part_digest(place: str, part: PartConfig, kind: type, file_digest: Callable[[Path], str]) -> str:
    """A file counts by its contents, so moving it reruns nothing."""
    values = part.model_dump(mode="json")
    for option, value in part.options.items():
        if isinstance(value, Path) and not value.is_dir():
            if not value.is_file():
                raise UserError(f"{place}.{option}: there is no file {value}.")
            values[option] = file_digest(value)
    return digest([values, source_digest(kind)])


def config_digest(config: Config, file_digest: Callable[[Path], str]) -> str:
    classes = config.classes()
    parts = [(place, part_digest(place, part, classes[place], file_digest)) for place, part in config.parts()]
    sections = {place.partition(".")[0] for place, _ in parts}
    rest = config.model_dump(mode="json", exclude=sections)
    del rest["train"]["start_from"], rest["train"]["compile"]
    if config.train.steps is not None:
        rest["train"].pop("epochs")
    # Augmentations and embedders act in their order; losses add up.
    losses = sorted(entry for entry in parts if entry[0].startswith("losses."))
    return digest([rest, [entry for entry in parts if entry not in losses], losses])


def source_digest(kind: type) -> str:
    """Of the part's file, and of every file of the user's, or of its own package, that it imports."""
    home = sys.modules[kind.__module__]
    if not getattr(home, "__file__", None):  # a notebook: only the compiled methods are there
        return digest([_compiled(member) for member in vars(kind).values()])
    modules, queue = {home.__name__: home}, [home]
    while queue:
        for value in list(vars(queue.pop()).values()):
            module = value if isinstance(value, ModuleType) else _home_of(value)
            if module and module.__name__ not in modules and _belongs(module, home):
                modules[module.__name__] = module
                queue.append(module)
    return digest(sorted(_text_digest(module) for module in modules.values()))


def _home_of(value: object) -> ModuleType | None:
    is_defined = inspect.isclass(value) or inspect.isroutine(value)
    return sys.modules.get(getattr(value, "__module__", None) or "") if is_defined else None


def _belongs(module: ModuleType, home: ModuleType) -> bool:
    file, package = getattr(module, "__file__", None) or "", module.__name__.partition(".")[0]
    if not file.endswith(".py") or package == "reid_bench":
        return False
    beside = Path(file).is_relative_to(Path(str(home.__file__)).parent) and not file.startswith(_LIBRARIES)
    return package == home.__name__.partition(".")[0] or (beside and "site-packages" not in file)


def _text_digest(module: ModuleType) -> str:
    source = vars(module).get("__source__") or Path(str(module.__file__)).read_bytes()
    return hashlib.sha256(source.replace(b"\r\n", b"\n")).hexdigest()


def _compiled(member: Any) -> Any:
    code = getattr(member, "__code__", member)
    if inspect.iscode(code):
        return [code.co_code.hex(), code.co_names, [_compiled(value) for value in code.co_consts]]
    return repr(member) if isinstance(member, str | int | float | tuple) else None
