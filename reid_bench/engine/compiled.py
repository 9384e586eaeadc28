"""`torch.compile` for long trainings on a GPU, where its minute or two of start-up is soon won back."""

from collections.abc import Callable

import torch

from reid_bench.config.sections import TrainConfig
from reid_bench.contracts import Embedding, Inputs
from reid_bench.engine.model import Model
from reid_bench.progress import log

FEWEST_STEPS = 10_000


def worth_compiling(train: TrainConfig, device: torch.device, steps: int) -> bool:
    return device.type == "cuda" and steps >= FEWEST_STEPS if train.compile is None else train.compile


class Compiled:
    """Only speed depends on it, so a model that does not compile runs as it is."""

    def __init__(self, model: Model) -> None:
        torch.compiler.reset()  # or earlier runs of this process would use up the limit on recompiling
        self.model = model
        self.call: Callable[[Inputs], Embedding] = torch.compile(model, mode="reduce-overhead", dynamic=False)

    def __call__(self, inputs: Inputs) -> Embedding:
        torch.compiler.cudagraph_mark_step_begin()
        try:
            return self.call(inputs)
        except torch._dynamo.exc.TorchDynamoException as error:
            log.warning(
                "training without torch.compile, which failed: %s", str(error).strip().splitlines()[0]
            )
        self.call = self.model.forward
        return self.call(inputs)
