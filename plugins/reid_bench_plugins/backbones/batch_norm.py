"""BatchNorm whose statistics keep fp32's precision on a CPU.

In the channels-last layout, torch's CPU kernel adds up a whole batch's values one after another in fp32. At
paper scale that moves gradients by up to a few percent. 16 bits lose more anyway, and a GPU sums in a tree.
"""

from contextlib import suppress
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import batch_norm

_FEW = 2048  # values of a channel, whose sum is precise enough in any order


class BatchNorm2d(nn.BatchNorm2d):
    def forward(self, input: Tensor) -> Tensor:
        fp32 = self.training and input.is_cpu and input.dtype == torch.float32
        usual = fp32 and self.affine and self.track_running_stats and not torch.compiler.is_compiling()
        if not (usual and input.ndim == 4 and input.stride(1) == 1 and input[:, 0].numel() > _FEW):
            return super().forward(input)
        _recompute_activation(input.grad_fn)
        # Each column of the map is summed apart, which costs no more.
        columns = input.detach().permute(0, 2, 3, 1).flatten(2).flatten(0, 1)
        statistics = torch.batch_norm_update_stats(columns, None, None, 0.0)
        means, variances = (x.view(-1, self.num_features) for x in statistics)
        between, mean = torch.var_mean(means, dim=0, correction=0)
        variance = variances.mean(dim=0) + between
        track(self, mean, variance, input.numel() // self.num_features)
        normed: Tensor = _Normalise.apply(input, self.weight, self.bias, mean, variance, self.eps)
        return normed


class _Normalise(torch.autograd.Function):
    """Applies the batch's statistics, with BatchNorm's own backward pass."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, mean: Tensor, variance: Tensor, eps: float
    ) -> Tensor:
        ctx.save_for_backward(x, mean, variance, weight, bias)
        ctx.eps = eps
        return batch_norm(x, mean, variance, weight, bias, eps=eps)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        x, mean, variance, weight, _ = ctx.saved_tensors
        inverse_deviation = (variance + ctx.eps).rsqrt()
        found = torch.ops.aten.native_batch_norm_backward(
            gradients[0], x, weight, None, None, mean, inverse_deviation, True, ctx.eps, [True] * 3
        )
        return *found, None, None, None


def _recompute_activation(conv: Any) -> None:
    """After BatchNorm, ReLU and this convolution, frees the ReLU's output until the backward pass needs it.

    That is a sixth of a ResNet-50's activations, and it takes one cheap pass to make again.
    """
    if conv is None or conv.name() != "ConvolutionBackward0":
        return
    relu = conv.next_functions[0][0]
    if relu is None or relu.name() != "ReluBackward0" or relu.metadata:
        return
    norm = relu.next_functions[0][0]
    if norm is None or norm.name() != "_NormaliseBackward":
        return
    relu.metadata["recomputed"] = True

    @torch.no_grad()
    def again(_: None) -> Tensor:
        x, mean, variance, weight, bias = norm.saved_tensors
        return batch_norm(x, mean, variance, weight, bias, eps=norm.eps).relu_()

    with suppress(RuntimeError):  # others already pack them, as gradient checkpointing does
        for saved in (conv._raw_saved_input, relu._raw_saved_result):
            saved.register_hooks(lambda _: None, again)


@torch.no_grad()
def track(norm: nn.BatchNorm2d, mean: Tensor, variance: Tensor, count: int) -> None:
    """Updates the running statistics as BatchNorm does, from those of `count` values."""
    batches = norm.get_buffer("num_batches_tracked").add_(1)
    rate = 1 / int(batches) if norm.momentum is None else norm.momentum
    norm.get_buffer("running_mean").lerp_(mean, rate)
    norm.get_buffer("running_var").lerp_(variance * count / max(1, count - 1), rate)
