"""`python benchmarks/run.py ARGS` is `reid-bench run ARGS`."""

import sys

from reid_bench.cli import main

if __name__ == "__main__":
    main(["run", *sys.argv[1:]])
