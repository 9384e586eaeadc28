"""A benchmark for visible-infrared person re-identification. The Python API is `reid_bench.api`."""
