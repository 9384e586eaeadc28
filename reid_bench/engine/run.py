"""One run, from its config to its record."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reid_bench.config.sections import Config
from reid_bench.contracts import DataSpec, Split
from reid_bench.data.fingerprint import file_digest
from reid_bench.engine import cost
from reid_bench.engine.checkpoints import CHECKPOINT
from reid_bench.engine.curves import Point
from reid_bench.engine.embed import Encoder, embed
from reid_bench.engine.feed import Feed, feeds, report_coverage
from reid_bench.engine.hardware import Hardware
from reid_bench.engine.lineage import record_lineage
from reid_bench.engine.provenance import provenance
from reid_bench.engine.scoring import score_model
from reid_bench.engine.supply import feature_condition, marks
from reid_bench.engine.team import Team
from reid_bench.engine.train import train
from reid_bench.engine.trainer import Trainer
from reid_bench.engine.weights import save_weights
from reid_bench.evaluation.evaluate import evaluate
from reid_bench.evaluation.features import FeatureFile, write_features
from reid_bench.results.queries import write_query_scores
from reid_bench.results.records import FEATURES, WEIGHTS, Cost, Record, write_record


@dataclass(frozen=True)
class Run:
    id: str
    label: str
    config: Config
    data: DataSpec
    fingerprint: str
    seed: int
    trial: int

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


def carry_out(run: Run, split: Split, folder: Path, hardware: Hardware, team: Team) -> None:
    """Trains or resumes, then scores the last step. The caller holds the claim on `folder`."""
    config = run.config
    trainer = Trainer(config, split, run.seed, hardware, team)
    model = trainer.model
    training, test = feeds(config, split, trainer.context)
    report_coverage(run.label, test)

    def validate() -> Point:
        scores = evaluate(split, embed(Encoder(model, config), test, hardware).features)
        return {
            f"val/{name}/{key}": each.metrics()[key]
            for name, each in scores.items()
            for key in ("rank1", "mAP")
        }

    seconds = train(trainer, training, folder, run.label, validate) if trainer.steps else 0.0
    team.led(lambda: _finish(run, split, folder, trainer, test, seconds))


def _finish(run: Run, split: Split, folder: Path, trainer: Trainer, test: Feed, seconds: float) -> None:
    config, model, hardware, team = run.config, trainer.model, trainer.hardware, trainer.team
    steps, identities = trainer.step, trainer.pool.people
    seen = {split.train[images[0][0]].identity for images in trainer.pool.images if steps}
    lineage = record_lineage(config, run.data, split, seen, folder)
    trainer.optimizer.zero_grad()
    trainer.optimizer.state.clear()

    scored = score_model(model, config, split, test, hardware, run.seed)
    save_weights(model, config, folder)
    file = FeatureFile(
        tuple(sample.path for sample in split.test),
        scored.features,
        model=file_digest(folder / WEIGHTS),
        dataset=run.data.name,
        condition=feature_condition(config),
        modality=tuple(test.modality.tolist()),
        root=str(split.root),
    )
    write_features(folder / FEATURES, **vars(lineage.stamped(file)))
    write_query_scores(folder, scored.scores, [sample.identity for sample in split.test])
    size = Cost(
        parameters=cost.parameters(model),
        flops=cost.flops(model.cpu().eval(), config.image_size, len(split.attribute_names))
        * (1 + config.test.flip),
        images_per_second=scored.images_per_second,
        train_seconds=seconds,
    )
    record = run.record(
        status="done",
        steps=steps,
        identities=identities,
        trained_on=lineage.trained_on,
        exposures=lineage.exposures,
        origin=lineage.origin,
        files={key: file_digest(x) for key, x in config.contour.options.items() if _is_file(x)},
        attribute_names=split.attribute_names,
        scores={
            condition: {name: each.metrics() for name, each in scores.items()}
            for condition, scores in scored.scores.items()
        },
        unscored=scored.unscored,
        marks=marks(config) + [lineage.origin] * bool(lineage.origin),
        attribute_accuracy=scored.attribute_accuracy,
        cost=size,
        provenance=provenance(hardware, team.size),
    )
    write_record(folder, record)
    (folder / CHECKPOINT).unlink(missing_ok=True)
