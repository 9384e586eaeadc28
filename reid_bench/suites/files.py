"""Suite, method and scale files: where they are and what they may hold."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, NonNegativeInt

from reid_bench.config.changes import Raw, changed
from reid_bench.config.sections import Config
from reid_bench.contracts import DataSpec, UserError, suggestion
from reid_bench.packages import built_in_files, package_files
from reid_bench.registry import DATASETS
from reid_bench.registry.options import Section, checked
from reid_bench.yamlfile import read_yaml

Changes = Annotated[dict[str, Any], Field(default_factory=dict)]
Points = Annotated[list[bool | int | float | str], Field(min_length=1)]


def _listed(seeds: object) -> object:
    """Also takes one seed, or the command line's `0,1,2`."""
    if isinstance(seeds, str):
        return [int(word) if word.isdecimal() else word for word in seeds.replace(",", " ").split()]
    return [seeds] if isinstance(seeds, int) else seeds


def _named(dataset: object) -> object:
    return {"name": dataset} if isinstance(dataset, str) else dataset


class RowFile(Section):
    """Every other key is a change to the method."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)
    method: str | None = None
    about: str = ""  # a line that explains it under its tables
    sweep: Annotated[dict[str, Points], Field(min_length=1, max_length=1)] | None = None


class TableFile(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    method: str | None = None
    baseline: str | None = None  # by default the first row
    caption: str = ""
    columns: Annotated[
        dict[str, str], Field(default_factory=dict)
    ]  # for the ablation layout: NAME: KEY[=VALUE]
    set: Changes
    rows: Annotated[dict[str, RowFile | None], Field(min_length=1)]


class DatasetFile(Section):
    """The fields of a `DataSpec`. Paths start at the suite's folder."""

    name: str = DataSpec.name
    root: Path | None = None
    split: Literal["test", "val"] = "test"
    attributes: Path | None = None
    masks: Path | None = None
    note: str = ""
    options: Changes


class SuiteFile(Section):
    plugins: tuple[Path, ...] = ()
    seeds: Annotated[list[NonNegativeInt], Field(min_length=1), BeforeValidator(_listed)] = [0]  # noqa: RUF012
    dataset: Annotated[DatasetFile, BeforeValidator(_named)] = DatasetFile(options={})
    tables: Annotated[dict[str, TableFile], Field(min_length=1)]


class ScaleFile(Section):
    set: Changes
    parts: Annotated[dict[str, dict[str, Any]], Field(default_factory=dict)]  # default options, by class
    backbones: Annotated[dict[str, dict[str, Any]], Field(default_factory=dict)]  # default changes, likewise


class MethodFile(Section):
    """Every other key is a section of the config."""

    model_config = ConfigDict(extra="allow")
    control: bool = False  # no scale and no option of the command changes it
    when: Annotated[
        dict[str, dict[str, Any]], Field(default_factory=dict)
    ]  # changes by scale or scale/dataset

    def at(self, scale_name: str, scale: ScaleFile, dataset: str) -> Raw:
        raw = dict(self.model_extra or {})
        if not self.control:
            for changes in (scale.set, self.when.get(scale_name), self.when.get(f"{scale_name}/{dataset}")):
                raw = changed(raw, changes or {})
        return raw

    def replaced_by(self, scale_name: str, scale: ScaleFile) -> list[str]:
        """The method's sections that the scale overrides, unless its `when` attends to that scale."""
        sections = dict.fromkeys(key.partition(".")[0] for key in scale.set)
        heeded = self.control or scale_name in self.when
        return [] if heeded else [section for section in sections if section in (self.model_extra or {})]


def built_in(folder: str) -> dict[str, Path]:
    """Returns reid-bench's own `suites`, `methods` or `scales`, by name."""
    return {path.stem: path for path in built_in_files(folder)}


def named(folder: str) -> list[Path]:
    """Returns the files that can be asked for by name: the built-in ones, then installed packages'."""
    return built_in_files(folder) + (package_files(folder) if folder in ("suites", "methods") else [])


def locate(name: str | Path, noun: str, beside: Path = Path()) -> Path:
    """Returns a built-in or installed file by its name, or the user's own by its path."""
    known = named(f"{noun}s")
    found = [path for path in known if path.stem == name]
    if len(found) > 1:
        raise UserError(
            f"{noun} '{name}' is defined twice: in {found[0]} and in {found[1]}. Rename one, or use a path."
        )
    if found:
        return found[0]
    path = beside / Path(name).expanduser()
    if path.is_file():
        return path.resolve()
    if path.suffix:
        raise UserError(f"there is no {noun} file {path}.")
    names = [path.stem for path in known]
    raise UserError(f"no {noun} '{name}'. {suggestion(str(name), names)} Or give the path of a YAML file.")


def read_suite(path: Path) -> SuiteFile:
    return _read(SuiteFile, path)


def suite_data(suite: str | Path) -> DataSpec:
    """Returns the dataset that a suite names, or else the default one."""
    path = locate(suite, "suite")
    fields = dict(read_suite(path).dataset)
    fields |= {name: path.parent / x.expanduser() for name, x in fields.items() if isinstance(x, Path)}
    return DataSpec(**fields)


def read_scale(path: Path) -> ScaleFile:
    return _read(ScaleFile, path)


def read_method(path: Path) -> MethodFile:
    method = _read(MethodFile, path)
    sections = [*Config.model_fields, *MethodFile.model_fields]
    for key in method.model_extra or {}:
        if key not in sections:
            raise UserError(f"{path}: no section '{key}'. {suggestion(key, sections)}")
    scales = built_in("scales")
    cases = [*scales, *(f"{scale}/{dataset}" for scale in scales for dataset in DATASETS.parts())]
    for case in method.when:
        if case not in cases:
            raise UserError(f"{path}: when: no scale or scale/dataset '{case}'. {suggestion(case, cases)}")
    return method


def _read[F: Section](model: type[F], path: Path) -> F:
    content = read_yaml(path)
    try:
        return checked(model, content, "")
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
