"""The loop of the field's scripts around our own modules: PIL, a DataLoader, and a loss read every step."""

from collections.abc import Iterator
from itertools import count
from typing import TYPE_CHECKING, Any

from benchmarks.speed_jobs import Work

if TYPE_CHECKING:
    from reid_bench.config.sections import Config
    from reid_bench.contracts import Split


class Files:
    def __init__(self, config: Config, split: Split, *, training: bool) -> None:
        from PIL.Image import Resampling
        from torchvision import transforms

        self.resampling = Resampling.LANCZOS if config.resize == "lanczos" else Resampling.BILINEAR
        self.root, self.size = split.root, config.image_size
        self.samples = split.train if training else split.test
        self.people = {name: n for n, name in enumerate(sorted({s.identity for s in self.samples}))}
        self.contours = "contours" in config.needs()
        steps = [transforms.RandomCrop(self.size, 10), transforms.RandomHorizontalFlip()]
        self.augment = transforms.Compose(steps if training else [])

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, position: int) -> tuple[Any, ...]:
        import torch
        from PIL import Image
        from torchvision.transforms.functional import to_tensor

        sample = self.samples[position]
        image = Image.open(self.root / sample.path).convert("RGB").resize(self.size[::-1], self.resampling)
        if self.contours:  # as a fourth channel, so that it moves with the image
            image.putalpha(Image.open(self.root / str(sample.mask)).convert("L").resize(self.size[::-1]))
        labels = (int(sample.modality), self.people[sample.identity])
        return to_tensor(self.augment(image)), *labels, torch.tensor(sample.attributes, dtype=torch.float32)


def _loader(files: Any, device: str, **batching: Any) -> Any:
    from torch.utils.data import DataLoader

    workers = 0 if device == "cpu" else 4  # AGW's default; on a CPU they only take cores from the model
    return DataLoader(
        files, num_workers=workers, multiprocessing_context="fork" if workers else None, **batching
    )


def training(config: Config, split: Split, device: str, steps: int, *, tuned: bool) -> Work:
    """`tuned` adds autocast and channels-last."""
    import numpy as np
    import torch

    from reid_bench.contracts import Inputs, Targets
    from reid_bench.data.requirements import context_for, training_pool
    from reid_bench.engine.build import build_model, measured_context, trial_embedding
    from reid_bench.engine.hardware import Hardware
    from reid_bench.engine.objective import Objective

    torch.backends.cudnn.benchmark = True
    hardware = Hardware.choose(device, "auto" if tuned else "fp32")
    layout = torch.channels_last if tuned else torch.contiguous_format
    model = build_model(config, context_for(config, split, device))
    context = measured_context(model.context, trial_embedding(model))
    objective: Any = Objective(model, config, context, 0, hardware).train()
    objective.to(hardware.device, memory_format=layout)
    if config.optimizer.type == "SGD":
        optimizer: Any = torch.optim.SGD(objective.parameters(), 1e-3, 0.9, weight_decay=5e-4, nesterov=True)
    else:
        optimizer = torch.optim.Adam(objective.parameters(), 1e-5, weight_decay=1e-4)
    pool, rng = training_pool(config, split), np.random.default_rng(0)

    def positions() -> Iterator[list[int]]:
        for _ in count():
            batch = pool.batch(rng.permutation(pool.people)[: pool.people_per_batch], rng)
            yield sorted(batch.tolist(), key=lambda position: split.train[position].modality)

    batches = iter(_loader(Files(config, split, training=True), device, batch_sampler=positions()))

    def work() -> None:
        for _ in range(steps):
            pixels, modality, identity, attributes = (x.to(hardware.device) for x in next(batches))
            images = pixels[:, :3].contiguous(memory_format=layout)
            inputs = Inputs(images, modality, {"contours": pixels[:, 3:]}, len(images) // 2)
            loss: Any = sum(objective(inputs, Targets(identity, modality, attributes)).values())
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            loss.item()

    return work


def embedding(config: Config, split: Split, device: str) -> Work:
    import torch

    from reid_bench.contracts import Inputs
    from reid_bench.data.requirements import context_for
    from reid_bench.engine.build import build_model

    torch.backends.cudnn.benchmark = True
    model = build_model(config, context_for(config, split, device)).to(device)
    order = sorted(range(len(split.test)), key=lambda position: split.test[position].modality)
    loader = _loader(Files(config, split, training=False), device, batch_size=64, sampler=order)

    def work() -> None:
        with torch.no_grad():
            for pixels, modality, _, _ in loader:
                inputs = Inputs(pixels.to(device), modality.to(device), {}, int((modality == 0).sum()))
                model(inputs).normed.cpu().numpy()

    return work
