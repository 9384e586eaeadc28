"""Runs a part's checks in each host method that it fits, alone or with the other parts of its file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from reid_bench.config.changes import changed
from reid_bench.config.resolve import resolve
from reid_bench.config.sections import MODEL_SECTIONS, NAMED, SINGLE, PartConfig, registry_of
from reid_bench.contracts import Unavailable, UserError
from reid_bench.contracts.errors import MissingTensor, described
from reid_bench.suites.files import built_in, locate, read_scale
from reid_bench.verification import losses, network, pipeline, training
from reid_bench.verification.subject import Breach, Check, Slow, Subject
from reid_bench.yamlfile import read_yaml

Status = Literal["passed", "failed", "skipped", "slow"]
SECTIONS = {registry.name: section for section, registry in (SINGLE | NAMED).items()}
_CHECKS = pipeline.CHECKS | training.CHECKS | {"losses": losses.CHECKS}


@dataclass(frozen=True)
class Verdict:
    kind: str
    part: str
    check: str
    status: Status
    reason: str = ""


@dataclass(frozen=True)
class Candidate:
    """A registered part, with the options to check it with."""

    kind: str
    name: str
    options: Mapping[str, Any]

    @property
    def section(self) -> str:
        return SECTIONS[self.kind]

    @property
    def place(self) -> str:
        return self.section if self.section in SINGLE else f"{self.section}.{self.name.lower()}"

    @property
    def config(self) -> dict[str, Any]:
        return {"type": self.name, **({"after": "layer3"} if self.kind == "blocks" else {}), **self.options}

    @property
    def provides(self) -> frozenset[str]:
        return frozenset(registry_of(self.section).find(self.name, self.place).provides)


Company = dict[str, Candidate]  # other parts, by their places in the host


def verify_part(part: Candidate, beside: Sequence[Candidate] = ()) -> list[Verdict]:
    """Checks a part alone. If that fails, it may pass with one or all of the parts `beside` it."""
    others = [
        x for x in beside if x.place != part.place and (x.section in (*MODEL_SECTIONS, "model") or x.provides)
    ]
    queue: list[Company] = [{}, *({x.place: x} for x in others)]
    if len(others) > 1:
        queue.append({x.place: x for x in others})
    failures = []
    while queue:
        company = queue.pop(0)
        verdicts, missing = _verdicts(part, company)
        if all(verdict.status != "failed" for verdict in verdicts):
            return verdicts
        failures.append(((sum(verdict.status == "passed" for verdict in verdicts), len(company)), verdicts))
        # Only a config names a block, so any of the file's may be the one whose tensor the part reads.
        place = ".".join(missing.split(".")[:2])
        if place.startswith("blocks.") and place not in company:
            queue[:0] = [company | {place: x} for x in others if x.kind == "blocks"]
    return max(failures, key=lambda failure: failure[0])[1]  # from the host where it got furthest


def _verdicts(part: Candidate, company: Company) -> tuple[list[Verdict], str]:
    """Returns the verdicts, and the name of a tensor that was missing, if any."""
    checks = _CHECKS.get(part.section, network.CHECKS)
    try:
        subjects = _subjects(part, company)
    except UserError as error:
        return [Verdict(part.kind, part.name, "builds", "failed", str(error))], ""
    if checks is not network.CHECKS or part.section in ("backbone", "model"):
        subjects = subjects[:1]  # the host's backbone plays no part
    missing: list[str] = []
    if part.kind == "losses" and not company:  # most need no network, which takes seconds to load
        bare = [replace(subjects[0], bare=True)]
        verdicts = [Verdict(part.kind, part.name, _title(x), *_outcome(x, bare, [])) for x in checks]
        if all(verdict.status in ("passed", "slow") for verdict in verdicts):
            return verdicts, ""
    verdicts = [Verdict(part.kind, part.name, _title(x), *_outcome(x, subjects, missing)) for x in checks]
    return verdicts, next(iter(missing), "")


def _subjects(part: Candidate, company: Company) -> list[Subject]:
    defaults = read_scale(locate("small", "scale")).parts
    changes = {place: each.config for place, each in (company | {part.place: part}).items()}
    if part.section == "attribute_source" and "attributes" not in part.provides:
        changes["embedders"] = {}
    subjects, refusals = [], []
    for host in read_yaml(built_in("verification")["hosts"]).values():
        try:
            config = resolve(changed(host, changes), defaults)
        except UserError as error:
            refusals.append(error)
            continue
        if part.section == "contour":  # nothing in the host needs it, so it was left out
            config = config.with_parts({part.place: PartConfig(**part.config)})
        subjects.append(Subject(config, part.place))
    if not subjects:
        raise refusals[0]
    return subjects


def _title(check: Check) -> str:
    words = check.__name__.split("_")
    return " ".join(words[words[0] in ("contour", "sampler", "augmentation", "schedule") :])


def _outcome(check: Check, subjects: list[Subject], missing: list[str]) -> tuple[Status, str]:
    for subject in subjects:
        backbone = subject.config.backbone
        host = f"With {backbone.type}: " if backbone and len(subjects) > 1 else ""
        try:
            check(subject)
        except Unavailable as reason:
            return "skipped", str(reason)
        except Slow as reason:
            return "slow", str(reason)
        except (Breach, UserError) as error:
            if isinstance(error, MissingTensor):
                missing.append(str(error.name))
            return "failed", f"{host}{error}"
        except Exception as error:
            return "failed", f"{host}{described(error)}"
    return "passed", ""
