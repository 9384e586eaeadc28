from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from reid_bench.contracts import Context, Embedding, Modality, Targets
from reid_bench.registry import LOSSES
from reid_bench_plugins.losses.geometry import mean_over
from reid_bench_plugins.losses.modality_identity import ModalityIdentity


@LOSSES.register_module()
class ModalityConsistency(ModalityIdentity):
    """MCL: `ModalityIdentity` plus KL(own classifier, other modality's mean one) (DAEMCL Eq. 5, 6)."""

    means: Tensor  # [modality, identities, D]

    def __init__(self, context: Context, *, rate: Annotated[float, Field(gt=0, le=1)] = 0.3) -> None:
        super().__init__(context)
        self.rate = rate
        self.register_buffer("means", self._weights())

    def _weights(self) -> Tensor:
        return torch.stack([weight.detach() for weight in self.classifiers.parameters()])

    def forward(self, embedding: Embedding, targets: Targets) -> dict[str, Tensor]:
        if self.training:
            self.means.lerp_(self._weights(), self.rate)
        terms = []
        for modality in Modality:
            own = self.classifiers[modality](embedding.normed).log_softmax(dim=1)
            other = (embedding.normed.detach() @ self.means[1 - modality].T).log_softmax(dim=1)
            terms.append(mean_over((own.exp() * (own - other)).sum(dim=1), targets.modality == modality))
        return super().forward(embedding, targets) | {"consistency": terms[0] + terms[1]}
