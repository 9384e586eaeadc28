"""Chooses the fastest way to take a step that gives the plain step's result."""

from collections.abc import Callable, Hashable
from functools import cache, partial
from typing import NamedTuple, Protocol

import torch

from reid_bench.contracts import Inputs, Targets
from reid_bench.contracts.errors import described
from reid_bench.engine.distributed import ONE_PROCESS, Distributed
from reid_bench.engine.fast.compiled import compile_model
from reid_bench.engine.fast.python_state import PythonState
from reid_bench.engine.fast.replay import Replay, tensors, with_labels
from reid_bench.engine.fast.trials import Trials
from reid_bench.engine.fast.watch import Step, watch
from reid_bench.engine.objective import Objective, Terms
from reid_bench.engine.outputs import Forward
from reid_bench.progress import log

WARM_UP = 2  # steps in which a part may fill its caches, before a change in it counts as state
# Choosing costs about this many steps. After `_PATIENCE` choices in a row that last less, it is given up.
_WORTHWHILE, _PATIENCE = 20, 6


class Backward(Protocol):
    def __call__(
        self,
        inputs: Inputs,
        targets: Targets,
        active: tuple[str, ...],
        compiled: Forward | None = None,
        distributed: Distributed = ONE_PROCESS,
    ) -> Terms: ...


class Path(NamedTuple):
    compiled: bool
    replayed: bool

    def __str__(self) -> str:
        return " and ".join(name for name, used in self._asdict().items() if used) or "plain"


PLAIN = Path(compiled=False, replayed=False)


class FastSteps:
    """Takes steps as `backward` does. `seed` sets the generators as they are at the start of this step.

    `make_room` is called before a step that has no fast path left. It cannot be repeated if memory runs out.
    A path is chosen and checked again whenever the batch's shape, the active losses or a part's Python state
    change. A path that fails is not tried again.
    """

    def __init__(
        self,
        objective: Objective,
        backward: Backward,
        seed: Callable[[], None],
        make_room: Callable[[], object],
        distributed: Distributed,
        wanted: Path,
    ) -> None:
        self.objective, self.backward, self.seed, self.distributed = objective, backward, seed, distributed
        self.make_room = make_room
        self.compile = cache(lambda replayed: compile_model(objective.model, own_graphs=not replayed))
        ladder = [Path(True, True), Path(False, True), Path(True, False)]
        self.paths = [x for x in ladder if x.compiled <= wanted.compiled and x.replayed <= wanted.replayed]
        self.taken: dict[str, int] = {}  # steps, by path
        self.path, self.by_epoch, self.changing_steps, self.short_lived, self.age = PLAIN, False, 0, 0, 0
        self.chosen: tuple[Step, Hashable, PythonState] | None = None
        if distributed.world_size > 1:
            self._give_up("torchrun's processes exchange tensors within a step", lambda path: path.replayed)

    def __call__(self, inputs: Inputs, targets: Targets) -> Terms:
        plain = partial(self.backward, active=self.objective.active(targets.progress))
        if self.chosen and (change := self._change(inputs, targets)):
            self.short_lived = self.short_lived + 1 if self.age < _WORTHWHILE else 0
            self.forget()
            if self.short_lived >= _PATIENCE:
                self._give_up(f"{change} every few steps")
        terms = self._choose(plain, inputs, targets) if self.paths and not self.chosen else None
        if not self.paths:
            self.make_room()
        if terms is None:
            step = self.chosen[0] if self.chosen else partial(plain, distributed=self.distributed)
            terms = step(inputs, targets)
        self.age += 1
        self.taken[str(self.path)] = self.taken.get(str(self.path), 0) + 1
        return terms

    def release(self) -> bool:
        """Frees the recording's memory for good. Returns whether there was a fast path to give up."""
        had_any = bool(self.paths)
        self._give_up("the device is out of memory")
        self.forget()
        return had_any

    def _key(self, inputs: Inputs, targets: Targets) -> Hashable:
        shapes = tuple((x.shape, x.stride()) for x in tensors(inputs, targets))
        epoch = targets.progress.epoch if self.by_epoch and self.paths[0].replayed else None
        return shapes, inputs.visible_first, self.objective.active(targets.progress), epoch

    def _change(self, inputs: Inputs, targets: Targets) -> str | None:
        assert self.chosen
        _, key, state = self.chosen
        if key != self._key(inputs, targets):
            return "the batch's shape, the active losses or the epoch that a loss reads change"
        return (place := state.changed()) and f"something that {place} reads changes"

    def _choose(self, plain: Callable[..., Terms], inputs: Inputs, targets: Targets) -> Terms | None:
        """Returns the terms if this has taken the step. Otherwise it leaves the state as it was."""
        alone = self.distributed.world_size == 1
        own = with_labels(targets, lambda x: x[self.distributed.share])  # trials wait for no other process
        trials = Trials(self.objective, self.seed, plain, inputs, own)
        try:
            watched = watch(plain, self.objective, inputs, own)
            if stateful := [x for x in watched.obstacles if x.stateful]:
                self.changing_steps += 1
                if self.changing_steps > WARM_UP or not alone:
                    self._give_up(str(stateful[0]))
                if alone:
                    return watched.terms
            elif watched.obstacles:
                self._give_up("; ".join(map(str, watched.obstacles[:3])), lambda path: path.replayed)
            self.changing_steps, self.by_epoch = 0, watched.reads_epoch
            # In fp16 the first steps may overflow, and then there is nothing to compare.
            while self.paths and not self.chosen and trials.can_compare():
                if fault := self._try(self.paths[0], plain, trials, self._key(inputs, targets)):
                    log.warning("the step is not %s: %s.", self.paths.pop(0), fault)
                    self.forget()
        except torch.OutOfMemoryError:
            self.release()
        trials.reset()
        return None

    def _try(self, path: Path, plain: Callable[..., Terms], trials: Trials, key: Hashable) -> str | None:
        """Takes this path from now on, or returns why not."""
        try:
            repeats = trials.repeats(rounded=path.compiled)  # first, since a recording keeps its memory
            step: Step = partial(plain, compiled=self.compile(path.replayed) if path.compiled else None)
            if path.replayed:
                step = Replay(step, list(self.objective.parameters()), trials.inputs, trials.targets)
            if fault := trials.disagreement(step, repeats, rounded=path.compiled):
                return f"that differs from the plain step: {fault}"
        except Exception as error:  # the plain step has just worked, so only this path is at fault
            return described(error).rstrip(".")
        if not self.taken.get(str(path)):
            log.info("the step is %s, and agrees with the plain step", path)
        step = step if path.replayed else partial(step, distributed=self.distributed)  # type: ignore[call-arg]
        self.path, self.chosen = path, (step, key, PythonState(self.objective))
        return None

    def _give_up(self, reason: str, paths: Callable[[Path], bool] = lambda path: True) -> None:
        if dropped := [path for path in self.paths if paths(path)]:
            kinds = " or ".join(sorted({word for path in dropped for word in str(path).split(" and ")}))
            self.paths = [path for path in self.paths if path not in dropped]
            log.warning("the step is not %s: %s.", "replayed" if self.paths else kinds, reason)

    def forget(self) -> None:
        self.path, self.chosen, self.age = PLAIN, None, 0
        self.objective.zero_grad()  # they lie in the recording's memory
        torch.cuda.empty_cache()
