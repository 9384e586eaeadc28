"""Scores features from anyone's code with the common evaluator."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from reid_bench.api.feature_checks import refuse_leak, refuse_other_modality
from reid_bench.contracts import DataSpec, Indices, Split, UserError
from reid_bench.data.folders import Spelling
from reid_bench.data.splits import load_split, one_trial
from reid_bench.evaluation.evaluate import evaluate
from reid_bench.evaluation.features import FeatureFile, read_features
from reid_bench.evaluation.matlab import read_matlab
from reid_bench.progress import log

Scores = dict[str, dict[str, float]]  # protocol, metric: percent


@dataclass(frozen=True)
class ScoreSheet:
    scores: Scores
    condition: str
    note: str  # the dataset's


def score(features: Path | str, data: DataSpec, *, trial: int | None = None, rerank: bool = False) -> Scores:
    """Each protocol's metrics, in percent, of a `.npz` file or of SYSU-MM01's per-camera `.mat` files."""
    return score_sheet(features, data, trial=trial, rerank=rerank).scores


def score_sheet(
    features: Path | str, data: DataSpec, *, trial: int | None = None, rerank: bool = False
) -> ScoreSheet:
    """As `score`, with what has to be said beside the scores."""
    split, path = load_split(data, one_trial(data, trial), note_copies=False), Path(features).expanduser()
    file = read_matlab(path, split.test) if path.suffix.lower() == ".mat" else read_features(path)
    refuse_leak(path, file, data, split)
    rows = _rows(path, file, split)
    refuse_other_modality(path, file, split, rows)
    if file.condition != "plain":
        log.warning(f"{path} holds {file.condition} features: do not compare its scores with plain ones.")
    outcomes = evaluate(split, file.features, order=rows, rerank=rerank)
    condition = file.condition
    if rerank:
        condition = "reranked" if condition == "plain" else f"{condition}, reranked"
    return ScoreSheet({name: outcome.metrics() for name, outcome in outcomes.items()}, condition, split.note)


def _rows(path: Path, file: FeatureFile, split: Split) -> Indices:
    wanted, spelling = {sample.path for sample in split.test}, Spelling(split.root)
    rows: dict[str, int] = {}
    for row, written in enumerate(file.paths):
        image = written if written in wanted else spelling(written)
        if rows.setdefault(image, row) != row:
            raise UserError(f"{path} lists {image} more than once. Save one feature per image.")
    if missing := [sample.path for sample in split.test if sample.path not in rows]:
        remedy = "Embed every test image of this trial and split."
        if file.paths and len(missing) == len(split.test):
            remedy = (
                f"Its paths look like {file.paths[0]}. Check --dataset, --trial and --split, and that the "
                f"paths are relative to {split.root}."
            )
        raise UserError(
            f"{path} has no feature for {len(missing):,} of the {len(split.test):,} test images, such as "
            f"{missing[0]}. {remedy}"
        )
    return np.array([rows[sample.path] for sample in split.test], np.intp)
