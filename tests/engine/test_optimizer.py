import copy
import io

import pytest
import torch
from torch import nn

from reid_bench.config.sections import OptimizerConfig
from reid_bench.engine.hardware import Hardware
from reid_bench.engine.optimizer import build_optimizer


def reloaded(state):
    file = io.BytesIO()
    torch.save(state, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=True)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("momentum", [0, 0.9])
def test_sgd_takes_torchs_plain_steps_with_a_late_loss_and_across_a_resume(device, momentum):
    torch.manual_seed(0)
    hardware = Hardware.choose(device)
    ours = nn.ModuleList(nn.Sequential(nn.Conv2d(3, 4, 3), nn.Conv2d(4, 5, 1)) for _ in range(2)).double()
    theirs = copy.deepcopy(ours).to(device)
    hardware.place(ours)
    config = OptimizerConfig(type="SGD", lr=0.1, momentum=momentum, weight_decay=0.01)
    optimizer = build_optimizer(config, ours, hardware.device)
    plain = torch.optim.SGD(theirs.parameters(), 0.1, momentum, weight_decay=0.01, nesterov=momentum > 0)
    for step in range(6):
        if step == 4:
            state, optimizer = optimizer.state_dict(), build_optimizer(config, ours, hardware.device)
            optimizer.load_state_dict(reloaded(state))
        images = torch.randn(2, 3, 6, 5, dtype=torch.float64, device=device)
        for network, stepper in ((ours, optimizer), (theirs, plain)):
            stepper.zero_grad()
            sum(branch(images).square().mean() for branch in network[: 1 + (step >= 2)]).backward()
            stepper.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
