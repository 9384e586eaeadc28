"""The device, and the precision that it runs fastest in."""

import platform
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn

from reid_bench.contracts import UserError
from reid_bench.contracts.tensors import image_layout
from reid_bench.engine.devices import choose_device

_TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: str
    fast: bool = False  # whether a training may take the paths of `engine.fast`

    @classmethod
    def choose(cls, device: str = "auto", precision: str = "auto", *, fast: bool | None = False) -> Hardware:
        """With `fast=None`, an NVIDIA GPU takes the fast paths. They have run on no other kind."""
        chosen = choose_device(device)
        if fast is None:
            fast = chosen.type == "cuda" and not torch.version.hip
        if precision not in ("auto", *_TYPES):
            raise UserError(f"no precision '{precision}'. Choose from: auto, {', '.join(_TYPES)}.")
        return cls(chosen, _fastest(chosen) if precision == "auto" else precision, fast)

    def autocast(self) -> AbstractContextManager[object]:
        if self.precision == "fp32":
            return nullcontext()
        return torch.autocast(self.device.type, _TYPES[self.precision])

    def place(self, module: nn.Module) -> None:
        module.to(self.device)
        for layer in module.modules():
            if isinstance(layer, nn.Conv2d):
                layer.to(memory_format=image_layout(self.device))

    def free_memory(self) -> int:
        """Returns the bytes that are free on a CUDA device. Other devices share the host's, and have 0."""
        return torch.cuda.mem_get_info(self.device)[0] if self.device.type == "cuda" else 0

    def wait(self) -> None:
        if self.device.type != "cpu":
            torch.accelerator.synchronize(self.device)

    def name(self) -> str:
        if self.device.type == "cuda":
            return torch.cuda.get_device_name(self.device)
        listing = Path("/proc/cpuinfo")
        lines = listing.read_text().splitlines() if listing.exists() else []
        names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
        processor = names[0] if names else platform.processor()
        return f"{processor}, {'MPS' if self.device.type == 'mps' else f'{torch.get_num_threads()} threads'}"


def _fastest(device: torch.device) -> str:
    if device.type == "cuda":
        major = torch.cuda.get_device_capability(device)[0]
        return "bf16" if major >= 8 else "fp16" if major == 7 else "fp32"
    # oneDNN also accepts bf16 on processors that only emulate it, more slowly than fp32.
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    usable = torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return "bf16" if native and usable else "fp32"
