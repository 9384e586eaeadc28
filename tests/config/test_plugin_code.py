"""A run's id always belongs to the code that trains it."""

import sys
import types

import pytest
import torch

from reid_bench.config.resolve import resolve
from reid_bench.config.source import source_digest
from reid_bench.contracts import Context, UserError
from reid_bench.registry import LOSSES, load_plugin

PART = """
from reid_bench.contracts import Loss
from reid_bench.registry import LOSSES
{top}

@LOSSES.register_module()
class {name}(Loss):
    def __init__(self, {arguments}):
        super().__init__()
        self.given = locals()

    def forward(self, embedding, targets):
        return {{"value": {value}}}
"""


def part(top="", value="0", name="Mine", arguments="context"):
    return PART.format(top=top, value=value, name=name, arguments=arguments)


def built(name="Mine"):
    return LOSSES.create(name, Context((16, 16)), {}, name)


def test_an_edit_beside_a_plugin_changes_both_its_code_and_its_digest(plugin, tmp_path):
    file, found = plugin(part("import factor", "factor.VALUE")), []
    for value in (1, 2):
        (tmp_path / "factor.py").write_text(f"VALUE = {value}")
        load_plugin(file)
        found.append((built()(None, None)["value"], source_digest(type(built()))))
    assert [value for value, _ in found] == [1, 2] and found[0][1] != found[1][1]


def test_two_folders_cannot_bring_different_files_of_one_name(plugin, tmp_path):
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "namesake.py").write_text(f"VALUE = '{folder}'")
    load_plugin(plugin(part("import namesake", name="A"), "a/first.py"))
    with pytest.raises(UserError, match=r"b/namesake\.py, but .*a/namesake\.py is loaded"):
        load_plugin(plugin(part("import namesake", name="B"), "b/second.py"))


@pytest.mark.parametrize("order", [1, -1])
def test_a_plugin_may_import_another_that_is_listed_too(plugin, order):
    stem = f"parent{order + 1}"
    files = [plugin(part(value="7"), f"{stem}.py"), plugin(part(f"import {stem}", name="Child"), "child.py")]
    for file in files[::order]:
        load_plugin(file)
    assert (built()(None, None), built("Child")(None, None)) == ({"value": 7}, {"value": 0})


def test_a_constructor_without_a_context_gets_its_own_defaults(plugin):
    load_plugin(plugin(part("import torch", arguments="normalize=False, act=torch.nn.ReLU")))
    config = resolve({"backbone": "ResNet", "losses": {"mine": "Mine"}})
    assert config.model_dump(mode="json")["losses"]["mine"]["normalize"] is False
    assert (built().given["normalize"], built().given["act"]) == (False, torch.nn.ReLU)


def test_a_plugin_named_like_a_folder_on_the_path_loads_twice(plugin, tmp_path, monkeypatch):
    (tmp_path / "elsewhere/pieces").mkdir(parents=True)
    monkeypatch.syspath_prepend(tmp_path / "elsewhere")
    for value in ("1", "1", "2"):
        load_plugin(plugin(part(value=value), "pieces.py"))
        assert built()(None, None) == {"value": int(value)}


CELL = """
import torch
SCALE = 1
def penalty(x): return x * SCALE + 2
class Inner(torch.nn.Module):
    @staticmethod
    def offset(): return 3
class Part:
    @torch.no_grad()
    def forward(self, x): return [penalty(y) for y in x] + Inner.offset() + 4
"""


@pytest.mark.parametrize("number", "1234")
def test_any_edit_that_a_notebooks_class_reaches_changes_its_digest(monkeypatch, number):
    monkeypatch.setitem(sys.modules, "notebook", notebook := types.ModuleType("notebook"))
    digests = []
    for cell in (CELL, CELL, CELL.replace(number, "9")):
        exec(cell, vars(notebook))
        digests.append(source_digest(notebook.Part))
    assert digests[0] == digests[1] != digests[2]


def test_a_notebooks_class_ignores_docstrings_and_follows_a_helper_file(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "notebook", notebook := types.ModuleType("notebook"))
    monkeypatch.syspath_prepend(tmp_path)
    cell = "class Part:\n    def forward(self):\n        {}\n        import cell_helper\n        return 5"
    digests = []
    for doc, value in [("", 1), ("'Says why.'", 1), ("", 2)]:
        (tmp_path / "cell_helper.py").write_text(f"VALUE = {value}")
        exec(cell.format(doc), vars(notebook))
        digests.append(source_digest(notebook.Part))
    assert digests[0] == digests[1] != digests[2]
