from reid_bench.engine.curves import Curves


def test_starting_again_replaces_the_earlier_events_and_no_other_file(tmp_path):
    board = tmp_path / "tensorboard"
    board.mkdir()
    (board / "notes.txt").write_text("mine")
    for _ in range(2):
        Curves(tmp_path, [{"step": 1, "lr": 0.1}]).close()
    assert sorted(file.name.partition(".")[0] for file in board.iterdir()) == ["events", "notes"]
