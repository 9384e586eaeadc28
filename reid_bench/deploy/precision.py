"""The precision in which a stored model runs."""

from reid_bench.engine.hardware import Hardware
from reid_bench.results.records import Record


def hardware_for(record: Record, device: str, precision: str | None) -> Hardware:
    """By default the run's own precision, unless that is a 16-bit one and the processor is another."""
    chosen = Hardware.choose(device, precision or "auto")
    own, where = record.provenance.get("precision"), record.provenance.get("hardware", "")
    same_processor = where.partition(",")[0] == chosen.name().partition(",")[0]
    if precision is None and own and (own == "fp32" or same_processor):
        return Hardware(chosen.device, own)
    return chosen
