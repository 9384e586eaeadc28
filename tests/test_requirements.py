import ast
import configparser
import re
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]


def normalised(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def imported_packages():
    for folder in ("reid_bench", "plugins", "benchmarks"):
        for file in (CHECKOUT / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, ast.Import):
                    yield from (alias.name.partition(".")[0] for alias in node.names)
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    yield node.module.partition(".")[0]


def test_every_package_that_the_product_imports_is_declared_with_a_lower_bound():
    setup = configparser.ConfigParser()
    setup.read(CHECKOUT / "setup.cfg")
    lines = "\n".join([setup["options"]["install_requires"], *setup["options.extras_require"].values()])
    declared = set(map(normalised, re.findall(r"([\w.-]+)>=", lines)))
    ours = {"reid_bench", "reid_bench_plugins", "reid_bench_suites", "benchmarks"}
    others, providers = set(imported_packages()) - sys.stdlib_module_names - ours, packages_distributions()
    assert {"torch", "huggingface_hub"} <= others
    assert [name for name in others if not declared & set(map(normalised, providers.get(name, [name])))] == []
