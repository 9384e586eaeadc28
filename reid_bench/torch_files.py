"""Reads other people's PyTorch files without running any of their code.

torch no longer does that for the format from before version 1.6, in which most of the field's checkpoints
are saved. Such a file is five pickles (three of header, the object, its storages' keys) and then raw values.
"""

import pickle
import re
from collections import OrderedDict
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import torch
from torch import Tensor

_OLD_HEADER = pickle.dumps(torch.serialization.MAGIC_NUMBER, protocol=2)
_BESIDE_WEIGHTS = [
    "argparse.Namespace",
    "numpy.ndarray",
    "numpy.dtype",
    *(f"numpy.{core}.multiarray.{name}" for core in ("core", "_core") for name in ("_reconstruct", "scalar")),
]
_KNOWN_TO_TORCH = ["_codecs.encode", "__builtin__.set", "collections.Counter", "torch.Size", "torch.device"]
_STORAGES = {
    "Float": torch.float32, "Double": torch.float64, "Half": torch.float16, "BFloat16": torch.bfloat16,
    "Long": torch.int64, "Int": torch.int32, "Short": torch.int16, "Char": torch.int8, "Byte": torch.uint8,
    "Bool": torch.bool,
}  # fmt: skip


class HoldsObject(pickle.UnpicklingError):
    def __init__(self, name: str) -> None:
        super().__init__(f"it holds a Python object ({name}), and only weights_only loading is safe")
        self.name = name


def load(path: Path) -> Any:
    """Returns the saved object, on the CPU. A damaged file may raise anything."""
    with path.open("rb") as file:
        if file.read(len(_OLD_HEADER)) == _OLD_HEADER:
            return _load_old(file, path.stat().st_size)
        file.seek(0)
        try:
            with torch.serialization.safe_globals([(_Skipped, name) for name in _BESIDE_WEIGHTS]):
                return torch.load(file, map_location="cpu", weights_only=True)
        except pickle.UnpicklingError as error:
            if named := re.search(r"GLOBAL (\S+)", str(error)):
                raise HoldsObject(named[1]) from error
            raise


class _Skipped:
    """Stands in for the scores and options that are saved beside the weights, so none of their code runs."""

    def __init__(self, *arguments: object) -> None: ...

    def __setstate__(self, state: object) -> None: ...


class _View(NamedTuple):
    storage: str
    offset: int
    size: tuple[int, ...]
    stride: tuple[int, ...]


class _OldUnpickler(pickle.Unpickler):
    """Makes only plain containers. It hands out no class or function of ours that a file could alter."""

    def __init__(self, file: BinaryIO, types: dict[str, torch.dtype]) -> None:
        super().__init__(file, encoding="latin1")  # Python 2 had one type for text and bytes
        self.types = types

    def find_class(self, module: str, name: str) -> Any:
        match f"{module}.{name}":
            case "collections.OrderedDict":
                return OrderedDict
            case "torch._utils._rebuild_tensor" | "torch._utils._rebuild_tensor_v2":
                return lambda *arguments: _View(*arguments[:4])
            case "torch._utils._rebuild_parameter":
                return lambda view, *rest: view
            case full if full in _BESIDE_WEIGHTS or full in _KNOWN_TO_TORCH:
                return type("Skipped", (_Skipped,), {})
            case _ if module in ("torch", "torch.cuda") and name.removesuffix("Storage") in _STORAGES:
                return name.removesuffix("Storage")
            case full:
                raise HoldsObject(full)

    def persistent_load(self, saved: Any) -> str:
        match saved:
            case ("storage", str(kind), str(key), _, _, None):
                self.types[key] = _STORAGES[kind]
                return key
        raise pickle.UnpicklingError("a storage of an unknown kind")


def _load_old(file: BinaryIO, size: int) -> Any:
    types: dict[str, torch.dtype] = {}
    *_, saved, keys = [_OldUnpickler(file, types).load() for _ in range(4)]
    storages = {}
    for key in keys:
        length = int.from_bytes(file.read(8), "little") * types[key].itemsize
        if length > size - file.tell():
            raise EOFError("a storage is cut short")
        values = torch.empty(length, dtype=torch.uint8)
        file.readinto(values.numpy().data)  # type: ignore[attr-defined]
        storages[key] = values.view(types[key]) if length else torch.empty(0, dtype=types[key])
    return _with_tensors(saved, storages, {})


def _with_tensors(saved: Any, storages: dict[str, Tensor], done: dict[int, Any]) -> Any:
    """Weights lie in dictionaries. `done` lets one that is named many times be visited once."""
    if isinstance(saved, _View):  # as_strided refuses a view that leaves its storage
        return storages[saved.storage].as_strided(saved.size, saved.stride, saved.offset)
    if not isinstance(saved, dict):
        return saved
    if id(saved) not in done:
        done[id(saved)] = {key: _with_tensors(value, storages, done) for key, value in dict.items(saved)}
    return done[id(saved)]
