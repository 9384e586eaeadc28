"""Small random batches, even, shuffled and uneven, for checking losses against NumPy."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from reid_bench.config.resolve import resolve
from reid_bench.contracts import Context, Embedding, Inputs, Model, Progress, Targets
from reid_bench.engine.hardware import Hardware
from reid_bench.engine.objective import Objective
from reid_bench.suites.files import locate, read_method, read_scale

CONTEXT = Context((32, 16), identities=5, attributes=3, stem_width=4, width=6, parts=(4, 2))


def array(tensor):
    return tensor.detach().double().numpy()


def softmax(x):
    return np.exp(x) / np.exp(x).sum()


def cross_entropy(logits, labels):
    return np.mean([-np.log(softmax(row)[label]) for row, label in zip(logits, labels, strict=True)])


def part(registry, name, **options):
    """With weights far from their initial ones, which are often near zero."""
    built = registry.create(name, CONTEXT, options, name)
    torch.manual_seed(0)
    for weight in built.parameters():
        torch.nn.init.normal_(weight, std=0.5)
    return built


class Fixed(Model):
    def __init__(self, embedding):
        super().__init__()
        self.embedding = embedding

    def forward(self, inputs):
        return self.embedding


@dataclass
class Labelled:
    identity: np.ndarray
    modality: np.ndarray

    def __post_init__(self):
        self.identity, self.modality = np.array(self.identity), np.array(self.modality)
        values = torch.randn(len(self.identity), 18, generator=torch.Generator().manual_seed(1))
        pooled, normed, logits, attributes = values.split([6, 6, 3, 3], dim=1)
        self.pooled, self.normed = array(pooled), array(normed)
        self.embedding = Embedding(pooled, normed, CONTEXT.parts, {"attribute_logits": logits})
        self.targets = Targets(
            torch.tensor(self.identity), torch.tensor(self.modality), (attributes > 0).float()
        )
        self.distance = np.linalg.norm(self.pooled[:, None] - self.pooled, axis=2)

    def terms(self, loss):
        return {name: term.item() for name, term in loss(self.embedding, self.targets).items()}

    def objective(self, method, done=0.0):
        """A built-in method's losses on this batch, and the total that the engine makes of them."""
        raw = read_method(locate(method, "method")).at("paper", read_scale(locate("paper", "scale")), "sysu")
        config, hardware = resolve(raw), Hardware.choose("cpu")
        objective = Objective(Fixed(self.embedding), config, CONTEXT, 0, hardware).eval()
        targets = replace(self.targets, progress=Progress(round(done * 1000), 1000))
        total = sum(objective(Inputs(self.embedding.pooled, targets.modality), targets).values()).item()
        return objective, self.embedding, self.targets, total


BATCHES = [
    Labelled([0, 0, 1, 1, 2, 2] * 2, [0] * 6 + [1] * 6),
    Labelled([2, 0, 1, 0, 2, 1, 1, 2, 0, 0, 1, 2], [1, 0, 0, 1, 0, 1, 0, 1, 1, 0, 1, 0]),
    # Person 4 has one image, and person 1 only infrared ones.
    Labelled([3, 0, 4, 0, 3, 0, 1, 3, 1, 0], [1, 0, 0, 1, 0, 0, 1, 1, 1, 0]),
]
