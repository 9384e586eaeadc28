"""A model with its losses: everything that the optimiser trains."""

from functools import partial

from torch import Tensor, nn

from reid_bench.config.build import build_part
from reid_bench.config.sections import Config
from reid_bench.contracts import Context, Inputs, Model, Progress, Targets
from reid_bench.engine.distributed import ONE_PROCESS, Distributed
from reid_bench.engine.hardware import Hardware
from reid_bench.engine.outputs import Forward, exposing_parts, forward_for_losses

Terms = dict[str, Tensor]  # weighted, and named `<loss>/<term>`


class Objective(nn.Module):
    def __init__(self, model: Model, config: Config, context: Context, seed: int, hardware: Hardware) -> None:
        super().__init__()
        self.model, self.hardware, self.exposing = model, hardware, exposing_parts(model)
        for part in self.exposing.values():
            vars(part)["_exposed"] = None  # as after any step
        self.settings = dict(sorted(config.losses.items()))
        self.losses = nn.ModuleList(build_part(config, f"losses.{x}", context, seed) for x in self.settings)

    def active(self, progress: Progress) -> tuple[str, ...]:
        return tuple(name for name, setting in self.settings.items() if setting.active(progress.fraction))

    def forward(
        self,
        inputs: Inputs,
        targets: Targets,
        active: tuple[str, ...] | None = None,
        compiled: Forward | None = None,
        distributed: Distributed = ONE_PROCESS,
    ) -> Terms:
        """Returns the terms of the `active` losses, which by default follow from the progress.

        `inputs` is this process's share of the batch, and `targets` is all of it.
        """
        active = self.active(targets.progress) if active is None else active
        gather = partial(distributed.all_gather, images=len(targets.identity))
        with self.hardware.autocast():
            embedding = forward_for_losses(self.model, inputs, compiled, self.exposing, gather)
        targets = targets.for_views(embedding.views)
        terms: Terms = {}
        for (name, setting), loss in zip(self.settings.items(), self.losses, strict=True):
            if name in active:
                given = loss(embedding, targets)
                if not isinstance(given, dict) or any(getattr(x, "ndim", None) != 0 for x in given.values()):
                    raise TypeError(f"losses.{name} must return a dict of scalar tensors")
                terms |= {f"{name}/{term}": setting.weight * value for term, value in given.items()}
        return terms
