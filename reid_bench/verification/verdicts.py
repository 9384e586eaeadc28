"""Runs a part's checks in each host method that it fits."""

import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from reid_bench.config.changes import changed
from reid_bench.config.resolve import resolve
from reid_bench.config.sections import NAMED, SINGLE, PartConfig
from reid_bench.contracts import Unavailable, UserError
from reid_bench.suites.files import built_in, locate, read_scale
from reid_bench.verification import losses, network, pipeline
from reid_bench.verification.subject import Breach, Check, Subject
from reid_bench.yamlfile import read_yaml

SECTIONS = {registry.name: section for section, registry in (SINGLE | NAMED).items()}
_CHECKS = pipeline.CHECKS | {"losses": losses.CHECKS}


@dataclass(frozen=True)
class Verdict:
    kind: str
    part: str
    check: str
    status: Literal["passed", "failed", "skipped"]
    reason: str = ""


def verify_part(kind: str, name: str, options: Mapping[str, Any]) -> list[Verdict]:
    section = SECTIONS[kind]
    checks = _CHECKS.get(section, network.CHECKS)
    try:
        subjects = _subjects(section, name, options)
    except UserError as error:
        return [Verdict(kind, name, "builds", "failed", str(error))]
    if checks is not network.CHECKS or section == "backbone":
        subjects = subjects[:1]  # the host's backbone plays no part
    return [Verdict(kind, name, _title(check), *_outcome(check, subjects)) for check in checks]


def _subjects(section: str, name: str, options: Mapping[str, Any]) -> list[Subject]:
    place = section if section in SINGLE else f"{section}.{name}"
    defaults = read_scale(locate("small", "scale")).parts
    filled = (SINGLE | NAMED)[section].find(name, place)
    subjects, refusals = [], []
    for host in read_yaml(built_in("verification")["hosts"]).values():
        if section == "attribute_source" and "attributes" not in filled.provides:
            host = changed(host, {"embedders": None})
        try:
            config = resolve(changed(host, {place: {"type": name, **options}}), defaults)
        except UserError as error:
            refusals.append(error)
            continue
        if section == "contour":  # nothing in the host needs it, so it was left out
            config = config.with_parts({place: PartConfig(type=name, **options)})
        subjects.append(Subject(config, place))
    if not subjects:
        raise refusals[0]
    return subjects


def _title(check: Check) -> str:
    words = check.__name__.split("_")
    return " ".join(words[words[0] in ("contour", "sampler", "augmentation") :])


def _outcome(check: Check, subjects: list[Subject]) -> tuple[Literal["passed", "failed", "skipped"], str]:
    for subject in subjects:
        host = f"With {subject.config.backbone.type}: " if len(subjects) > 1 else ""
        try:
            check(subject)
        except Unavailable as reason:
            return "skipped", str(reason)
        except (Breach, UserError) as error:
            return "failed", f"{host}{error}"
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            last = [frame for frame in frames if "site-packages" not in frame.filename][-1:] or frames[-1:]
            cause = next(iter(str(error).splitlines()), "")
            return (
                "failed",
                f"{host}{type(error).__name__}: {cause} ({last[0].filename}, line {last[0].lineno})",
            )
    return "passed", ""
