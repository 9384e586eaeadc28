"""The sections of a config."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from reid_bench import registry
from reid_bench.config.optimizer import OptimizerConfig
from reid_bench.registry import PartRegistry
from reid_bench.registry.options import Section, Share, optional_setting

Precision = Literal["auto", "fp32", "bf16", "fp16"]
LONGEST_SIDE = 2048
# Stored configs, and so runs' ids, give each of these two schedules the other's option, empty.
_IDLE_OPTIONS: dict[str, dict[str, Any]] = {"cosine": {"milestones": []}, "step": {"floor": 0.0}}

# Sections that hold one part, and those that hold a mapping from the user's names to parts.
SINGLE: dict[str, PartRegistry[Any]] = {
    "model": registry.MODELS,
    "backbone": registry.BACKBONES,
    "fusion": registry.FUSIONS,
    "head": registry.HEADS,
    "neck": registry.NECKS,
    "attribute_source": registry.SOURCES,
    "contour": registry.CONTOURS,
    "sampler": registry.SAMPLERS,
    "schedule": registry.SCHEDULERS,
}
NAMED: dict[str, PartRegistry[Any]] = {
    "blocks": registry.BLOCKS,
    "embedders": registry.EMBEDDERS,
    "augmentations": registry.AUGMENTATIONS,
    "losses": registry.LOSSES,
    "hooks": registry.HOOKS,
    "rerankers": registry.RERANKERS,
}
# The sections whose parts a model builds.
MODEL_SECTIONS = ("backbone", "blocks", "fusion", "head", "neck", "attribute_source", "embedders")


def registry_of(place: str) -> PartRegistry[Any]:
    """For a part's place, such as `head` or `losses.mine`."""
    return (SINGLE | NAMED)[place.partition(".")[0]]


ImageSide = Annotated[int, Field(ge=16, le=LONGEST_SIDE)]


class PartConfig(Section):
    """`{type: Name, option: value, ...}`, or just the name."""

    model_config = ConfigDict(extra="allow")
    type: str

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: object) -> object:
        if isinstance(given, Mapping):  # a null option stays, to be checked against the constructor
            return {key: x for key, x in given.items() if x is not None or key not in cls.model_fields}
        return {"type": given} if isinstance(given, str) else given

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    @property
    def settings(self) -> dict[str, Any]:
        """The keys that are not the constructor's, such as `type` and `weight`."""
        return {key: getattr(self, key) for key in type(self).model_fields}


class TimedConfig(PartConfig):
    start: Share = 0.0
    stop: Share = 1.0

    @model_validator(mode="after")
    def _in_order(self) -> TimedConfig:
        if self.start >= self.stop:
            raise ValueError("start must come before stop. To switch a part off, set it to null.")
        return self

    def active(self, fraction: float) -> bool:
        return self.start <= fraction < self.stop


class LossConfig(TimedConfig):
    weight: float = 1.0


class BlockConfig(PartConfig):
    after: str  # the model reads it
    lr_scale: NonNegativeFloat = 1.0


class BatchConfig(Section):
    people: Annotated[int, Field(ge=2)] = 8
    images: PositiveInt = 4  # of each person in each modality


