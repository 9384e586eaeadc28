"""Files in torch's old format give the tensors that were saved, and run no code."""

import os
import pickle
import struct

import pytest
import torch
from training import recipe

from reid_bench import torch_files
from reid_bench.contracts import Context
from reid_bench.engine.build import build_model


def saved(value, path):
    torch.save(value, path, _use_new_zipfile_serialization=False)
    return path


def test_views_parameters_and_every_type_come_back(tmp_path):
    whole = torch.arange(24.0).view(4, 6)
    state = {"slice": whole[1:, 2::2], "turned": whole.T, "count": torch.tensor(7), "none": torch.empty(0, 3)}
    state |= {str(kind): whole.to(kind) for kind in (torch.half, torch.bfloat16, torch.double, torch.bool)}
    state["weight"] = torch.nn.Parameter(whole + 1)
    found = torch_files.load(saved({"net": state, "epoch": 3}, tmp_path / "old.pth"))
    assert found["epoch"] == 3
    torch.testing.assert_close(found["net"], state, rtol=0, atol=0)


@pytest.mark.parametrize("old", [False, True])
def test_a_function_in_the_file_is_named_and_not_called(tmp_path, old):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    torch.save({"net": Call()}, tmp_path / "file.pth", _use_new_zipfile_serialization=not old)
    with pytest.raises(pickle.UnpicklingError, match="mkdir"):
        torch_files.load(tmp_path / "file.pth")
    assert not (tmp_path / "made").exists()


def test_a_storage_that_is_shorter_than_its_tensor_or_than_it_says_is_refused(tmp_path):
    file = saved({"a": torch.ones(4)}, tmp_path / "old.pth")
    head, values = file.read_bytes()[:-24], file.read_bytes()[-16:]
    for count, error in ((2, RuntimeError), (2**50, EOFError)):
        file.write_bytes(head + struct.pack("<q", count) + values)
        with pytest.raises(error):
            torch_files.load(file)


def test_a_backbone_starts_from_weights_in_the_old_format(tmp_path):
    import timm

    state = timm.create_model("test_resnet").state_dict()
    changes = {"backbone.model": "test_resnet", "backbone.weights": str(saved(state, tmp_path / "old.pth"))}
    model = build_model(recipe("hc-tri", changes=changes), Context((64, 32)))
    assert any(
        x.shape == state["conv1.0.weight"].shape and x.equal(state["conv1.0.weight"])
        for x in model.parameters()
    )
