"""A user's project folder with a tiny suite, on which tests type commands."""

import json
import shlex
import shutil
from pathlib import Path

SUITE = """
tables:
  T:
    method: agw
    set:
      image_size: [32, 16]
      train.steps: 2
      batch: {people: 3, images: 2}
      backbone: {type: ResNet, model: test_resnet, weights: random, groups: 3}
      augmentations: null
    rows:
      A: {}
      B: {losses.triplet: Triplet}
"""


class Study:
    """Enter its folder before use."""

    def __init__(self, cli, folder, people):
        self.cli = cli
        shutil.copytree(people, folder / "site")
        (folder / "s.yaml").write_text(SUITE)

    def type(self, line, status=0):
        outcome = self.cli(*shlex.split(line))
        assert outcome.status == status, outcome.err
        return outcome

    def run(self, options="", status=0):
        """Later options take the place of these."""
        return self.type(f"run --suite s.yaml --dataset manifest --root site --device cpu {options}", status)

    def edit(self, old, new, name="s.yaml"):
        assert old in SUITE
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(SUITE.replace(old, new))

    def board(self, folders="runs", condition="plain"):
        """The first protocol's objects, by their table's title and their row."""
        rows = json.loads(self.type(f"leaderboard {folders} --format json --conditions {condition}").out)
        keyed = [((row["title"], row["row"]), row) for row in rows if row["protocol"].endswith("ir-to-vis")]
        assert len(dict(keyed)) == len(keyed)
        return dict(keyed)

    def runs(self, options="runs"):
        return json.loads(self.type(f"runs {options} --format json").out)
