"""A pack's requirements.txt."""

import sys
from collections.abc import Mapping
from importlib.metadata import packages_distributions, version
from pathlib import Path

from reid_bench.registry.references import references
from reid_bench.results.records import Record
from reid_bench.tables.formatted import printable

REQUIREMENTS = "requirements.txt"


def our_version(record: Record) -> str:
    """Returns the version and the commit of the reid-bench that made a run, in words."""
    number, commit = record.provenance["versions"].get("reid-bench"), record.provenance.get("commit")
    return " ".join(filter(None, ["reid-bench", number])) + (f" at commit {commit}" if commit else "")


def requirements(record: Record, code: Mapping[str, bytes]) -> str:
    """Pins the libraries that the run recorded, and those that its plugins import."""
    versions = dict(record.provenance["versions"])
    python = versions.pop("python")
    versions.pop("reid-bench", None)
    lines = [
        f"# For Python {python} and {our_version(record)}.",
        "# reid-bench is not on PyPI. Install it from its source, with these versions:",
        f"#   pip install -r {REQUIREMENTS} PATH/TO/reid-bench",
        *(_pin(name, number) for name, number in versions.items()),
    ]
    if others := sorted(_imported_libraries(code) - {"reid-bench", *versions}):
        lines.append("# The plugins import these. The versions are those installed when the run was packed.")
        lines += [_pin(name, version(name)) for name in others]
    return "".join(f"{printable(line)}\n" for line in lines)


def _pin(name: str, number: str) -> str:
    """A build such as +cpu is left to a comment, as the usual index does not have it."""
    public, _, build = number.partition("+")
    return f"{name}=={public}" + (f" # the run had the build +{build}" if build else "")


def _imported_libraries(code: Mapping[str, bytes]) -> set[str]:
    modules = {
        x.partition(".")[0] for name, text in code.items() for x in references(text, Path(name)).modules
    }
    own = {name.partition("/")[0].removesuffix(".py") for name in code}
    modules -= {"", "reid_bench", "reid_bench_plugins", "torch", "numpy", *own, *sys.stdlib_module_names}
    providers = packages_distributions() if modules else {}  # which reads every installed package's files
    return {name.lower().replace("_", "-") for module in modules for name in providers.get(module, ())}
