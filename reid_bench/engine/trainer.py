"""The training loop."""

import signal
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.optim.lr_scheduler import LambdaLR

from reid_bench.config.build import build_part
from reid_bench.config.sections import Config
from reid_bench.config.seeding import derived_seed, seed_globals
from reid_bench.contracts import (
    Batch,
    Features,
    Indices,
    Inputs,
    Model,
    Progress,
    Split,
    Targets,
    Training,
    UserError,
)
from reid_bench.contracts.tensors import image_layout
from reid_bench.data.requirements import context_for, epoch_steps, training_pool, training_steps
from reid_bench.data.source import ImageSource
from reid_bench.engine.build import build_model, measured_context, trial_embedding
from reid_bench.engine.checkpoints import Checkpoints
from reid_bench.engine.curves import Curves, Diverged, Point
from reid_bench.engine.distributed import ONE_PROCESS, Distributed
from reid_bench.engine.embed import Encoder, embed
from reid_bench.engine.fast import steps as fast
from reid_bench.engine.fast.compiled import worth_compiling
from reid_bench.engine.fast.preloaded import Preloaded
from reid_bench.engine.hardware import Hardware
from reid_bench.engine.inference import copied
from reid_bench.engine.interrupts import Interrupted, on_stop_signal
from reid_bench.engine.names import matching_weights
from reid_bench.engine.objective import Objective, Terms
from reid_bench.engine.optimizer import build_optimizer, rate_factor
from reid_bench.engine.outputs import Forward
from reid_bench.progress import log, progress

FIRST_SCALE = 2.0**12  # of the loss in fp16. Each step with a gradient that is not finite halves it


