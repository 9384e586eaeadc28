"""The options of a run. Each field is a keyword of `api.run` and a flag of `reid-bench run`.

Every command imports this module when it starts, so heavier modules are imported where they are used.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from reid_bench.contracts import DataSpec, UserError


@dataclass(frozen=True)
class Option:
    """How a field is checked, and how the command line gives it."""

    help: str
    check: Callable[[Any], Any] | None = None  # returns the value to keep, or raises UserError
    flag: str = ""  # by default the field's name
    flag_type: Any = None  # by default the field's type
    parse: Callable[[Any], Any] | None = None  # from the flag's value to the field's; may raise ValueError
    metavar: str | None = None
    min: int | None = None  # of the flag


def _as_list(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | Path | int) else list(given)


def _sorted_set(given: Any) -> list[int]:
    return sorted(set(_as_list(given)))


def _check_seeds(given: Any) -> list[int]:
    if not (seeds := _sorted_set(given)) or seeds[0] < 0:
        raise UserError("--seeds: give one or more whole numbers from 0 up, such as 0,1,2.")
    return seeds


def _parse_numbers(text: str) -> list[int]:
    words = text.replace(",", " ").split()
    if not words or not all(word.isdecimal() for word in words):
        raise ValueError("write whole numbers with commas between them, such as 1,2,3.")
    return [int(word) for word in words]


def _parse_jobs(text: str) -> int | str:
    if text != "auto" and not (text.isdecimal() and int(text)):
        raise ValueError("write a whole number from 1 up, or auto.")
    return text if text == "auto" else int(text)


def _parse_labels(text: str) -> list[str]:
    return [label.strip() for label in text.strip(", ").split(",")]


def _other_datasets(given: Any) -> list[DataSpec]:
    if isinstance(given, Mapping):
        given = [f"{name}={root}" if root else name for name, root in given.items()]
    return [_other_dataset(each) for each in (given if isinstance(given, list | tuple) else [given])]


def _other_dataset(given: Any) -> DataSpec:
    if isinstance(given, DataSpec):
        return given
    name, equals, root = given.partition("=") if isinstance(given, str) else ("", "", "")
    if not name.strip() or (equals and not root) or {"/", "\\"} & {*name}:
        raise UserError(
            f"--also-test {given}: write NAME=ROOT, a registered dataset and its folder, such as "
            "regdb=data/RegDB or manifest=site."
        )
    return DataSpec(name.strip(), Path(root) if root else None)


def parse_pairs(texts: Sequence[str]) -> list[tuple[str, Any]]:
    """Returns the key and the value of each `KEY=VALUE`."""
    from reid_bench.config.changes import parse_change

    return [parse_change(text) for text in texts]


@dataclass(frozen=True)
class PlanOptions:
    """The options that decide which runs there are."""

    suite: Annotated[
        str | Path, Option("A built-in suite (see `list suites`) or a YAML file.", flag_type=str)
    ]
    data: DataSpec | None = None  # the command line builds it from --dataset, --root and the like
    _: KW_ONLY
    scale: Annotated[str | None, Option("small or paper. The default depends on the dataset.")] = None
    rows: Annotated[
        Sequence[str] | None,
        Option("Only these rows: LABEL,LABEL.", _as_list, flag_type=str, parse=_parse_labels),
    ] = None
    seeds: Annotated[
        Sequence[int] | None,
        Option(
            "One training for each: 0,1,2. Default: the suite's, or 0.",
            _check_seeds,
            flag_type=str,
            parse=_parse_numbers,
        ),
    ] = None
    trials: Annotated[
        Sequence[int] | None,
        Option("Only these of the dataset's trials: 1,2.", _sorted_set, flag_type=str, parse=_parse_numbers),
    ] = None
    steps: Annotated[int | None, Option("Optimiser steps of every row; schedules scale.", min=0)] = None
    changes: Annotated[
        Mapping[str, Any] | Sequence[str],
        Option("Changes every row. Repeatable.", flag="--set", flag_type=list[str], metavar="KEY=VALUE"),
    ] = ()
    also_test: Annotated[
        Sequence[str | DataSpec] | Mapping[str, str | Path | None] | str | DataSpec,
        Option(
            "Also scores each run on another dataset, such as regdb=data/RegDB. Repeatable.",
            _other_datasets,
            flag_type=list[str],
            metavar="NAME=ROOT",
        ),
    ] = ()
    corruptions: Annotated[
        bool, Option("Also scores each run on noisy, blurred, dark, coarse, compressed and occluded images.")
    ] = False
    plugins: Annotated[
        Sequence[str | Path],
        Option("A Python file of parts. Repeatable.", _as_list, flag="--plugin", flag_type=list[Path]),
    ] = ()
    device: Annotated[
        str, Option("auto (a GPU that torch can use, else the CPU), cpu, cuda, cuda:1 or mps.")
    ] = "auto"
    precision: Annotated[
        Literal["auto", "fp32", "bf16", "fp16"], Option("auto is mixed precision where the hardware has it.")
    ] = "auto"
    out: Annotated[str | Path, Option("Where runs are kept.", flag_type=Path)] = "runs"

    def __post_init__(self) -> None:
        if not isinstance(self.data, DataSpec | None):
            raise UserError(f"data must be a DataSpec, such as DataSpec({self.data!r}).")
        if self.corruptions not in (True, False):
            raise UserError(f"corruptions={self.corruptions!r}: give True or False. The set is fixed.")
        for name, option in declared_options(type(self)).items():
            if option.check and (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, option.check(value))

    @cached_property
    def suite_data(self) -> DataSpec:
        """What the suite file says of the chosen dataset. Its settings for another one do not apply."""
        from reid_bench.suites.files import suite_data

        own = suite_data(self.suite)
        return own if self.data is None or self.data.name == own.name else DataSpec(self.data.name)

    @cached_property
    def dataset(self) -> DataSpec:
        """`data` over the suite's own, with absolute paths."""
        from reid_bench.data.splits import anchored

        own = self.suite_data
        given: dict[str, Any] = {name: x for name, x in vars(self.data or own).items() if x}
        given["options"] = {**own.options, **given.get("options", {})}
        return anchored(replace(own, **given))

    @cached_property
    def config_changes(self) -> list[tuple[str, Any]]:
        """The dotted keys and values that every row gets: `changes`, then `steps` and `precision`."""
        given = self.changes
        pairs = list(given.items()) if isinstance(given, Mapping) else parse_pairs(_as_list(given))
        if self.steps is not None:
            pairs.append(("train.steps", self.steps))
        if self.precision != "auto":
            pairs.append(("train.precision", self.precision))
        return pairs

    @property
    def other_datasets(self) -> list[DataSpec]:
        return _other_datasets(self.also_test or ())

    @property
    def out_folder(self) -> Path:
        return Path(self.out).expanduser()


