"""Blocks, views and the vector that is ranked, against forward passes that are written out."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.functional import cosine_similarity, normalize
from training import part, trainer_of

from reid_bench.contracts import Inputs, Targets
from reid_bench.engine.embed import Encoder
from reid_bench.engine.outputs import forward_for_losses
from reid_bench.registry import load_plugin

IMAGES = torch.rand(5, 3, 32, 16, generator=torch.Generator().manual_seed(0))
INPUTS = Inputs(IMAGES, torch.tensor([0, 0, 0, 1, 1]), visible_first=3)
SHIFT = """
    def __init__(self, context):
        super().__init__()
        self.context = context
    def forward(self, grid, inputs):
        self.expose("before", grid)
        self.expose("stage_input", inputs.extras["stage_input"])
        return grid + 1"""
DOUBLE = "\n    def forward(self, grid, inputs): return torch.cat([grid, grid * 0.5])"


@pytest.fixture
def blocks(plugin):
    load_plugin(plugin(part("BLOCKS", "Block", SHIFT, "Shift") + part("BLOCKS", "Block", DOUBLE, "Double")))


def test_blocks_act_after_a_layer_and_after_a_stage_in_each_modalitys_copy(people, blocks):
    changes = {
        "backbone": {"type": "ResNet", "model": "resnet18", "weights": "random", "specific_stages": 3},
        "blocks": {
            "late": {"type": "Shift", "after": "layer2"},
            "early": {"type": "Shift", "after": "layer2.0"},
        },
    }
    model = trainer_of(people, changes)[0].model.eval()
    torch.nn.init.normal_(model.backbone.infrared[2].layers[1].bn2.bias)
    embedding = forward_for_losses(model, INPUTS)
    for rows, stages in ((slice(3), model.backbone.stages), (slice(3, None), model.backbone.infrared)):
        layer1 = stages[1].layers(stages[0].layers((IMAGES[rows] - model.backbone.mean) / model.backbone.std))
        first = stages[2].layers[0](layer1)
        layer2 = stages[2].layers[1](first + 1) + 1
        pooled = model.backbone.stages[4].layers(model.backbone.stages[3].layers(layer2)).mean(dim=(2, 3))
        expected = {
            "blocks.early.before": first,
            "blocks.late.stage_input": layer1,
            "layer2": layer2,
            "pooled": pooled,
        }
        torch.testing.assert_close(
            {name: embedding[name][rows] for name in expected}, expected, atol=1e-4, rtol=1e-4
        )
    told = model.blocks["early"].context
    assert (told.width, told.map_size, told.shapes["stage_input"]) == (128, (4, 2), (64, 8, 4))


@pytest.mark.parametrize("visible_first", [3, None])
def test_views_pass_their_modalitys_stem_together_for_its_batch_statistics(people, visible_first):
    backbone = trainer_of(people)[0].model.backbone
    backbone.truncate(1)
    torch.nn.init.normal_(backbone.infrared[0].layers[1].bias)
    inputs, views = replace(INPUTS, visible_first=visible_first), [IMAGES, 1 - IMAGES]
    pixels, infrared = (torch.cat(views) - backbone.mean) / backbone.std, INPUTS.modality.repeat(2) == 1
    for given in (inputs, inputs.with_views(views)):
        grid = backbone(torch.cat(views), given).grid
        torch.testing.assert_close(grid[infrared], backbone.infrared[0].layers(pixels[infrared]))
        torch.testing.assert_close(grid[~infrared], backbone.stages[0].layers(pixels[~infrared]))


def test_a_blocks_views_reach_the_losses_with_their_labels_beside_contours_and_attributes(people, blocks):
    changes = {
        "blocks.twice": {"type": "Double", "after": "input"},
        "fusion": "Concat",
        "contour": "Canny",
        "attribute_source": "PredictedAttributes",
        "embedders": {"tokens": "AIEM", "vector": "AEEM"},
        "losses.attribute": "Attribute",
    }
    trainer, source = trainer_of(people, changes)
    seen = []
    trainer.objective.losses[0].register_forward_pre_hook(lambda _, given: seen.extend(given))
    trainer.plan = [np.array([trainer.pool.images[person][side][0] for person in (0, 1) for side in (0, 1)])]
    trainer.train_step(source)
    embedding, targets = seen
    assert (embedding.views, len(embedding.normed), trainer.context.views) == (2, 8, 2)
    assert targets.identity.tolist() == [0, 1, 0, 1] * 2 and targets.modality.tolist() == [0, 0, 1, 1] * 2
    assert targets.view.tolist() == [0] * 4 + [1] * 4 and targets.image.tolist() == [0, 1, 2, 3] * 2
    assert targets.attributes[:, 0].tolist() == [1, 0, 1, 0] * 2


def test_the_labels_of_several_views_give_back_those_of_one():
    one = Targets(torch.tensor([4, 7]), torch.tensor([0, 1]))
    assert one.for_views(3).for_views(1).identity.tolist() == [4, 7]


def similarity(people, changes):
    """Returns the model, and the encoder's cosines from each visible image to the last infrared one."""
    trainer, source = trainer_of(people, changes)
    trainer.train_step(source)  # so that the neck does something
    features = Encoder(trainer.model, trainer.config)(INPUTS)[0]
    torch.testing.assert_close(features.norm(dim=1), torch.ones(5))
    return trainer.model.eval(), features[:3] @ features[4]


@pytest.mark.parametrize("rank_by", [{}, {"pooled": 1, "normed": 3}])
def test_views_are_ranked_by_the_weighted_mean_of_their_cosines(people, blocks, rank_by):
    model, found = similarity(
        people, {"blocks.x": {"type": "Double", "after": "layer3"}, "test.rank_by": rank_by}
    )
    embedding, weights = model(INPUTS), rank_by or {"normed": 1}
    total = sum(
        weight * cosine_similarity(view[:3], view[4:])
        for name, weight in weights.items()
        for view in embedding[name].chunk(2)
    )
    torch.testing.assert_close(found, total / (2 * sum(weights.values())))


@pytest.mark.parametrize("mode", ["sum", "unit-sum", "unit-dot"])
def test_mirroring_merges_an_image_with_its_mirror_image(people, mode):
    model, found = similarity(people, {"test": {"flip": True, "flip_mode": mode}})
    plain, mirrored = (
        model(replace(INPUTS, images=x)).normed for x in (IMAGES, IMAGES[..., range(15, -1, -1)])
    )
    merged = plain + mirrored if mode == "sum" else normalize(plain) + normalize(mirrored)
    expected = merged[:3] @ merged[4] / 4 if mode == "unit-dot" else cosine_similarity(merged[:3], merged[4:])
    torch.testing.assert_close(found, expected)


def test_a_compiled_model_exposes_each_steps_own_tensors(people, blocks, plugin, monkeypatch):
    body = "\n    def forward(self, e, t): return {'size': e['blocks.x.before'].square().mean()}"
    load_plugin(plugin(part("LOSSES", "Loss", body, "Size"), "size.py"))
    real = torch.compile
    monkeypatch.setattr(
        torch, "compile", lambda model, **options: real(model, backend="eager", fullgraph=True)
    )
    seen = []
    for compiled in (False, True):
        trainer, source = trainer_of(
            people,
            {
                "blocks.x": {"type": "Shift", "after": "layer3"},
                "losses.size": "Size",
                "train.compile": compiled,
            },
        )
        for _ in range(2):
            seen.append(trainer.train_step(source)["size/size"])
    assert trainer.fast.taken == {"compiled": 2} and seen[0] != seen[1]
    torch.testing.assert_close(seen[:2], seen[2:])
