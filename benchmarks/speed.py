"""Times jobs beside their baselines: `python benchmarks/speed.py [JOB...]`."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[1])
    from benchmarks.speed_jobs.harness import main

    main()
