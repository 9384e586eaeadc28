"""Records a step's kernels once, and launches them again for each batch without running its Python."""

import gc
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

import torch
from torch import Tensor

from reid_bench.contracts import Inputs, Targets
from reid_bench.engine.fast.watch import Step
from reid_bench.engine.objective import Terms

Outputs = tuple[Terms, list[Tensor | None]]  # with each weight's gradient


def tensors(inputs: Inputs, targets: Targets) -> list[Tensor]:
    labels = (x for x in vars(targets).values() if isinstance(x, Tensor))
    return [inputs.images, inputs.modality, *inputs.extras.values(), *labels]


def with_labels(targets: Targets, change: Callable[[Tensor], Tensor]) -> Targets:
    labels: dict[str, object] = {
        name: change(x) for name, x in vars(targets).items() if isinstance(x, Tensor)
    }
    return replace(targets, **labels)  # type: ignore[arg-type]


class Replay:
    """A CUDA graph of the step. On a CPU it is a traced graph, which freezes the same things.

    Recording takes the step, so the caller puts the buffers back afterwards.
    """

    def __init__(self, step: Step, weights: Sequence[Tensor], inputs: Inputs, targets: Targets) -> None:
        # It records another batch, so that the comparison fails if anything of that one is frozen.
        extras = {name: x.clone() for name, x in inputs.extras.items()}
        images = torch.empty_like(inputs.images).copy_(inputs.images.flip(0))
        inputs = replace(inputs, images=images, modality=inputs.modality.clone(), extras=extras)
        targets = replace(with_labels(targets, Tensor.clone), identity=targets.identity.roll(1))
        self.weights, self.batch = weights, tensors(inputs, targets)
        record = _cuda_graph if images.is_cuda else _traced_graph
        self.launch = record(lambda: (step(inputs, targets), [weight.grad for weight in weights]))

    def __call__(self, inputs: Inputs, targets: Targets) -> Terms:
        for recorded, values in zip(self.batch, tensors(inputs, targets), strict=True):
            recorded.copy_(values)
        terms, gradients = self.launch()
        for weight, gradient in zip(self.weights, gradients, strict=True):
            weight.grad = gradient
        return dict(zip(terms, torch.stack(list(terms.values())), strict=True))  # copies, which last


@cache
def _side_stream(device: int) -> torch.cuda.Stream:
    """One for all recordings, since cuBLAS keeps a workspace for every stream that it has seen."""
    return torch.cuda.Stream(device)


@contextmanager
def _refusing_waits() -> Iterator[None]:
    before = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings(action="ignore"):  # that the mode does not find every wait
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode(before)


def _cuda_graph(work: Callable[[], Outputs]) -> Callable[[], Outputs]:
    gc.collect()  # what is left of an earlier step's autograd graph would tie gradients to its stream
    main, side = torch.cuda.current_stream(), _side_stream(torch.cuda.current_device())
    side.wait_stream(main)
    graph = torch.cuda.CUDAGraph()
    try:
        with torch.cuda.stream(side):
            work()  # libraries set themselves up for a stream on first use, which cannot be recorded
            with _refusing_waits():  # a recording that fails half way can leave torch unusable
                work()
            with torch.cuda.graph(graph, stream=side):
                outputs = work()
    finally:
        main.wait_stream(side)

    def launch() -> Outputs:
        graph.replay()
        return outputs

    return launch


def _traced_graph(work: Callable[[], Outputs]) -> Callable[[], Outputs]:
    from torch.fx.experimental.proxy_tensor import make_fx

    # `watch` has refused all reads of values but `one_hot`'s, with which only a CPU checks the labels.
    launch: Callable[[], Outputs] = torch.no_grad()(make_fx(work, _error_on_data_dependent_ops=False)())
    return launch
