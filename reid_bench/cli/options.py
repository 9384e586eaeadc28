"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from reid_bench.suites.run_options import RunOptions, declared_options

RUN_OPTIONS = declared_options(RunOptions)


def run_flag(name: str) -> Any:
    """Returns the typer option of a field of `RunOptions`."""
    option = RUN_OPTIONS[name]
    return Option(option.flag, help=option.help, metavar=option.metavar, min=option.min)


DatasetName = Annotated[str, Option("--dataset", help="A registered dataset; see `list datasets`.")]
Root = Annotated[Path | None, Option("--root", help="The dataset's folder, or its manifest.")]
SPLIT = Option("--split", help="val scores on a fifth of the training people, held out.")
SplitName = Annotated[Literal["test", "val"], SPLIT]
Attributes = Annotated[
    Path | None, Option("--attributes", help="An attribute table, or a folder in the dataset's own format.")
]
Masks = Annotated[Path | None, Option("--masks", help="A folder of masks that mirrors the image folders.")]
Plugins = Annotated[list[Path] | None, run_flag("plugins")]
Force = Annotated[bool, Option("--force", help="Replace an output file that reid-bench did not write.")]
Device = Annotated[str, run_flag("device")]
Precision = Annotated[Literal["auto", "fp32", "bf16", "fp16"], run_flag("precision")]
