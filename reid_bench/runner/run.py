"""One run, from its config to its record."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from reid_bench.config.sections import Config, PartConfig
from reid_bench.contracts import DataSpec, Model, Split, UserError
from reid_bench.data.fingerprint import file_digest
from reid_bench.data.requirements import context_for, feature_condition, marks, training_pool
from reid_bench.data.source import ImageSource, image_sources, report_coverage
from reid_bench.engine.build import build_model
from reid_bench.engine.curves import Point
from reid_bench.engine.distributed import Distributed
from reid_bench.engine.embed import Encoder, embed
from reid_bench.engine.hardware import Hardware
from reid_bench.engine.trainer import Trainer
from reid_bench.evaluation.evaluate import collapsed_modalities, evaluate
from reid_bench.evaluation.features import FeatureFile, write_features
from reid_bench.results.queries import read_query_scores, write_query_scores
from reid_bench.results.records import (
    CHECKPOINT,
    FEATURES,
    RECORD,
    UNMIRRORED,
    WEIGHTS,
    Cost,
    Record,
    write_record,
)
from reid_bench.results.sizes import measured_sizes
from reid_bench.runner import cost
from reid_bench.runner.finished import finished_record
from reid_bench.runner.lineage import Lineage, record_lineage
from reid_bench.runner.provenance import provenance
from reid_bench.runner.scoring import Scored, score_model
from reid_bench.runner.weights import fill_weights, load_start, save_weights


@dataclass(frozen=True)
class Run:
    id: str  # the name of its folder
    label: str
    config: Config
    data: DataSpec
    fingerprint: str
    seed: int
    trial: int
    setup: str = ""  # the digest of its config and code when it was planned
    rerankers: dict[str, PartConfig] = field(default_factory=dict)  # of all its rows, by NAME@VERSION

    def record(self, **outcome: Any) -> Record:
        config = self.config.model_dump(mode="json")
        return Record(
            id=self.id,
            config=config,
            seed=self.seed,
            trial=self.trial,
            data=self.data,
            fingerprint=self.fingerprint,
            **outcome,
        )


def _is_file(option: object) -> bool:
    return isinstance(option, Path) and option.is_file()


def train_and_evaluate(
    run: Run, split: Split, folder: Path, hardware: Hardware, distributed: Distributed
) -> None:
    """Trains or resumes, then scores the last step. The caller holds the claim on `folder`."""
    config = run.config
    trainer = Trainer(config, split, run.seed, hardware, distributed, partial(load_start, config=config))
    training, test = image_sources(config, split, trainer.context)
    if trainer.steps:
        report_coverage(run.label, training, "training")
    report_coverage(run.label, test, "test")

    def validate(model: Model) -> Point:
        scores = evaluate(split, embed(Encoder(model, config.without_flip()), test, hardware).features)
        return {
            f"val/{name}/{key}": each.metrics()[key]
            for name, each in scores.items()
            for key in ("rank1", "mAP")
        }

    seconds = trainer.fit(training, folder, run.label, validate) if trainer.steps else 0.0
    distributed.on_rank_zero(lambda: _finish(run, split, folder, trainer, test, seconds))


def score_again(run: Run, split: Split, folder: Path, hardware: Hardware) -> None:
    """Adds the scores and files that a finished run lacks. Those that it has stay as they are."""
    record = finished_record(folder)
    context = replace(context_for(run.config, split, str(hardware.device)), pretrained=False)
    model = build_model(run.config, context)
    fill_weights(model, folder)
    _, test = image_sources(run.config, split, context)
    scored = score_model(model, run.config, split, test, hardware, run.seed)
    with suppress(UserError):
        scored.scores |= read_query_scores(folder)
    people = _training_people(run.config, split) if record.steps else set()
    lineage = record_lineage(run.config, run.data, split, people, folder)
    update = _write_scores(run, split, folder, scored, lineage, keep=True)
    update["scores"] |= record.scores
    write_record(folder, record.model_copy(update=update | {"format": 2, "exposures": lineage.exposures}))


def _finish(
    run: Run, split: Split, folder: Path, trainer: Trainer, test: ImageSource, seconds: float
) -> None:
    config, model, hardware = run.config, trainer.model_for_test(), trainer.hardware
    people = _training_people(config, split) if trainer.step else set()
    lineage = record_lineage(config, run.data, split, people, folder)
    trainer.optimizer.zero_grad()
    trainer.optimizer.state.clear()

    scored = score_model(model, config, split, test, hardware, run.seed)
    (folder / RECORD).unlink(missing_ok=True)  # of weights that were lost: it must not describe the new ones
    save_weights(model, config, folder)
    size = Cost(
        parameters=cost.parameters(model),
        flops=cost.flops(model.cpu().eval()),
        train_seconds=seconds,
    )
    record = run.record(
        status="done",
        steps=trainer.step,
        identities=trainer.pool.people,
        trained_on=lineage.trained_on,
        exposures=lineage.exposures,
        origin=lineage.origin,
        files={key: file_digest(x) for key, x in config.contour.options.items() if _is_file(x)},
        attribute_names=split.attribute_names,
        **_write_scores(run, split, folder, scored, lineage),
        cost=size,
        provenance=provenance(folder, config, hardware, trainer.distributed.world_size, trainer.fast.taken),
    )
    write_record(folder, record)
    (folder / CHECKPOINT).unlink(missing_ok=True)


def _training_people(config: Config, split: Split) -> set[str]:
    return {split.train[images[0][0]].identity for images in training_pool(config, split).images}


def _write_scores(
    run: Run, split: Split, folder: Path, scored: Scored, lineage: Lineage, *, keep: bool = False
) -> dict[str, Any]:
    """Writes the features and per-query scores, and returns the record's fields that follow from them.

    With `keep`, features that are already there stay.
    """
    files = {FEATURES: (scored.features, run.config)}
    if scored.mirrored is not None:
        files = {
            FEATURES: (scored.mirrored, run.config),
            UNMIRRORED: (scored.features, run.config.without_flip()),
        }
    for name, (features, config) in files.items():
        file = FeatureFile(
            tuple(sample.path for sample in split.test),
            features,
            model=file_digest(folder / WEIGHTS),
            dataset=run.data.name,
            condition=feature_condition(config),
            modality=tuple(int(sample.modality) for sample in split.test),
            root=str(split.root),
        )
        if not (keep and (folder / name).exists()):
            write_features(folder / name, **vars(lineage.stamped(file)))
    write_query_scores(folder, scored.scores, [sample.identity for sample in split.test])
    collapsed = " and ".join(collapsed_modalities(split, scored.features))
    remarks = [*marks(run.config), lineage.origin, f"collapsed {collapsed} features" if collapsed else ""]
    return {
        "scores": {
            condition: {name: each.metrics() for name, each in scores.items()}
            for condition, scores in scored.scores.items()
        },
        "sizes": measured_sizes(split, next(iter(scored.scores.values()))),
        "unscored": scored.unscored,
        "marks": list(filter(None, remarks)),
        "attribute_accuracy": scored.attribute_accuracy,
    }
