"""A typed mmengine registry that builds only what was registered, with checked options."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

from mmengine.registry import Registry

from reid_bench import contracts
from reid_bench.contracts.errors import UserError, suggestion
from reid_bench.registry.options import checked, options_model
from reid_bench.registry.plugins import load_installed


class PartRegistry[P](Registry):  # type: ignore[misc]
    def __init__(self, kind: str, noun: str, contract: str) -> None:
        super().__init__(kind, scope="reid_bench")
        self.noun = noun
        self.contract = contract

    def register_module[C: type](self, name: str | None = None) -> Callable[[C], C]:
        """A class decorator. The part's name is `name`, or else the class's."""
        if not isinstance(name, str | None):
            raise UserError("register_module needs its brackets: write register_module().")

        def register(part: C) -> C:
            key = name or part.__name__
            if not (isinstance(part, type) and issubclass(part, getattr(contracts, self.contract))):
                raise UserError(f"{self.noun} '{key}' must subclass reid_bench.contracts.{self.contract}.")
            old = self.module_dict.get(key)
            # Running a notebook cell again defines the same part anew.
            if old is not None and not old.__module__ == part.__module__ == "__main__":
                raise UserError(
                    f"{self.noun} '{key}' is registered twice: in {_file(old)} and in {_file(part)}. "
                    "Rename one."
                )
            self._register_module(part, key, force=True)
            return part

        return register

    def parts(self) -> dict[str, type[P]]:
        load_installed(self.name)
        return dict(sorted(self.module_dict.items()))

    def find(self, name: str, where: str) -> type[P]:
        """Unlike mmengine's `get`, never imports a dotted name."""
        parts = self.parts()
        if name not in parts:
            raise UserError(
                f"{where}: no {self.noun} '{name}'. {suggestion(name, parts)} If it is a plugin's, pass that "
                "with --plugin."
            )
        return parts[name]

    def options(self, name: str, given: Mapping[str, Any], where: str) -> dict[str, Any]:
        """The options checked against the constructor's signature, with its defaults filled in."""
        return dict(checked(options_model(self.find(name, where)), given, where))

    def create(self, name: str, context: object, given: Mapping[str, Any], where: str) -> P:
        part: Any = self.find(name, where)
        options = self.options(name, given, where)
        built: P = part(context, **options) if options_model(part).takes_context else part(**options)
        return built


def _file(part: type) -> str:
    return getattr(sys.modules.get(part.__module__), "__file__", None) or part.__module__
