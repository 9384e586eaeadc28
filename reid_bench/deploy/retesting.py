"""Scores a finished run's weights on other datasets and on corrupted pictures, without flip averaging."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import batched
from pathlib import Path
from statistics import fmean

import numpy as np

from reid_bench.config.build import build_part
from reid_bench.config.sections import Config
from reid_bench.contracts import Context, ContourDetector, Features, Sample, Split, Unavailable, UserError
from reid_bench.contracts.scores import METRICS, QueryScores
from reid_bench.data.corruptions import CORRUPTIONS, Corruption
from reid_bench.data.requirements import context_for
from reid_bench.deploy.pictures import streamed, streamed_corrupted
from reid_bench.engine.build import build_model
from reid_bench.engine.embed import Encoder, embed
from reid_bench.engine.hardware import Hardware
from reid_bench.evaluation.evaluate import evaluate
from reid_bench.progress import log
from reid_bench.results.index import RETEST_KEY
from reid_bench.results.queries import write_query_scores
from reid_bench.results.records import FEATURES
from reid_bench.results.retests import RetestScores, corrupted_protocol, retest_folder, write_retest
from reid_bench.results.sizes import mean_size, measured_sizes
from reid_bench.runner.finished import finished_record
from reid_bench.runner.lineage import full_history
from reid_bench.runner.retests import Retest, lacking_inputs, lacking_retests, refuse_leak
from reid_bench.runner.run import Run
from reid_bench.runner.scoring import ties_broken
from reid_bench.runner.weights import fill_weights
from reid_bench.storage import CannotWrite

_FEATURE_BYTES = 2**31  # held at once. Corruptions that do not fit wait for another pass over the images


def add_retest_scores(
    retests: Sequence[Retest], run: Run, split: Split, folder: Path, hardware: Hardware
) -> None:
    """Adds the scores that the run lacks. A mistake in one retest is recorded, and costs only its scores."""
    scorer = _Scorer(run, split, folder, hardware)
    for retest in lacking_retests(folder, retests):
        place = retest_folder(folder, retest.spec.version)
        log.info("%s: scoring %s", run.label, retest.spec.flag)
        try:
            scores = scorer.on_dataset(retest, place) if retest.data else scorer.corrupted(place)
        except CannotWrite:
            raise
        except Unavailable as reason:
            scores = RetestScores(unscored=str(reason))
        except UserError as error:
            scores = RetestScores(unscored=str(error), failed=True)
            log.error(
                "%s: %s: %s\nIts weights and other scores are kept.", run.label, retest.spec.flag, error
            )
        write_retest(place, scores)


@dataclass
class _Scorer:
    run: Run
    split: Split  # the run's own
    folder: Path
    hardware: Hardware

    def on_dataset(self, retest: Retest, place: Path) -> RetestScores:
        """Scores every trial and returns their mean. An image that several trials test is embedded once."""
        assert retest.data
        splits = retest.splits()
        refuse_leak(full_history(self.folder, finished_record(self.folder)), retest.data, splits)
        if reason := lacking_inputs(self._config, self.split.attribute_names, splits):
            raise Unavailable(reason)
        tested = list(dict.fromkeys((split.root, sample) for split in splits for sample in split.test))
        rows = {each: row for row, each in enumerate(tested)}
        samples = [replace(s, mask=s.mask and str(root / s.mask)) for root, s in tested]
        files = [root / sample.path for root, sample in tested]
        on_gpu = self.hardware.device.type != "cpu"
        source = streamed(self._config, self._detector, samples, files, Path(), in_processes=on_gpu)
        features = embed(self._encoder, source, self.hardware).features

        trials, sizes = defaultdict(list), defaultdict(list)
        for split in splits:
            own = np.array([rows[split.root, sample] for sample in split.test], np.int32)
            scores = self._evaluate(split, features[own])
            for name, size in measured_sizes(split, scores).items():
                trials[name].append(replace(scores[name], query=own[scores[name].query]))
                sizes[name].append(size)
        means = _write_means(place, trials, {}, samples)
        return RetestScores(scores=means, sizes={name: mean_size(each) for name, each in sizes.items()})

    def corrupted(self, place: Path) -> RetestScores:
        """Scores the run's own protocols under each corruption, and under their own names the mean."""
        parts: dict[str, list[QueryScores]] = defaultdict(list)
        singles, sizes = {}, {}
        for corruption, features in self._corrupted_features():
            scores = self._evaluate(self.split, features)
            for name, size in measured_sizes(self.split, scores).items():
                single = corrupted_protocol(name, *corruption)
                parts[name].append(scores[name])
                singles[single], sizes[name], sizes[single] = scores[name], size, size
        return RetestScores(scores=_write_means(place, parts, singles, self.split.test), sizes=sizes)

    def _corrupted_features(self) -> Iterator[tuple[Corruption, Features]]:
        at_once = max(1, _FEATURE_BYTES // (self.folder / FEATURES).stat().st_size)
        for group in batched(CORRUPTIONS, at_once, strict=False):
            source, rows = streamed_corrupted(self._config, self._detector, self.split, group)
            features = embed(self._encoder, source, self.hardware).features
            for corruption, own in zip(group, rows, strict=True):
                yield corruption, features[own]

    def _evaluate(self, split: Split, features: Features) -> dict[str, QueryScores]:
        return evaluate(split, ties_broken(features, self._config, self.run.seed))

    @cached_property
    def _config(self) -> Config:
        return self.run.config.without_flip()

    @cached_property
    def _context(self) -> Context:
        return replace(context_for(self._config, self.split, str(self.hardware.device)), pretrained=False)

    @cached_property
    def _encoder(self) -> Encoder:
        model = build_model(self._config, self._context)
        fill_weights(model, self.folder)
        return Encoder(model, self._config)

    @cached_property
    def _detector(self) -> ContourDetector | None:
        if "contours" not in self._config.needs():
            return None
        detector: ContourDetector = build_part(self._config, "contour", self._context)
        return detector


def _write_means(
    place: Path,
    parts: dict[str, list[QueryScores]],
    singles: dict[str, QueryScores],
    samples: Sequence[Sample],
) -> dict[str, dict[str, float]]:
    """Writes the per-query scores. Returns the metrics of each protocol's mean, then those of `singles`."""
    pooled = {name: _as_draws(each) for name, each in parts.items()}
    people = [sample.identity for sample in samples]
    write_query_scores(place, {RETEST_KEY: pooled | singles}, people, sums_only=singles)
    metrics = {name: [part.metrics() for part in each] for name, each in parts.items()}
    means = {name: {m: fmean(x[m] for x in each) for m in METRICS} for name, each in metrics.items()}
    return means | {name: each.metrics() for name, each in singles.items()}


def _as_draws(parts: list[QueryScores]) -> QueryScores:
    """Joins the parts as further draws of one protocol, since draws count equally in a score."""
    step = max(int(part.draw.max()) for part in parts) + 1
    moved = [vars(replace(part, draw=part.draw + number * step)) for number, part in enumerate(parts)]
    return QueryScores(**{name: np.concatenate([each[name] for each in moved]) for name in moved[0]})
