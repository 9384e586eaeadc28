"""Compares a fast step's losses, gradients and buffers with the plain step's."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from statistics import median

import torch
from torch import Tensor, nn

from reid_bench.contracts import Inputs, Targets
from reid_bench.engine.fast.watch import Step
from reid_bench.engine.names import module_names
from reid_bench.engine.objective import Objective

Outcome = dict[str, Tensor]
_ROUNDING = {"fp32": 2.0**-14, "tf32": 2.0**-10, "fp16": 2.0**-10, "bf16": 2.0**-7}
_MOST_REPEATS = 8
_GRADIENT, _BUFFER = "the gradient of ", "the buffer "


class Trials:
    """Takes one step in several ways, each from the state that there was when this object was made."""

    def __init__(
        self, objective: Objective, seed: Callable[[], None], plain: Step, inputs: Inputs, targets: Targets
    ) -> None:
        self.objective, self.seed, self.plain = objective, seed, plain
        self.inputs, self.targets, precision = inputs, targets, objective.hardware.precision
        self.rounding = _ROUNDING["tf32" if precision == "fp32" and inputs.images.is_cuda else precision]
        self.saved = [
            (x, x.detach().to("cpu", copy=True)) for x in (*objective.parameters(), *objective.buffers())
        ]

    def reset(self) -> None:
        with torch.no_grad():
            for tensor, before in self.saved:
                tensor.copy_(before)
        self.seed()

    @cached_property
    def expected(self) -> Outcome:
        return self._outcome(self.plain)

    def can_compare(self) -> bool:
        """Whether the plain step's losses and gradients are finite."""
        computed = [x for name, x in self.expected.items() if not name.startswith(_BUFFER)]
        return bool(nn.utils.get_total_norm(computed).isfinite())

    def repeats(self, seeds: range = range(2), *, rounded: bool) -> list[Outcome]:
        """Returns the plain step's results again, which show how far rounding moves them.

        Compiled kernels round differently. To see what that does, `rounded` moves the weights by far less
        than the precision's last bit. A few then round the other way, and that spreads through the network.
        """
        return [self._outcome(self.plain, seed if rounded else None) for seed in seeds]

    def disagreement(self, step: Step, repeats: Sequence[Outcome], *, rounded: bool) -> str | None:
        """A few repeats may vary little by chance, so a step is refused only after more of them."""
        judge = partial(disagreement, self._outcome(step), self.expected, rounding=self.rounding)
        more = range(len(repeats), _MOST_REPEATS)
        return judge(repeats) and judge([*repeats, *self.repeats(more, rounded=rounded)])

    @torch.no_grad()
    def _move_weights(self, seed: int) -> None:
        generator = torch.Generator(self.inputs.images.device).manual_seed(seed)
        for weight in self.objective.parameters():
            weight.addcmul_(
                weight, torch.empty_like(weight).normal_(0, self.rounding / 256, generator=generator)
            )

    def _outcome(self, step: Step, noise_seed: int | None = None) -> Outcome:
        """Returns copies of all that the step computes, under names that a message can use."""
        self.reset()
        if noise_seed is not None:
            self._move_weights(noise_seed)
        found = {f"the loss {name}": term for name, term in step(self.inputs, self.targets).items()}
        for name, module in module_names(self.objective):
            weights, buffers = module.named_parameters(name, False), module.named_buffers(name, False)
            found |= {_GRADIENT + own: weight.grad for own, weight in weights if weight.grad is not None}
            found |= {_BUFFER + own: buffer for own, buffer in buffers}
        return {name: x.detach().to(torch.float32, copy=True) for name, x in found.items()}


def disagreement(fast: Outcome, plain: Outcome, repeats: Sequence[Outcome], rounding: float) -> str | None:
    """Says what differs by more than rounding, and by clearly more than `repeats` of the plain step do."""
    if odd := fast.keys() ^ plain.keys():
        return f"only one of them gives {min(odd)}"
    sizes = _norms({name: x.nan_to_num(posinf=0, neginf=0) for name, x in plain.items()})
    distances, variations = _distances(fast, plain), [_distances(repeat, plain) for repeat in repeats]
    variation = {name: max(each[name] for each in variations) for name in plain}
    gradients = [name for name in plain if name.startswith(_GRADIENT) and sizes[name]]
    usual, found = (
        median([x[name] / sizes[name] for name in gradients] or [0]) for x in (variation, distances)
    )
    for name, distance in distances.items():
        # One tensor's variation can be small by chance, the more so the fewer values it has.
        varies = max(variation[name], usual * sizes[name] * name.startswith(_GRADIENT))
        margin = 3 if plain[name].numel() >= 32 else 8
        if not distance <= margin * varies + 4 * rounding * sizes[name]:
            return f"{name} is off by {distance:.2g}, where its size is {sizes[name]:.2g}"
    if found > 2 * (usual + rounding):
        return f"the gradient of most weights is off by {found:.0%}, where rounding moves it by {usual:.0%}"
    return None


def _distances(first: Outcome, second: Outcome) -> dict[str, float]:
    return _norms({name: torch.where(first[name] == x, 0, first[name] - x) for name, x in second.items()})


def _norms(values: Outcome) -> dict[str, float]:
    return dict(zip(values, torch.stack([x.norm() for x in values.values()]).tolist(), strict=True))
