"""Exporting a run's model to ONNX."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from reid_bench.api.embedding import load_model
from reid_bench.contracts import UserError
from reid_bench.deploy.outputs import output_path


def export(
    run: str | Path, out: str | Path, *, plugins: Sequence[str | Path] = (), force: bool = False
) -> float:
    """Writes one fp32 file. Returns the largest difference between onnxruntime's features and PyTorch's.

    `force` lets it replace a file that `export` did not write.
    """
    if missing := [name for name in ("onnx", "onnxruntime", "onnxscript") if not find_spec(name)]:
        raise UserError(f"export needs more packages. Run: pip install {' '.join(missing)}")
    from reid_bench.deploy.onnx_file import write_onnx

    path = output_path(out, "--out", ".onnx", force=force)
    return write_onnx(load_model(run, device="cpu", precision="fp32", plugins=plugins), path)
