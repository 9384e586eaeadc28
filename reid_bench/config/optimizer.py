"""A config's `optimizer` section, checked against the signature of the class in `torch.optim`."""

import inspect
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import ConfigDict, Field, NonNegativeFloat, PositiveFloat, model_validator

from reid_bench.contracts import suggestion
from reid_bench.registry.options import Patterns, Section, optional_setting

_SET_BY_THE_ENGINE = {"params", "fused", "foreach", "capturable", "differentiable"}
_UNUSABLE = {
    "LBFGS": "passes over a batch many times in a step, so its steps cannot be compared with other rows'",
    "SparseAdam": "takes only sparse gradients, and a network's are dense",
}


class GroupConfig(Section):
    """Overrides the rate or the decay of the weights whose names match."""

    match: Patterns
    lr_scale: NonNegativeFloat | None = None
    weight_decay: NonNegativeFloat | None = None
    optional: bool = optional_setting(False)  # allows rows in which a pattern matches nothing


class OptimizerConfig(Section):
    """Every other key goes to the optimiser's constructor."""

    model_config = ConfigDict(extra="allow")
    type: str = "AdamW"
    lr: PositiveFloat = 3e-4
    backbone_lr_scale: NonNegativeFloat = 1.0
    weight_decay: NonNegativeFloat = 0.0
    momentum: Annotated[float, Field(ge=0, lt=1)] | None = None  # or the first of Adam's `betas`
    groups: list[GroupConfig] = optional_setting([])

    @model_validator(mode="before")
    @classmethod
    def _fit_the_class(cls, given: Any) -> Any:
        if not isinstance(given, Mapping | str):
            return given
        pairs = given.items() if isinstance(given, Mapping) else [("type", given)]
        given = {key: value for key, value in pairs if value is not None}
        name = str(given.get("type", "AdamW"))
        defaults = constructor_defaults(name)
        known = [*cls.model_fields, *(key for key in defaults if key not in cls.model_fields)]
        for key in given:
            if key not in known:
                raise ValueError(f"no option '{key}'. {suggestion(str(key), known)}")
        return given | {"momentum": _momentum(name, given, defaults)}

    @model_validator(mode="after")
    def _can_decay(self) -> OptimizerConfig:
        decays = self.weight_decay or any(group.weight_decay for group in self.groups)
        if decays and "weight_decay" not in constructor_defaults(self.type):
            raise ValueError(f"{self.type} has no weight decay. Set weight_decay to 0.")
        return self

    def arguments(self) -> dict[str, Any]:
        """Returns the keywords for the optimiser's constructor."""
        defaults = constructor_defaults(self.type)
        arguments = {"lr": self.lr, "weight_decay": self.weight_decay, "momentum": self.momentum}
        arguments = {key: value for key, value in arguments.items() if key in defaults}
        own = {key: tuple(x) if isinstance(x, list) else x for key, x in (self.model_extra or {}).items()}
        if "betas" in defaults:
            own.setdefault("betas", (self.momentum, defaults["betas"][1]))
        if self.type == "SGD":
            own.setdefault("nesterov", bool(self.momentum) and not own.get("dampening"))
        return arguments | own


def constructor_defaults(name: str) -> dict[str, Any]:
    """Returns the options of the optimiser of that name, with their defaults."""
    from torch import optim

    classes = {key: x for key, x in vars(optim).items() if optim.Optimizer in getattr(x, "__mro__", ())[1:]}
    if name in _UNUSABLE:
        raise ValueError(f"{name} {_UNUSABLE[name]}. Choose another type.")
    if name not in classes:
        raise ValueError(
            f"torch.optim has no '{name}'. {suggestion(name, sorted(classes.keys() - _UNUSABLE))}"
        )
    parameters = inspect.signature(classes[name]).parameters
    return {key: x.default for key, x in parameters.items() if key not in _SET_BY_THE_ENGINE}


def _momentum(name: str, given: Mapping[str, Any], defaults: Mapping[str, Any]) -> Any:
    if "betas" in given:
        if not isinstance(given["betas"], list | tuple) or len(given["betas"]) != 2:
            raise ValueError("betas is two numbers, such as [0.9, 0.99].")
        if given.get("momentum", given["betas"][0]) != given["betas"][0]:
            raise ValueError("momentum is the first of betas, and they differ. Leave momentum out.")
        return given["betas"][0]
    default = 0.9 if name == "SGD" else defaults.get("betas", [defaults.get("momentum")])[0]
    if default is None and "momentum" in given:
        raise ValueError(f"{name} has no momentum. Set it to null.")
    return given.get("momentum", default)
