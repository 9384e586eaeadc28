"""Records, in a run's folder, the code that made its weights."""

from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path

from reid_bench.config.option_files import by_contents, holds
from reid_bench.config.pins import engine_identity
from reid_bench.config.sections import Config
from reid_bench.config.source import Code, part_code, patches_code
from reid_bench.contracts import Model, UserError
from reid_bench.data.fingerprint import file_digest
from reid_bench.progress import log
from reid_bench.registry.sources import Source
from reid_bench.results.code import PartCode, Probe, RunCode, write_code
from reid_bench.runner.probe import largest_distance, probe_contours, probe_features, probe_pixels
from reid_bench.storage import digest

ROUNDING = 2e-4  # the largest distance between unit features that the same code gives on two CPUs


def part_codes(config: Config) -> dict[str, Code]:
    classes = config.classes()
    return {place: part_code(classes[place], part.options.values()) for place, part in config.parts()}


def libraries() -> dict[str, str]:
    """The versions of those whose layers a model is made of."""
    return {name: version(name) for name in ("torch", "timm")}


def option_files(config: Config, place: str) -> dict[str, str]:
    """A digest of the files that each of a part's options names. Empty for one whose files are gone."""
    found = {}
    for option, value in dict(config.parts())[place].model_dump().items():
        if holds(value, Path):
            try:
                found[option] = digest(by_contents(value, f"{place}.{option}", file_digest))
            except UserError:
                found[option] = ""
    return found


def record_code(model: Model, config: Config, weights_digest: str, folder: Path) -> None:
    codes, patches = part_codes(config), patches_code()
    record = RunCode(
        weights=weights_digest,
        engine=engine_identity(),
        parts={
            place: PartCode(
                type=part.type, code=codes[place].digest, option_files=option_files(config, place)
            )
            for place, part in config.parts()
        },
        patches=patches.digest if patches else "",
        libraries=libraries(),
        probe=Probe(
            features=_attempted(lambda: _repeatable_features(model, config, codes), list[list[float]]()),
            pixels=probe_pixels(config),
            contours=_attempted(lambda: probe_contours(config), "") if "contours" in config.needs() else "",
        ),
    )
    sources = [source for code in (*codes.values(), patches) if code for source in code.sources]
    write_code(folder, record, _copies(sources))


def _repeatable_features(model: Model, config: Config, codes: dict[str, Code]) -> list[list[float]]:
    """Empty for a model that is random at test, or that overflows."""
    features = probe_features(model, config)
    known = all(code.pins == (code.digest,) for code in codes.values())
    if largest_distance(features, features if known else probe_features(model, config)) > ROUNDING:
        return []
    rows: list[list[float]] = features.astype(float).round(8).tolist()
    return rows


def _attempted[T](probe: Callable[[], T], nothing: T) -> T:
    """A part may need a GPU, or a real photograph. That must not cost a finished training."""
    try:
        return probe()
    except Exception as error:
        log.warning(
            "a part cannot be probed on the CPU (%r), so these weights will need this very code.", error
        )
        return nothing


def _copies(sources: Iterable[Source]) -> dict[str, bytes]:
    """Laid out as they are imported, so that a plugin's copy finds its helpers' copies."""
    copies: dict[str, bytes] = {}
    for number, source in enumerate(sources):
        if source.is_python:
            free = copies.get(source.name, source.text) == source.text
            copies[source.name if free else f"{number}/{source.name}"] = source.text
    return copies
