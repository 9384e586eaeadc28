"""What is registered."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reid_bench.contracts import UserError, suggestion
from reid_bench.registry import REGISTRIES, load_plugin
from reid_bench.registry.options import options_model
from reid_bench.suites.files import built_in

_FILES = {"methods": "methods", "scales": "scales", "suites": ""}


@dataclass(frozen=True)
class Listed:
    kind: str
    name: str
    summary: str
    options: dict[str, Any]  # defaults; `...` where a value is required


def list_parts(kind: str | None = None, plugins: Sequence[str | Path] = ()) -> list[Listed]:
    """Parts of one kind or of all, and the built-in methods, scales and suites."""
    kinds = [*REGISTRIES, *_FILES]
    if kind is not None and kind not in kinds:
        raise UserError(f"no kind '{kind}'. {suggestion(kind, kinds)}")
    for plugin in plugins:
        load_plugin(plugin)
    return [item for each in ([kind] if kind else kinds) for item in _of_kind(each)]


def _of_kind(kind: str) -> list[Listed]:
    if kind in _FILES:
        headings = {
            name: path.read_text("utf-8").splitlines()[0] for name, path in built_in(_FILES[kind]).items()
        }
        return [Listed(kind, name, heading.removeprefix("# "), {}) for name, heading in headings.items()]
    listed = []
    for name, part in REGISTRIES[kind].parts().items():
        fields = options_model(part).model_fields
        defaults = {option: ... if field.is_required() else field.default for option, field in fields.items()}
        listed.append(Listed(kind, name, inspect.cleandoc(part.__doc__ or "").partition("\n")[0], defaults))
    return listed
