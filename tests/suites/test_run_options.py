"""A run's options are declared once, for both the Python API and the command line."""

import inspect
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import pytest
import typer
from typer.testing import CliRunner

from reid_bench import api
from reid_bench.api import running
from reid_bench.cli import options, run_command
from reid_bench.contracts import DataSpec, UserError
from reid_bench.suites.run_options import Option, PlanOptions, RunOptions, declared_options

PLAN_DEFAULTS = {
    "data": None, "scale": None, "rows": None, "seeds": None, "trials": None, "steps": None, "changes": (),
    "plugins": (), "device": "auto", "precision": "auto", "out": "runs",
}  # fmt: skip


@pytest.mark.parametrize(
    ("name", "defaults"),
    [("plan", PLAN_DEFAULTS), ("run", PLAN_DEFAULTS | {"jobs": 1, "executor": "local", "slurm": None})],
)
def test_the_functions_keep_their_keywords_and_defaults(name, defaults):
    arguments = inspect.signature(getattr(api, name)).bind("smoke")
    arguments.apply_defaults()
    assert defaults.items() <= arguments.arguments.items()


@pytest.mark.parametrize("name", ["plan", "run"])
def test_a_misspelt_keyword_is_named_with_the_right_one(name):
    with pytest.raises(TypeError, match=rf"^{name}\(\) .* 'seed'\. Did you mean 'seeds'\?"):
        getattr(api, name)("smoke", seed=1)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"data": "sysu"}, r"such as DataSpec\('sysu'\)"),
        ({"seeds": []}, "one or more whole numbers"),
        ({"seeds": [1, -1]}, "from 0 up"),
        ({"changes": ["train.steps"]}, "write KEY=VALUE"),
        ({"jobs": 0}, "at least one job"),
        ({"jobs": "2"}, "as a whole number"),
        ({"fast": "no"}, "True or False"),
        ({"executor": "pbs"}, "'local' or 'slurm'"),
    ],
)
def test_a_bad_value_is_refused_before_anything_is_written(tmp_path, keywords, message):
    with pytest.raises(UserError, match=message):
        api.run("smoke", out=tmp_path / "runs", **keywords)
    assert not (tmp_path / "runs").exists()


def test_a_single_value_stands_for_a_list_of_one():
    given = PlanOptions("smoke", rows="B+CEM", seeds=3, trials=0, plugins="mine.py", changes="neck=NoNeck")
    assert (given.rows, given.seeds, given.trials, given.plugins) == (["B+CEM"], [3], [0], ["mine.py"])
    assert given.config_changes == [("neck", "NoNeck")]


def test_each_flag_reaches_its_option(cli, monkeypatch):
    received = []

    def stop(given):
        received.append(given)
        raise UserError("seen")

    monkeypatch.setattr(running, "setup_distributed", stop)
    line = (
        "run --suite smoke --dataset d --split val --scale paper --rows A,B --seeds 2,1,2 --trials 3 "
        "--steps 7 --set neck=NoNeck --set dataset.size=4 --plugin p.py --device cpu --precision bf16 "
        "--out o --executor slurm --slurm time=5"
    )
    assert cli(*line.split()).err == "error: seen\n"
    [given] = received
    assert given.data == DataSpec("d", split="val", options={"size": 4})
    assert (given.suite, given.scale, given.rows) == ("smoke", "paper", ["A", "B"])
    assert (given.seeds, given.trials, given.plugins, given.out) == ([1, 2], [3], [Path("p.py")], Path("o"))
    assert given.config_changes == [("neck", "NoNeck"), ("train.steps", 7), ("train.precision", "bf16")]
    assert (given.device, given.executor, given.slurm) == ("cpu", "slurm", {"time": 5})


def test_a_new_field_becomes_a_flag_with_no_other_edit(monkeypatch):
    @dataclass(frozen=True, kw_only=True)
    class Extended(RunOptions):
        keep_last: Annotated[int, Option("Checkpoints to keep.")] = 2

    received = {}

    def stop(**keywords):
        received.update(keywords)
        raise typer.Exit(0)

    monkeypatch.setattr(running, "run", stop)
    monkeypatch.setattr(run_command, "RunOptions", Extended)
    monkeypatch.setattr(options, "RUN_OPTIONS", declared_options(Extended))
    monkeypatch.delattr(run_command.command, "__signature__")
    run_command.command.__signature__ = run_command._signature()
    app = typer.Typer()
    app.command()(run_command.command)
    assert CliRunner().invoke(app, ["--suite", "smoke", "--keep-last", "5"]).exit_code == 0
    assert received["keep_last"] == 5
