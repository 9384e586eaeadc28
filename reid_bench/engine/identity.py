"""A run's id: a hash of everything that can change its score."""

from reid_bench.config.identity import config_digest
from reid_bench.config.sections import Config
from reid_bench.data.fingerprint import file_digest
from reid_bench.engine.weights import finished_record
from reid_bench.evaluation.evaluate import VERSION
from reid_bench.results.records import WEIGHTS
from reid_bench.storage import digest


def setup_digest(config: Config) -> str:
    """All that defines a run but its data, seed and trial."""
    start = config.train.start_from
    if start:
        finished_record(start)
    return digest([config_digest(config, file_digest), start and file_digest(start / WEIGHTS), VERSION])


def run_id(setup: str, data_fingerprint: str, seed: int, trial: int) -> str:
    return digest([setup, data_fingerprint, seed, trial])


def format1_setup_digest(config: Config) -> str | None:
    """The setup digest under which format 1 stored runs of this very config and code, if it could have."""
    return setup_digest(config)
