"""Checks of hooks and schedules. A hook is checked in a few steps of real training, on noise."""

import io
from pathlib import Path

import torch

from reid_bench.config.sections import BatchConfig, TrainConfig
from reid_bench.contracts import Context, Modality, Progress, Sample, Split
from reid_bench.data.source import noise_source
from reid_bench.engine.fast.python_state import PythonState
from reid_bench.engine.hardware import Hardware
from reid_bench.engine.optimizer import rate_factor
from reid_bench.engine.trainer import Trainer
from reid_bench.verification.subject import ATTRIBUTES, Check, Slow, Subject, require

STEPS = 4  # two epochs
_SAMPLES = tuple(
    Sample("", str(person), "", side, (person % 2,) * ATTRIBUTES) for person in range(4) for side in Modality
)
_SPLIT = Split(Path(), _SAMPLES, (), (), tuple(map(str, range(ATTRIBUTES))))


def _trainer(subject: Subject) -> Trainer:
    short = {"batch": BatchConfig(people=2, images=1), "train": TrainConfig(steps=STEPS)}
    return Trainer(subject.config.model_copy(update=short), _SPLIT, 0, Hardware.choose("cpu", "fp32"))


def _tested_weights(subject: Subject, resume_at: int | None = None) -> dict[str, torch.Tensor]:
    trainer, source = _trainer(subject), noise_source(subject.config, _SAMPLES)
    for step in range(STEPS):
        if step == resume_at:
            torch.save(trainer.state_dict(), file := io.BytesIO())
            trainer = _trainer(subject)
            trainer.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
        trainer.train_step(source)
    return trainer.model_for_test().state_dict()


def trains(subject: Subject) -> None:
    for name, weight in _tested_weights(subject).items():
        require(weight.isfinite().all(), f"{name} is not finite after {STEPS} steps.")


def saved_state(subject: Subject) -> None:
    straight, resumed = _tested_weights(subject), _tested_weights(subject, resume_at=STEPS - 1)
    require(
        all(weight.equal(resumed[name]) for name, weight in straight.items()),
        "a resumed training ends with other weights. Keep state in buffers, or work it out from `progress`.",
    )


def replay(subject: Subject) -> None:
    trainer, source = _trainer(subject), noise_source(subject.config, _SAMPLES)
    trainer.train_step(source)  # in which it may set the value that was there anyway
    for _ in range(STEPS - 1):
        state = PythonState(trainer.objective)
        trainer.train_step(source)
        if not (place := state.changed()):
            return
    raise Slow(f"it changes a Python value of {place} at every step (change a buffer in place).")


def _factors(subject: Subject, steps: range) -> dict[int, float]:
    schedule = subject.part(Context(subject.config.image_size))
    factor = rate_factor(schedule, 0.0, Progress(steps=len(steps), epoch_steps=10))
    return {step: factor(step) for step in steps}


def schedule_rates(subject: Subject) -> None:
    require(any(_factors(subject, range(100)).values()), "its factor is 0 at every step.")


def schedule_saved_state(subject: Subject) -> None:
    same = _factors(subject, range(100)) == _factors(subject, range(100)[::-1])
    require(same, "its factor depends on earlier calls. Work it out from `progress`.")


CHECKS: dict[str, list[Check]] = {
    "hooks": [trains, saved_state, replay],
    "schedule": [schedule_rates, schedule_saved_state],
}