class ScheduleConfig(PartConfig):
    type: str = "cosine"
    warmup: Share = 0.0

    @model_validator(mode="before")
    @classmethod
    def _without_idle_options(cls, given: object) -> object:
        if not isinstance(given, Mapping):
            return given
        name = str(given.get("type") or "cosine")
        idle = _IDLE_OPTIONS.get(name, {})
        for key in filter(given.get, idle):
            raise ValueError(f"a {name} schedule has no {key}. Set it to null, or change the type.")
        return {key: x for key, x in given.items() if x is not None and key not in idle}

    @model_serializer(mode="wrap")
    def _with_idle_options(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {**dump(self), **_IDLE_OPTIONS.get(self.type, {})}


class TrainConfig(Section):
    epochs: PositiveInt = 60  # passes over the larger modality
    steps: NonNegativeInt | None = None  # overrides `epochs`
    clip: PositiveFloat | None = None  # of the gradient's norm
    precision: Precision = "auto"
    compile: bool = False
    start_from: Path | None = None  # a run whose weights are fine-tuned
    validate_every: PositiveInt | None = None  # steps; only with --split val


class ScoringConfig(Section):
    flip: bool = False  # averages each feature with its mirror image's
    flip_mode: Literal["sum", "unit-sum", "unit-dot"] = optional_setting("sum")
    rank_by: dict[Literal["pooled", "normed"], PositiveFloat] = optional_setting({})
    ties: Literal["order", "random"] = "order"


def _without_nulls(parts: object) -> object:
    return (
        {name: part for name, part in parts.items() if part is not None}
        if isinstance(parts, Mapping)
        else parts
    )


P = TypeVar("P", bound=PartConfig)
Parts = Annotated[dict[str, P], BeforeValidator(_without_nulls)]
DEFAULT_MODEL = PartConfig(type="Modular")


class Config(Section):
    image_size: tuple[ImageSide, ImageSide] = (288, 144)  # height, width
    resize: Literal["area", "lanczos", "bilinear", "bicubic"] = "area"
    model: PartConfig = optional_setting(DEFAULT_MODEL)
    backbone: PartConfig | None = None
    blocks: Parts[BlockConfig] = optional_setting({})
    fusion: PartConfig = PartConfig(type="NoFusion")
    head: PartConfig = PartConfig(type="Average")
    neck: PartConfig = PartConfig(type="BNNeck")
    attribute_source: PartConfig = PartConfig(type="NoAttributes")
    embedders: Parts[PartConfig] = Field(default_factory=dict)
    contour: PartConfig = PartConfig(type="NoContours")
    sampler: PartConfig = PartConfig(type="RandomSampler")
    batch: BatchConfig = BatchConfig()
    augmentations: Parts[TimedConfig] = Field(default_factory=dict)
    losses: Parts[LossConfig] = Field(default_factory=dict)
    hooks: Parts[TimedConfig] = optional_setting({})
    optimizer: OptimizerConfig = Field(default_factory=OptimizerConfig)
    schedule: ScheduleConfig = ScheduleConfig()
    train: TrainConfig = TrainConfig()
    test: ScoringConfig = ScoringConfig()
    rerankers: Parts[PartConfig] = optional_setting({})

    @model_validator(mode="after")
    def _has_a_network(self) -> Config:
        if self.backbone is None and self.model == DEFAULT_MODEL:
            raise ValueError("backbone: a value is required.")
        return self

    def parts(self) -> Iterator[tuple[str, PartConfig]]:
        """Yields every part, under its place: `backbone`, `losses.mine`."""
        for section in SINGLE:
            if part := getattr(self, section):
                yield section, part
        for section in NAMED:
            for name, part in getattr(self, section).items():
                yield f"{section}.{name}", part

    def with_parts(self, parts: Mapping[str, PartConfig]) -> Config:
        update: dict[str, Any] = {section: dict(getattr(self, section)) for section in NAMED}
        for place, part in parts.items():
            section, _, name = place.partition(".")
            (update[section] if name else update)[name or section] = part
        return self.model_copy(update=update)

    def without_flip(self) -> Config:
        return self.model_copy(update={"test": self.test.model_copy(update={"flip": False})})

    def without_rerankers(self) -> Config:
        """The config that defines a run. Re-rankers only read its features, so they are no part of its id."""
        return self.model_copy(update={"rerankers": {}})

    def classes(self) -> dict[str, Any]:
        return {place: registry_of(place).find(part.type, place) for place, part in self.parts()}

    def needs(self) -> dict[str, str]:
        """Returns each thing that some part needs, with the place of one such part."""
        needs = {need: place for place, part in self.classes().items() for need in sorted(part.needs)}
        return needs if self.model == DEFAULT_MODEL else {"images": "model", **needs}
