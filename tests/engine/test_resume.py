import json
import signal

import children
import pytest
import tiny
import torch

from reid_bench.engine import checkpoints
from reid_bench.engine.checkpoints import Checkpoints, saved_step


def finish(processes, *arguments, **options):
    child = processes.Process(target=children.train, args=arguments, kwargs=options)
    child.start()
    child.join(120)
    return child.exitcode


def only_run(out):
    (folder,) = [path for path in out.iterdir() if path.is_dir()]
    return folder


@pytest.fixture(scope="module", params=tiny.FULL)
def undisturbed(request, processes, people, tmp_path_factory):
    out = tmp_path_factory.mktemp("undisturbed")
    assert finish(processes, request.param, people, out) == 0
    return request.param, only_run(out)


def test_a_run_killed_again_and_again_ends_with_the_same_weights(undisturbed, processes, people, tmp_path):
    row, expected = undisturbed
    for fault, count, reached in [("step", 3, 3), ("checkpoint", 6, 8), ("step", 13, 13), ("weights", 1, 20)]:
        assert finish(processes, row, people, tmp_path, fault, count) == -signal.SIGKILL
        assert saved_step(only_run(tmp_path)) == reached
    assert finish(processes, row, people, tmp_path) == 0

    folder = only_run(tmp_path)
    assert tiny.same_weights(folder, expected)
    assert tiny.record(folder)["scores"] == tiny.record(expected)["scores"]
    assert {path.name for path in folder.iterdir()} == {path.name for path in expected.iterdir()}
    assert not (folder / "checkpoint.pt").exists()
    curve = [json.loads(line) for line in (folder / "curves.jsonl").read_text().splitlines()]
    assert [point["step"] for point in curve] == list(range(1, 21))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_signal_saves_the_step_that_it_came_in(undisturbed, processes, people, tmp_path, number):
    row, expected = undisturbed
    assert finish(processes, row, people, tmp_path, "step", 10, number) == 128 + number
    assert saved_step(only_run(tmp_path)) == 11
    assert finish(processes, row, people, tmp_path) == 0
    assert tiny.same_weights(only_run(tmp_path), expected)


def test_a_checkpoint_that_cannot_be_read_just_now_is_not_given_up(tmp_path):
    (tmp_path / "checkpoint.pt").mkdir()
    with pytest.raises(IsADirectoryError):
        Checkpoints(tmp_path).load()


def test_a_damaged_checkpoint_is_named_and_not_used(tmp_path, caplog):
    (tmp_path / "checkpoint.pt").write_bytes(b"PK\x03\x04 and no more")
    assert Checkpoints(tmp_path).load() is None
    assert "checkpoint.pt is damaged" in caplog.text


def test_no_damaged_byte_of_a_checkpoint_is_ever_used(tmp_path):
    saver, weights = Checkpoints(tmp_path), torch.arange(1.0, 65.0)
    saver.save({"step": 7, "weights": weights})
    sound, refused = saver.path.read_bytes(), 0
    for position in range(len(sound)):
        for block in [bytes([sound[position] ^ 0x10])] + [bytes(16)] * (position % 8 == 0):
            saver.path.write_bytes((sound[:position] + block + sound[position + len(block) :])[: len(sound)])
            state = saver.load()
            refused += state is None
            assert state is None or (state["step"] == 7 and state["weights"].equal(weights)), position
    assert refused >= weights.nbytes


@pytest.mark.parametrize(("run_seconds", "gap"), [(100, 10), (86400, 180)])
def test_a_checkpoint_is_due_after_a_tenth_of_the_run_or_three_minutes(
    tmp_path, monkeypatch, run_seconds, gap
):
    saver = Checkpoints(tmp_path)
    for waited, due in ((gap - 1, False), (gap + 1, True)):
        monkeypatch.setattr(checkpoints.time, "monotonic", lambda waited=waited: saver.saved_at + waited)
        assert saver.due(run_seconds) == due
