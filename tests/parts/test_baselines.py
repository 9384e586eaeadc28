"""The parts of AGW, CAJ, PMT and Combined against values worked out with loops."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from batches import BATCHES, part, softmax
from torch.multiprocessing.reductions import StorageWeakRef

from reid_bench.contracts import Context, Embedding, Inputs, Progress, Targets
from reid_bench.registry import BACKBONES, LOSSES
from reid_bench_plugins.backbones.batch_norm import BatchNorm2d
from reid_bench_plugins.backbones.non_local_resnet import NonLocal


@pytest.mark.parametrize("batch", BATCHES)
@pytest.mark.parametrize("squared", [False, True])
def test_weighted_triplet_weights_far_positives_and_near_negatives(batch, squared):
    terms = []
    for person, row in zip(batch.identity, batch.distance, strict=True):
        positive, negative = row[batch.identity == person], row[batch.identity != person]
        gap = softmax(positive) @ positive - softmax(-negative) @ negative
        terms.append(np.log1p(np.exp(np.sign(gap) * gap**2 if squared else gap)))
    found = batch.terms(part(LOSSES, "WeightedTriplet", squared=squared, exact=True))["triplet"]
    assert found == pytest.approx(np.mean(terms), rel=1e-4)


def test_at_real_distances_the_authors_weighted_triplet_has_no_negative_term():
    rows = torch.tensor([[0.0, 0], [20, 0], [0, 24], [20, 24]])  # positives at 20, negatives at 24 and 31
    embedding, targets = Embedding(rows, rows, (2,)), Targets(torch.tensor([0, 0, 1, 1]), torch.zeros(4))
    theirs, exact = (part(LOSSES, "WeightedTriplet", exact=x)(embedding, targets) for x in (False, True))
    assert theirs["triplet"].item() == pytest.approx(20, abs=2e-3)
    assert exact["triplet"].item() == pytest.approx(np.log1p(np.exp(20 - 24)), rel=0.01)


@pytest.mark.parametrize("batch", BATCHES)
def test_shared_enhancement_is_the_gap_between_within_and_across(batch):
    gaps = []
    for anchor, row in enumerate(batch.distance):
        own = (batch.identity == batch.identity[anchor]) & (np.arange(len(row)) != anchor)
        side = batch.modality == batch.modality[anchor]
        if (own & side).any() and (own & ~side).any():
            gaps.append((row[own & side].mean() - row[own & ~side].mean()) ** 2)
    assert batch.terms(part(LOSSES, "SharedEnhancement"))["enhancement"] == pytest.approx(
        np.mean(gaps), rel=1e-4
    )


@pytest.mark.parametrize("batch", BATCHES)
def test_discriminative_center_divides_own_distances_by_hard_others(batch):
    own, hard = [], []
    for person in set(batch.identity):
        mine = batch.identity == person
        distance = np.linalg.norm(batch.pooled - batch.pooled[mine].mean(0), axis=1)
        own.append(distance[mine].mean())
        hard.append(distance[~mine][distance[~mine] < distance[~mine].mean()].mean())
    found = batch.terms(part(LOSSES, "DiscriminativeCenter"))["center"]
    assert found == pytest.approx(np.mean(own) / np.mean(hard), rel=1e-3)


@pytest.mark.parametrize(
    ("done", "active"),
    [(0.24, {"identity", "within"}), (0.25, {"identity", "triplet", "enhancement", "center"})],
)
def test_pmt_changes_its_losses_after_a_quarter_of_training(done, active):
    objective, embedding, targets, _ = BATCHES[0].objective("pmt")
    then = replace(targets, progress=Progress(round(100 * done), 100))
    assert {
        name.split("/")[0] for name in objective(Inputs(embedding.pooled, targets.modality), then)
    } == active


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("training", [False, True])
def test_non_local_equals_the_form_with_a_matrix_of_all_positions(width, training):
    torch.manual_seed(0)
    block, x = NonLocal(5, width).train(training), torch.randn(2, 5, 4, 3, requires_grad=True)
    torch.nn.init.normal_(block.norm.weight)
    block.norm.running_var.uniform_(0.5, 2)
    norm = torch.nn.BatchNorm2d(5).train(training)
    norm.load_state_dict(block.norm.state_dict())
    theta, phi, g = block.project(x.flatten(2).mT).chunk(3, dim=2)
    attended = (theta @ phi.mT / 12) @ g
    expected, found = x + norm(block.restore(attended.mT.unflatten(2, (4, 3)))), block(x)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(block.norm.state_dict(), norm.state_dict())
    slopes = [torch.autograd.grad(y.square().sum(), x)[0] for y in (found, expected)]
    torch.testing.assert_close(*slopes, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_16_bits_keep_a_non_local_signal_that_is_far_smaller_than_its_bias(dtype):
    torch.manual_seed(0)
    block, x, slope = NonLocal(64, 1), 0.1 * torch.rand(4, 64, 8, 4), torch.randn(4, 64, 8, 4)
    torch.nn.init.constant_(block.restore.bias, 0.5)
    torch.nn.init.ones_(block.norm.weight)
    gradients = []
    for kind in (torch.float32, dtype):
        with torch.autocast("cpu", kind, enabled=kind != torch.float32):
            total = (block(x.to(kind)).float() * slope).sum()
        gradients.append(torch.autograd.grad(total, [block.norm.weight, block.project.weight]))
    assert 0 < (block(x) - x).std() < 0.1  # so its signal is below a tenth of BatchNorm's epsilon's root
    for exact, rounded in zip(*gradients, strict=True):
        assert (rounded - exact).norm() < 0.03 * exact.norm()


def test_batch_norm_keeps_fp32s_precision_on_a_large_channels_last_map():
    torch.manual_seed(0)
    x = (3 + torch.randn(32, 4, 192, 96)).contiguous(memory_format=torch.channels_last)
    slope, found = torch.randn_like(x), []
    for norm, dtype in ((BatchNorm2d(4), torch.float32), (torch.nn.BatchNorm2d(4), torch.float64)):
        given = x.to(dtype).requires_grad_()
        output = norm.to(dtype)(given)
        [gradient] = torch.autograd.grad(output, given, slope.to(dtype))
        found.append([y.detach().float() for y in (output, gradient, *norm.buffers())])
    torch.testing.assert_close(*found, atol=5e-6, rtol=1e-6)


def test_agw_has_non_local_blocks_after_the_last_two_and_three_blocks():
    backbone = BACKBONES.create(
        "NonLocalResNet", Context((32, 16)), {"model": "resnet34", "weights": "random"}, ""
    )
    places = [name for name, layer in backbone.named_modules() if isinstance(layer, NonLocal)]
    assert places == [f"stages.{s}.layers.{b}.1" for s, b in [(2, 2), (2, 3), (3, 3), (3, 4), (3, 5)]]


@pytest.mark.parametrize("batch", BATCHES)
def test_cross_modality_contrast_is_a_softmax_over_the_other_modality(batch):
    unit, terms = batch.normed / np.linalg.norm(batch.normed, axis=1, keepdims=True), []
    for anchor, person, side in zip(unit, batch.identity, batch.modality, strict=True):
        others = batch.modality != side
        chances = softmax(unit[others] @ anchor / 0.1)[batch.identity[others] == person]
        terms += [-np.log(chances).mean()] if len(chances) else []
    assert batch.terms(part(LOSSES, "CrossModalityContrast"))["contrast"] == pytest.approx(
        np.mean(terms), rel=1e-4
    )


def test_an_activation_between_convolutions_is_freed_and_the_gradient_stays_the_same():
    torch.manual_seed(0)
    x = torch.randn(8, 4, 32, 16).contiguous(memory_format=torch.channels_last).requires_grad_()
    conv, slope, found = torch.nn.Conv2d(4, 4, 3, padding=1), torch.randn_like(x), []
    for kind in (BatchNorm2d, torch.nn.BatchNorm2d):
        activation = kind(4)(x).relu_()
        memory, total = (
            StorageWeakRef(activation.untyped_storage()),
            (kind(4)(conv(activation)) * slope).sum(),
        )
        del activation
        assert memory.expired() == (kind is BatchNorm2d)
        found.append(torch.autograd.grad(total, [x, conv.weight]))
    torch.testing.assert_close(*found, atol=1e-3, rtol=1e-3)