class Trainer:
    """Holds all the state that the next step depends on. `load_start` may fill in the starting weights."""

    def __init__(
        self,
        config: Config,
        split: Split,
        seed: int,
        hardware: Hardware,
        distributed: Distributed = ONE_PROCESS,
        load_start: Callable[[Model], None] = lambda model: None,
    ) -> None:
        self.config, self.seed, self.hardware, self.distributed = config, seed, hardware, distributed
        self.step, self.steps = 0, training_steps(config, split)
        self.epoch_steps = epoch_steps(config, split) if self.steps else 1
        self.pool = training_pool(config, split)
        self.plan: list[Indices] = []  # the sampler's batches that are still to come
        self.identity = np.full(len(split.train), -1)
        for person, images in enumerate(self.pool.images):
            self.identity[np.concatenate(images)] = person

        self.model = build_model(config, context_for(config, split, str(hardware.device)), seed)
        load_start(self.model)
        self.trial = trial_embedding(self.model)
        self.context = replace(
            measured_context(self.model.context, self.trial), warmup=config.schedule.warmup
        )
        build = partial(build_part, config, context=self.context, seed=seed)
        self.objective = Objective(self.model, config, self.context, seed, hardware)
        self.sampler, self.schedule = build("sampler"), build("schedule")
        self.augmentations = [(x, build(f"augmentations.{name}")) for name, x in config.augmentations.items()]
        self.hooks = nn.ModuleList(build(f"hooks.{name}") for name in config.hooks)
        hardware.place(self.objective.train())
        hardware.place(self.hooks)

        self.optimizer = build_optimizer(config, self.objective, hardware.device)
        self.scheduler = self._scheduler()
        self.lr = 0.0  # of the last step, outside the backbone
        fp16 = hardware.precision == "fp16"
        self.scaler = torch.GradScaler(hardware.device.type, FIRST_SCALE, enabled=fp16)
        self.forward: nn.Module = self.objective
        if distributed.world_size > 1 and self.steps:
            self.forward = nn.parallel.DistributedDataParallel(self.objective, find_unused_parameters=True)
        # Hooks, the loss scaler and other processes all act on the gradients before they are clipped.
        self.clips_at_once = not (self.hooks or fp16 or distributed.world_size > 1)
        long = hardware.fast and hardware.device.type == "cuda" and worth_compiling(config, self.steps)
        wanted = fast.Path(config.train.compile or long, hardware.fast and hardware.device.type != "mps")
        seed_step = partial(self._seed, "step", distributed.rank)
        self.preloaded: Preloaded | None = None
        self.fast = fast.FastSteps(
            self.objective, self.backward, seed_step, self._unload, distributed, wanted
        )
        self._seed("setup")
        self._call_hooks("setup")

    @property
    def progress(self) -> Progress:
        return Progress(self.step, max(1, self.steps), self.epoch_steps)

    def fit(self, source: ImageSource, folder: Path, label: str, validate: Callable[[Model], Point]) -> float:
        """Resumes, and trains to the last step. Returns the seconds spent, earlier attempts included."""
        distributed, checkpoints = self.distributed, Checkpoints(folder)
        state = distributed.on_rank_zero(checkpoints.load) or {"curves": [], "seconds": 0.0}
        if "trainer" in state:
            self.load_state_dict(state.pop("trainer"))
            log.info("%s: resuming at step %d of %d", label, self.step, self.steps)
        log_every, validate_every = min(50, max(1, self.steps // 50)), self.config.train.validate_every
        started = time.monotonic() - float(state["seconds"])
        signals: list[int] = []
        if self.hardware.fast:
            self.preloaded = Preloaded(source, self.hardware)
            source = self.preloaded.source

        with (
            closing(Curves(folder if distributed.is_rank_zero else None, state["curves"])) as curves,
            on_stop_signal(signals.append),
            progress(label, self.steps, self.step) as advance,
        ):
            while self.step < self.steps:
                curves.pending.append(self.train_step(source))
                advance(1)
                step, seconds = self.step, time.monotonic() - started
                stopping = distributed.any_rank(bool(signals))
                # After the last step it always saves, so that scoring can fail or be stopped.
                length = seconds / step * self.steps if step < self.steps else 0.0
                saving = stopping or distributed.any_rank(
                    distributed.is_rank_zero and checkpoints.due(length)
                )
                validating = validate_every and step % validate_every == 0
                if saving or validating or step % log_every == 0 or step == self.steps:
                    curves.flush(step, self.lr, 2 * self.pool.people_per_batch * self.pool.images_per_person)
                    self._check_loss_scale()
                if validating:
                    scores = distributed.on_rank_zero(
                        lambda: self._making_room(lambda: validate(self.model_for_test()))
                    )
                    curves.add({"step": step, **scores})
                if saving:
                    state = {"trainer": self.state_dict(), "curves": curves.points, "seconds": seconds}
                    distributed.on_rank_zero(partial(checkpoints.save, state))
                if stopping:
                    log.info("%s: saved at step %d of %d", label, step, self.steps)
                    raise Interrupted(signals[0] if signals else signal.SIGTERM)
        if signals:
            raise Interrupted(signals[0])
        self.fast.forget()  # scoring needs the memory
        self.preloaded = None
        return time.monotonic() - started

    def train_step(self, source: ImageSource) -> Terms:
        """Takes one optimiser step. Returns the loss terms, still on the device."""
        if not self.plan:
            self.plan = self.distributed.on_rank_zero(
                lambda: self._making_room(lambda: self._plan_batches(source))
            )
        inputs, targets = self._making_room(partial(self.prepare_batch, source, self.plan.pop(0)))
        if self.hooks:
            self._seed("hooks")  # alike in every process, since a hook may change the weights
        if self.step % self.epoch_steps == 0:
            self._call_hooks("before_epoch")
        self._call_hooks("before_step")

        self._seed("step", self.distributed.rank)
        terms = self.fast(inputs, targets)  # `backward`, or a faster way to its result
        if self.hooks or self.config.train.clip:
            self.scaler.unscale_(self.optimizer)
        if self.hooks:
            self._seed("gradients")
            if not self._overflowed():
                self._call_hooks("after_backward")
        if not self.clips_at_once:
            self._clip()
        self.lr = self.optimizer.param_groups[0]["lr"]
        self.scaler.step(self.optimizer)
        self.scaler.update()

        self._call_hooks("after_step")
        if (self.step + 1) % self.epoch_steps == 0:
            self._call_hooks("after_epoch")
        self.step += 1
        self.scheduler.step()
        if self.preloaded and self.plan:
            self.preloaded.expect(_visible_first(source, self.plan[0]))
        return terms

    def backward(
        self,
        inputs: Inputs,
        targets: Targets,
        active: tuple[str, ...],
        compiled: Forward | None = None,
        distributed: Distributed = ONE_PROCESS,
    ) -> Terms:
        """Leaves the batch's gradients on the weights. This is the part of a step that can be replayed."""
        self.optimizer.zero_grad()
        forward = self.forward if distributed.world_size > 1 else self.objective
        terms: Terms = forward(inputs, targets, active, compiled, distributed)
        if not terms:
            raise ValueError(f"no loss is active at step {self.step}: check their start and stop")
        self.scaler.scale(torch.stack(list(terms.values())).sum()).backward()
        if self.clips_at_once:
            self._clip()
        return {name: term.detach() for name, term in terms.items()}

    def prepare_batch(self, source: ImageSource, positions: Indices) -> tuple[Inputs, Targets]:
        """Every process augments the whole batch alike, so the result does not depend on their number."""
        self._seed("augment")
        device = self.hardware.device
        positions = _visible_first(source, positions)
        generator = torch.Generator().manual_seed(derived_seed(self.seed, "batch", self.step))
        modality, index = torch.from_numpy(source.modality[positions]), torch.from_numpy(positions)
        batch = Batch(*source.pixels(positions, device), modality, index, generator)
        for setting, augment in self.augmentations:
            if setting.active(self.progress.fraction):
                batch = augment(batch)
        if (batch.modality.diff() < 0).any():
            batch = batch.select(batch.modality.argsort(stable=True))

        positions, share = batch.index.numpy(), self.distributed.share
        images = batch.images[share].contiguous(memory_format=image_layout(device))
        inputs = source.as_inputs(
            images, {name: x[share] for name, x in batch.maps.items()}, positions[share]
        )
        targets = source.targets(self.identity[positions], positions, device)
        return inputs, replace(targets, progress=self.progress)

    def model_for_test(self) -> Model:
        """Returns the model to score and save. Hooks may give it other weights, such as averaged ones.

        It is then built anew, as a stored one is, so that nothing which a hook attached meets a test image.
        """
        if not self.hooks:
            return self.model
        changed = copied(self.model)
        self._seed("test")
        hook: Any
        for hook in self.hooks:
            hook.before_test(changed)
        model = build_model(self.config, replace(self.model.context, pretrained=False), self.seed)
        if odd := model.state_dict().keys() ^ changed.state_dict().keys():
            raise UserError(
                f"hooks: one adds or removes the model's {min(odd)}. Do that in the model itself."
            )
        model.load_state_dict(changed.state_dict())
        for name, buffer in model.named_buffers():  # also those that are not saved
            buffer.data = changed.get_buffer(name).cpu()
        return model

    def state_dict(self) -> dict[str, Any]:
        return {
            "step": self.step,
            "plan": [torch.from_numpy(batch) for batch in self.plan],
            "objective": self.objective.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "scaler": self.scaler.state_dict(),
            "hooks": self.hooks.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.step, self.plan = state["step"], [batch.numpy() for batch in state["plan"]]
        self.objective.load_state_dict(state["objective"])
        self.optimizer.load_state_dict(state["optimizer"])
        self.scheduler = self._scheduler()
        self.hooks.load_state_dict(state.get("hooks", {}))
        if state["scaler"]:
            self.scaler.load_state_dict(state["scaler"])

    def _plan_batches(self, source: ImageSource) -> list[Indices]:
        encoder = cache(lambda: Encoder(self.model, self.config.without_flip()))

        def features(positions: Indices) -> Features:
            # A GPU's batches are large, and filling them up would cost more than a sampler's few images.
            pad = self.hardware.device.type == "cpu"
            return embed(encoder(), source, self.hardware, positions, pad=pad).features

        self._seed("plan")
        rng = np.random.default_rng(derived_seed(self.seed, "sampler", self.step))
        pool = replace(self.pool, progress=self.progress)
        plan = [np.asarray(batch, np.intp) for batch in self.sampler.plan(pool, rng, features)]
        if not plan:
            raise ValueError(f"sampler {self.config.sampler.type} planned no batch")
        return plan

    def _making_room[T](self, work: Callable[[], T]) -> T:
        """Does work that may be repeated. If memory runs out, the fast path gives up what it holds."""
        try:
            return work()
        except torch.OutOfMemoryError:
            if not any([self._unload(), self.fast.release()]):
                raise
        return work()

    def _unload(self) -> bool:
        return bool(self.preloaded and self.preloaded.release())

    def _clip(self) -> None:
        if self.config.train.clip:
            nn.utils.clip_grad_norm_(self.objective.parameters(), self.config.train.clip)

    def _scheduler(self) -> LambdaLR:
        factor = rate_factor(self.schedule, self.config.schedule.warmup, self.progress)
        return LambdaLR(self.optimizer, factor, last_epoch=self.step - 1)

    def _call_hooks(self, event: str) -> None:
        for (name, setting), hook in zip(self.config.hooks.items(), self.hooks, strict=True):
            if event == "setup" or setting.active(self.progress.fraction):
                losses = dict(zip(self.objective.settings, self.objective.losses, strict=True))
                weights = partial(matching_weights, self.objective, where=f"hooks.{name}")
                getattr(hook, event)(Training(self.model, losses, self.optimizer, self.progress, weights))

    def _seed(self, purpose: str, *labels: object) -> None:
        seed_globals(self.hardware.device, self.seed, purpose, self.step, *labels)

    def _overflowed(self) -> bool:
        """Whether this step will be skipped, because a gradient in fp16 is not finite."""
        gradients = (x.grad for x in self.objective.parameters() if x.grad is not None)
        return self.scaler.is_enabled() and not nn.utils.get_total_norm(gradients).isfinite()

    def _check_loss_scale(self) -> None:
        """In fp16 a step with a bad gradient is skipped, so a finite loss does not show that it trains."""
        hopeless = max(0.5, FIRST_SCALE * 0.5**self.steps)
        if self.scaler.is_enabled() and self.scaler.get_scale() <= hopeless:
            raise Diverged("the gradient is not finite, step after step. Try `verify`, or --precision fp32")


def _visible_first(source: ImageSource, positions: Indices) -> Indices:
    return positions[np.argsort(source.modality[positions], kind="stable")]