@dataclass(frozen=True, kw_only=True)
class RunOptions(PlanOptions):
    """Adds the options that decide where the runs are trained."""

    jobs: Annotated[
        int | Literal["auto"],
        Option(
            "Runs at once on this machine, a GPU each in turn. With auto, small runs share one GPU.",
            flag_type=str,
            parse=_parse_jobs,
            metavar="N",
        ),
    ] = 1
    fast: Annotated[
        bool | None,
        Option(
            "Replays each step as a CUDA graph, and compiles long runs. The default on an NVIDIA GPU.",
            flag="--fast/--no-fast",
        ),
    ] = None
    executor: Annotated[Literal["local", "slurm"], Option("slurm submits a job array.")] = "local"
    slurm: Annotated[
        Mapping[str, Any] | None,
        Option(
            "For sbatch, such as partition=gpu. Repeatable.",
            flag_type=list[str],
            parse=lambda texts: dict(parse_pairs(texts)),
            metavar="KEY=VALUE",
        ),
    ] = None

    def __post_init__(self) -> None:
        if self.executor not in ("local", "slurm"):
            raise UserError("the executor is 'local' or 'slurm'.")
        if not isinstance(self.least_jobs, Integral) or self.least_jobs < 1:
            raise UserError(f"jobs={self.jobs!r}: give at least one job, as a whole number, or 'auto'.")
        if self.fast not in (None, True, False):
            raise UserError(f"fast={self.fast!r}: give True or False.")
        if self.executor == "slurm" and self.least_jobs > 1:
            raise UserError("--jobs is for one machine. On Slurm, use --slurm array_parallelism=N.")
        super().__post_init__()

    @property
    def least_jobs(self) -> int:
        return 1 if self.jobs == "auto" else self.jobs


def declared_options(options: type[PlanOptions]) -> dict[str, Option]:
    """Returns each field's `Option`, with its flag and the flag's type filled in."""
    declared = {}
    for field in fields(options):
        if get_origin(field.type) is Annotated:
            kind, option = get_args(field.type)
            flag = option.flag or f"--{field.name.replace('_', '-')}"
            declared[field.name] = replace(option, flag=flag, flag_type=option.flag_type or kind)
    return declared
