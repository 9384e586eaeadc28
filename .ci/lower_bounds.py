"""Proves the lower bounds in setup.cfg: installs each requirement at its bound, and runs every command.

Run it with the Python of an environment that has the project's requirements. torch, torchvision and the
requirements' own requirements are borrowed from there, and that environment is not changed.
"""

import configparser
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
BORROWED = ("torch", "torchvision")  # a second copy would take gigabytes
SOURCE = ("setup.cfg", "pyproject.toml", "README.md", "reid_bench", "plugins", "benchmarks")


def lower_bounds() -> dict[str, str]:
    """Maps each requirement that a user can install to its bound. The `dev` extra only adds tools."""
    setup = configparser.ConfigParser()
    setup.read(CHECKOUT / "setup.cfg", encoding="utf-8")
    extras = [lines for name, lines in setup["options.extras_require"].items() if name != "dev"]
    bounds = {}
    for line in filter(None, "\n".join([setup["options"]["install_requires"], *extras]).splitlines()):
        if not (stated := re.fullmatch(r"([\w.-]+)>=([\d.]+)(,.+)?", line)):
            sys.exit(f"setup.cfg: '{line}' has no lower bound. Write NAME>=VERSION.")
        bounds[stated[1]] = stated[2]
    return bounds


def check(work: Path) -> None:
    places = {"base": str(work / "env"), "platbase": str(work / "env")}
    venv.create(work / "env", symlinks=os.name != "nt")
    Path(sysconfig.get_path("purelib", "venv", places), "borrowed.pth").write_text(
        sysconfig.get_path("purelib")
    )
    python = Path(sysconfig.get_path("scripts", "venv", places), "python")
    (work / "source").mkdir()  # a build in the checkout would leave files there
    for name in SOURCE:
        (shutil.copytree if (CHECKOUT / name).is_dir() else shutil.copy)(
            CHECKOUT / name, work / "source" / name
        )

    pins = [f"{name}=={bound}" for name, bound in lower_bounds().items() if name not in BORROWED]
    clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    options = ["--quiet", "--no-compile", "--no-warn-conflicts", "--only-binary", ":all:"]
    subprocess.run([python, "-m", "pip", "install", *options, work / "source", *pins], env=clean, check=True)
    subprocess.run([python, CHECKOUT / ".ci/every_command.py"], cwd=work, env=clean, check=True)
    print(f"Every command works with {' '.join(pins)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        check(Path(folder))
