"""Which devices this build of torch can use, and why it cannot use the others."""

import re
from contextlib import suppress
from functools import cache

import torch

from reid_bench.contracts import UserError
from reid_bench.progress import log

_BUILDS = "pytorch.org/get-started/locally"
_JETSONS = (53, 62, 72, 87)  # capabilities that share no kernels with the cards of their generation


def choose_device(name: str) -> torch.device:
    """Returns the device that `--device` names. `auto` is a usable GPU, else MPS, else the CPU."""
    others = ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    if name in others:
        return torch.device(name)
    if name in ("auto", "cuda"):
        return torch.device([*usable_gpus(name), *others][0])
    faults = _gpu_faults()
    if name not in faults:
        usable = [*others, *(gpu for gpu, fault in faults.items() if not fault)]
        raise UserError(
            f"--device {name}: no such device here. Choose from: auto, {', '.join(sorted(usable))}."
        )
    if faults[name]:
        raise UserError(f"--device {name}: {faults[name]} Or use --device cpu.")
    return torch.device(name)


def usable_gpus(requested: str) -> list[str]:
    """Returns the GPUs for `auto` or `cuda`, and says why others are left out. `cuda` must find one."""
    faults = _gpu_faults()
    usable = [gpu for gpu, fault in faults.items() if not fault]
    if requested == "cuda" and not usable:
        absent = "no such device here: torch finds no GPU. Check the driver and CUDA_VISIBLE_DEVICES."
        if not (torch.version.cuda or torch.version.hip):
            absent = f"no such device here: this torch was built without CUDA. Install one from {_BUILDS}."
        raise UserError(f"--device cuda: {next(iter(faults.values()), absent)} Or use --device cpu.")
    for fault in dict.fromkeys(filter(None, faults.values())):
        _warn_once(f"not using {', '.join(gpu for gpu in faults if faults[gpu] == fault)}: {fault}")
    return usable


@cache
def _warn_once(message: str) -> None:
    log.warning("%s", message)


def _gpu_faults() -> dict[str, str]:
    """Maps each GPU to the reason that it cannot be used, or to "". Starts no kernel on any."""
    # The count comes from the driver's own tools, so it includes GPUs on which CUDA cannot start.
    return {f"cuda:{index}": _fault(index) for index in range(torch.cuda.device_count())}


def _fault(index: int) -> str:
    if not torch.cuda.is_available():
        return _cannot_start("")
    try:
        major, minor = torch.cuda.get_device_capability(index)
    except (RuntimeError, AssertionError, torch.cuda.DeferredCudaCallError) as error:
        return _cannot_start(f" ({' '.join(str(error).split())[:120]})")
    built = torch.cuda.get_arch_list()
    if torch.version.hip:
        return _rocm_fault(index, built)
    if not built or any(_runs_on(code, 10 * major + minor) for code in built):
        return ""
    version = "CUDA 12.6" if (major, minor) < (7, 5) else "a newer CUDA"
    return (
        f"torch {torch.__version__} has no kernels for the {torch.cuda.get_device_name(index)} "
        f"(sm_{major}{minor}), only for {', '.join(built)}. Install a torch built for it, such as one "
        f"for {version}, from {_BUILDS}."
    )


def _cannot_start(detail: str) -> str:
    toolkit = f"ROCm {torch.version.hip}" if torch.version.hip else f"CUDA {torch.version.cuda}"
    return (
        f"this torch needs {toolkit}, which cannot start here{detail}, most often because the GPU's driver "
        f"is too old. Update the driver, or install a torch built for the driver's version from {_BUILDS}."
    )


def _runs_on(code: str, capability: int) -> bool:
    """Whether code such as `sm_86`, `sm_90a` or `compute_120` runs on a GPU of that compute capability."""
    parts = re.fullmatch(r"(sm|compute)_(\d+)([af]?)", code)
    if parts is None:  # a kind that is unknown here is no reason to leave a GPU out
        return True
    kind, target, suffix = parts[1], int(parts[2]), parts[3]
    if suffix == "a":  # for this very architecture
        return capability == target
    if kind == "compute" and not suffix:  # PTX, which the driver compiles for any later GPU
        return capability >= target
    unified = [int(number) for number in (torch.version.cuda or "0").split(".")] >= [13, 2]
    if target in _JETSONS or (capability in _JETSONS and not unified):
        return capability == target
    return capability // 10 == target // 10 and capability >= target


def _rocm_fault(index: int, built: list[str]) -> str:
    """AMD's kernels run on one architecture each, except the generic ones, such as `gfx10-3-generic`."""
    with suppress(RuntimeError):  # an architecture that cannot be read is no reason to leave a GPU out
        own = torch.cuda.get_device_properties(index).gcnArchName.partition(":")[0]
        names = [code.partition(":")[0] for code in built]
        families = tuple(x.removesuffix("generic").replace("-", "") for x in names if x.endswith("generic"))
        if names and own not in names and not own.startswith(families):
            return (
                f"torch {torch.__version__} has no kernels for the {torch.cuda.get_device_name(index)} "
                f"({own}), only for {', '.join(names)}. Install a torch built for it from {_BUILDS}."
            )
    return ""
