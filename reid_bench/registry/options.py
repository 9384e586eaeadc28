"""Checks what users type against a constructor's signature or a section's fields."""

import inspect
import typing
from collections.abc import Mapping
from fractions import Fraction
from functools import cache
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    create_model,
    model_validator,
)

from reid_bench.contracts.errors import UserError, suggestion


def _fraction(value: object) -> object:
    try:
        return float(Fraction(value)) if isinstance(value, str) else value
    except ValueError, ZeroDivisionError:
        raise ValueError(f"'{value}' is no share of the training. Write 0.25 or 6/24.") from None


Share = Annotated[float, BeforeValidator(_fraction), Field(ge=0, le=1)]  # of the training
Patterns = Annotated[  # for the names of weights; one may be written without a list
    tuple[str, ...], BeforeValidator(lambda x: [x] if isinstance(x, str) else x), Field(min_length=1)
]
# For an option that a built-in part gained after a release. It is not stored while it has its default, so the
# part's runs keep their ids.
ADDED = object()
T = TypeVar("T")  # a `type` statement would hide the mark from `get_type_hints`
Added = Annotated[T, ADDED]


def optional_setting(default: Any) -> Any:
    """Returns a field that is not stored while it has its default, so that adding it changes no run's id."""
    return Field(default, exclude_if=lambda value: value == default)


class Section(BaseModel):
    """A mapping that a user writes. `null` means the default, and an unknown key is an error."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, protected_namespaces=(), defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and cls.model_config.get("extra") != "allow":
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in given:
                if key not in known:
                    raise ValueError(f"no option '{key}'. {suggestion(str(key), known)}")
            return {key: value for key, value in given.items() if value is not None}
        return given


class Options(Section):
    model_config = ConfigDict(arbitrary_types_allowed=True)
    takes_context: ClassVar[bool] = True


def options_model(part: type) -> type[Options]:
    """A constructor's parameters after the context. A part without a constructor has no options."""
    return _from_signature(part)


@cache
def _from_signature(part: type) -> type[Options]:
    constructor = next(vars(base)["__init__"] for base in part.__mro__ if "__init__" in vars(base))
    own = not getattr(constructor, "__module__", "builtins").startswith(("builtins", "torch."))
    parameters = list(inspect.signature(constructor).parameters.values())[1:] if own else []
    takes_context = bool(parameters) and (
        parameters[0].name.strip("_") in ("context", "ctx", "") or "Context" in str(parameters[0].annotation)
    )
    hints = typing.get_type_hints(constructor, include_extras=True) if own else {}
    fields: dict[str, Any] = {
        option.name: (hints.get(option.name, Any), _field(option))
        for option in parameters[takes_context:]
        if option.kind not in (option.VAR_POSITIONAL, option.VAR_KEYWORD)
    }
    model = create_model(part.__name__, __base__=Options, **fields)
    model.takes_context = takes_context
    return model


def _field(option: inspect.Parameter) -> Any:
    # A default is converted as a typed value would be, so that stating it gives the same run.
    default = ... if option.default is option.empty else option.default
    return Field(default, validate_default=default is not None)


def checked[M: BaseModel](model: type[M], given: object, where: str) -> M:
    try:
        return model.model_validate(given)
    except ValidationError as failure:
        error = failure.errors()[0]
        place = ".".join(str(step) for step in (where, *error["loc"]) if step != "")
        if error["type"] == "value_error":
            problem = str(error["ctx"]["error"])
        elif error["type"] == "missing":
            problem = "a value is required."
        elif error["type"] in ("model_type", "dict_type"):
            problem = f"expected a mapping of keys to values, not {error['input']!r}."
        else:
            problem = f"{error['msg'].replace('Input should', 'should')}, not {error['input']!r}."
        raise UserError(f"{place}: {problem}" if place else problem) from failure
