"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

DatasetName = Annotated[str, Option("--dataset", help="A registered dataset; see `list datasets`.")]
Root = Annotated[Path | None, Option("--root", help="The dataset's folder, or its manifest.")]
SplitName = Annotated[
    Literal["test", "val"], Option("--split", help="val scores on a fifth of the training people, held out.")
]
Attributes = Annotated[
    Path | None, Option("--attributes", help="An attribute table, or a folder in the dataset's own format.")
]
Masks = Annotated[Path | None, Option("--masks", help="A folder of masks that mirrors the image folders.")]
Plugins = Annotated[list[Path] | None, Option("--plugin", help="A Python file of parts. Repeatable.")]
Force = Annotated[bool, Option("--force", help="Replace an output file that reid-bench did not write.")]
Device = Annotated[
    str, Option("--device", help="auto (a GPU that torch can use, else the CPU), cpu, cuda, cuda:1 or mps.")
]
Precision = Annotated[
    Literal["auto", "fp32", "bf16", "fp16"],
    Option("--precision", help="auto is mixed precision where the hardware has it."),
]
