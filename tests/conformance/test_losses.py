import numpy as np
import pytest
import torch

from reid_bench.contracts import Embedding, Targets
from reid_bench.registry import LOSSES

pytestmark = pytest.mark.conformance
NAMES = {
    "batch_hard_triplet": "Triplet",
    "weighted_triplet": "WeightedTriplet",
    "hetero_center_triplet": "HeteroCenterTriplet",
}


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("key", NAMES)
def test_a_triplet_loss_has_its_authors_value_and_gradient(reference, key, shuffled):
    data = np.load(reference / "reference/losses.npz")
    count = len(data["identity"])
    order = np.random.default_rng(0).permutation(count) if shuffled else np.arange(count)
    features = torch.tensor(data["features"][order], dtype=torch.float32, requires_grad=True)
    targets = Targets(torch.tensor(data["identity"][order]), torch.tensor(data["infrared"][order]).long())
    value = LOSSES.parts()[NAMES[key]]()(Embedding(features, features, (features.shape[1],)), targets)[
        "triplet"
    ]
    value.backward()
    assert value.item() == pytest.approx(float(data[key]), abs=1e-4)
    np.testing.assert_allclose(features.grad.numpy(), data[f"{key}_grad"][order], atol=1e-4)
