from pathlib import Path

from reid_bench.api import DataSpec, score

scores = score("features.npz", DataSpec("regdb", Path("~/data/RegDB")), trial=3)
