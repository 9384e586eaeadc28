"""`torch.compile`, for trainings that are long enough to win back its minutes of start-up."""

import torch

from reid_bench.config.sections import Config
from reid_bench.contracts import Embedding, Inputs, Model
from reid_bench.engine.outputs import Forward
from reid_bench.progress import log

# On an H200, compiling a ResNet-50 takes 70 s and saves 5.6 ms of a step. So it pays after this many pixels.
_LONG = 12_500 * 64 * 288 * 144


def pixels_per_step(config: Config) -> int:
    height, width = config.image_size
    return 2 * config.batch.people * config.batch.images * height * width


def worth_compiling(config: Config, steps: int) -> bool:
    """By the run's size and not by a clock, so that a resumed run takes the same path."""
    return steps * pixels_per_step(config) >= _LONG


def compile_model(model: Model, *, own_graphs: bool) -> Forward:
    """With `own_graphs`, the compiler replays the model's kernels, which it cannot do inside our graph.

    torch keeps what it compiles on disk, so other rows, seeds and trials with this network start sooner.
    """
    from torch._inductor import list_options

    log.info("compiling the model, which takes a minute or two")
    torch.compiler.reset()  # or earlier runs of this process would use up the limit on recompiling
    wanted = {
        "triton.cudagraphs": own_graphs,
        "fallback_random": True,  # dropout then draws what it does in the plain step
        "triton.mix_order_reduction": False,  # has given LayerNorm wrong gradients (pytorch/pytorch#193061)
    }
    call = torch.compile(model, dynamic=False, options={k: wanted[k] for k in wanted.keys() & list_options()})

    def forward(inputs: Inputs) -> Embedding:
        torch.compiler.cudagraph_mark_step_begin()
        embedding: Embedding = call(inputs)
        return embedding

    return forward
