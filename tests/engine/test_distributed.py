"""Two gloo processes on loopback."""

import socket

import children
import guide
import tiny
import torch

from reid_bench import api


def ranks():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1]), "WORLD_SIZE": "2"}
    return [shared | {"RANK": rank, "LOCAL_RANK": rank} for rank in "01"]


def together(processes, target, calls):
    started = [processes.Process(target=target, args=arguments, daemon=True) for arguments in calls]
    for child in started:
        child.start()
    for child in started:
        child.join(120)
    return [child.exitcode for child in started]


def test_two_processes_give_the_gradient_of_one(processes, people, tmp_path):
    calls = [(people, tmp_path / f"{n}.pt", environment) for n, environment in enumerate([*ranks(), None])]
    assert together(processes, children.gradient, calls) == [0, 0, 0]
    first, second, alone = (torch.load(tmp_path / f"{n}.pt") for n in range(3))
    torch.testing.assert_close(first, second, atol=0, rtol=0)
    torch.testing.assert_close(first, alone, atol=1e-5, rtol=1e-3)
    assert alone["model.backbone.infrared.0.project.weight"].abs().max() > 1e-3


def test_the_guides_parts_give_the_gradient_of_one_process(processes, people, tmp_path):
    guide.write(tmp_path)
    plugins = [tmp_path / f"{name}.py" for name in ("gate", "three_views", "arcface", "polynomial")]
    odd = {
        "batch": {"people": 5, "images": 1},
        "augmentations.view": "ChannelView",
        "losses.triplet": "Triplet",
    }
    cases = {
        "gates": odd
        | {
            "blocks": {
                "early": {"type": "Gate", "after": "layer2.0"},
                "gate": {"type": "Gate", "after": "layer3"},
            },
            "losses.early": {"type": "Coverage", "tensor": "blocks.early.map"},
            "losses.coverage": "Coverage",
            "losses.stage": "StageIdentity",
        },
        "views": odd | {"model": "ThreeViews", "losses.agree": "ViewsAgree"},
        "hooks": odd
        | {
            "hooks": {"ema": "EMA", "freeze": {"type": "Freeze", "stop": 0.1}},
            "losses.identity": "ArcFace",
            "schedule": "Polynomial",
            "optimizer.groups": [{"match": "layer4", "lr_scale": 0.25}],
        },
        "timm": odd
        | {
            "backbone": {"type": "Timm", "model": "test_convnext", "weights": "random", "specific_stages": 2},
            "image_size": [64, 32],
        },
    }
    calls = [(people, plugins, cases, tmp_path / f"{n}.pt", x) for n, x in enumerate([*ranks(), None])]
    assert together(processes, children.gradients_of, calls) == [0, 0, 0]
    first, second, alone = (torch.load(tmp_path / f"{n}.pt") for n in range(3))
    torch.testing.assert_close(first, second, atol=0, rtol=0)
    torch.testing.assert_close(first, alone, atol=1e-4, rtol=1e-3)
    assert alone["gates", 0]["model.blocks.early.score.weight"].abs().max() > 1e-3
    stem = "model.backbone.infrared.0.layers.0.0.weight"
    assert alone["hooks", 0][stem] is None and alone["hooks", 1][stem].abs().max() > 1e-3


def test_two_processes_give_one_score_and_outlive_a_failed_row(processes, people, tmp_path):
    (tmp_path / "suite.yaml").write_text(
        "plugins: [p.py]\ntables: {T: {method: gsmen, rows: "
        "{Bad: {optimizer.lr: 1e30, train.clip: null}, Planless: {sampler: Planless}, Good: {}}}}"
    )
    (tmp_path / "p.py").write_text(  # fails in the leading process alone
        "from reid_bench import contracts, registry\n"
        "@registry.SAMPLERS.register_module()\n"
        "class Planless(contracts.Sampler):\n"
        "    def plan(self, pool, rng, embed): return []\n"
    )
    arguments = [
        *tiny.arguments(people, tmp_path / "runs", "Bad,Planless,Good", 9),
        "--suite",
        tmp_path / "suite.yaml",
    ]
    calls = [(arguments, tmp_path / str(n), environment) for n, environment in enumerate(ranks())]
    assert together(processes, children.command, calls) == [1, 0]
    assert "planned no batch" in (tmp_path / "0.out").read_text()
    assert "Good" in (tmp_path / "0.out").read_text()
    assert (tmp_path / "1.out").read_text() == ""
    rows = {row["row"]: row for row in api.leaderboard(tmp_path / "runs").rows()}
    assert (rows["Bad"]["status"], rows["Good"]["status"], rows["Good"]["n"]) == ("failed", "done", 1)
    assert tiny.record(tmp_path / "runs" / rows["Good"]["runs"][0])["provenance"]["processes"] == 2


def test_two_processes_train_with_fast_and_replay_nothing(processes, people, tmp_path):
    calls = [
        ([*tiny.arguments(people, tmp_path / "runs"), "--fast"], tmp_path / str(n), x)
        for n, x in enumerate(ranks())
    ]
    assert together(processes, children.command, calls) == [0, 0]
    (file,) = (tmp_path / "runs").glob("*/record.json")
    assert tiny.record(file.parent)["provenance"]["paths"] == {"plain": 3}
    assert "not replayed: torchrun" in (tmp_path / "0.err").read_text()


def test_two_separate_commands_never_train_the_same_run(processes, people, tmp_path):
    arguments = tiny.arguments(people, tmp_path / "runs", "B,B+CGS,B+CEM", 10)
    assert together(processes, children.command, [(arguments, tmp_path / name) for name in "ab"]) == [0, 0]
    logs = [(tmp_path / f"{name}.err").read_text() for name in "ab"]
    assert "".join(logs).count("starting on") == 3
    assert (tmp_path / "a.out").read_text() == (tmp_path / "b.out").read_text()
