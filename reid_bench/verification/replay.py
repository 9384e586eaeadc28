"""Whether a GPU can replay a step that has this part. If not, the part is sound, but slower."""

from collections.abc import Callable

from torch import nn

from reid_bench.contracts import Inputs, Targets
from reid_bench.engine.fast.python_state import places
from reid_bench.engine.fast.steps import WARM_UP
from reid_bench.engine.fast.watch import watch
from reid_bench.engine.objective import Terms
from reid_bench.verification.subject import Slow, Subject


def require_replay(
    subject: Subject, module: nn.Module, step: Callable[[Targets], object], targets: Targets
) -> None:
    """Watches the step as a run does. What the host's other parts do is left to their own checks."""

    def taken(inputs: Inputs, targets: Targets) -> Terms:
        step(targets)
        return {}

    others = set(places(module).values()) - {subject.place}
    for _ in range(WARM_UP + 1):
        obstacles = watch(taken, module, Inputs.probe((1, 1)), targets).obstacles
        if not any(obstacle.stateful for obstacle in obstacles):
            break
    if own := [obstacle.reason for obstacle in obstacles if obstacle.place not in others]:
        raise Slow(f"it {'; it '.join(dict.fromkeys(own))}.")
