"""These tests compare with answers from outside implementations, which are not part of the project."""

import os
import tarfile
from functools import cache
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference():
    """The folder that holds `reference/` and `data/`."""
    return Path(os.environ["REID_BENCH_REFERENCE"])


@pytest.fixture(scope="session")
def unpacked(reference, tmp_path_factory):
    """The dataset root inside an archive, such as `reference/sysu/tree.tar.xz`, unpacked once."""

    @cache
    def unpack(archive):
        folder = tmp_path_factory.mktemp("dataset")
        with tarfile.open(reference / archive) as tar:
            tar.extractall(folder, filter="data")
        return next(folder.iterdir())

    return unpack
