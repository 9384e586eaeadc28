"""Options of the commands that load a run's model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from reid_bench import api

if TYPE_CHECKING:
    from reid_bench.deploy.stored import StoredModel

RunFolder = Annotated[Path, Argument(help="A run's folder. `runs DIR` lists them.")]
ModalityName = Literal["visible", "infrared"]
Precision = Annotated[
    Literal["auto", "fp32", "bf16", "fp16"] | None, Option("--precision", help="By default the run's own.")
]
Moved = Annotated[
    list[str] | None,
    Option("--set", metavar="contour.checkpoint=FILE", help="Where the contour detector's file is now."),
]


def load_model(
    run: Path, device: str, precision: str | None, moved: list[str] | None, plugins: list[Path] | None
) -> StoredModel:
    files = {key.strip(): file.strip() for key, _, file in (change.partition("=") for change in moved or ())}
    return api.load_model(run, device=device, precision=precision, moved=files, plugins=plugins or ())
