"""A compiled model is used only if its step agrees with the plain one."""

from dataclasses import replace

import pytest
import tiny
import torch
from training import recipe

from reid_bench.engine.fast.compiled import worth_compiling


def test_a_compiled_model_trains_to_the_same_weights(people, tmp_path, monkeypatch):
    real = torch.compile
    monkeypatch.setattr(torch, "compile", lambda model, **options: real(model, backend="eager"))
    plain, compiled = (
        # In fp32 on a CPU, a compiled BatchNorm adds up in another order.
        tiny.run_row("B", people, tmp_path / x, f"train.compile={x}", precision="bf16")
        for x in ("false", "true")
    )
    assert tiny.record(compiled)["provenance"]["paths"] == {"compiled": 3}
    assert tiny.same_weights(plain, compiled)


def test_a_model_whose_backward_pass_does_not_compile_trains_as_it_is(people, tmp_path, monkeypatch, caplog):
    def broken(model, **options):
        def refuse(gradient):
            raise torch._dynamo.exc.TorchDynamoException("no kernel")

        def call(inputs):
            embedding = model(inputs)
            embedding.normed.register_hook(refuse)
            return embedding

        return call

    monkeypatch.setattr(torch, "compile", broken)
    plain, tried = (tiny.run_row("B", people, tmp_path / x, f"train.compile={x}") for x in ("false", "true"))
    assert "the step is not compiled" in caplog.text and "no kernel" in caplog.text
    assert tiny.same_weights(plain, tried)


@pytest.mark.parametrize("factor", [0.0, 1.5, -1.0, float("nan")])
def test_a_compiler_that_gets_only_the_gradient_wrong_is_not_used(
    people, tmp_path, monkeypatch, caplog, factor
):
    def wrong(model, **options):
        def call(inputs):
            embedding = model(inputs)
            normed = embedding.normed.clone()
            normed.register_hook(lambda gradient: factor * gradient)
            return replace(embedding, normed=normed)

        return call

    monkeypatch.setattr(torch, "compile", wrong)
    plain, tried = (
        tiny.run_row("B", people, tmp_path / x, f"train.compile={x}", precision="fp32")
        for x in ("false", "true")
    )
    assert "differs from the plain step: the gradient of" in caplog.text
    assert tiny.same_weights(plain, tried)


def test_only_a_run_that_wins_the_time_back_is_compiled():
    paper, small = recipe("agw"), recipe("agw", scale="small")
    assert worth_compiling(paper, 81 * 22_258 // 32)  # SYSU-MM01
    assert not worth_compiling(paper, 81 * 2_060 // 32)  # RegDB
    assert not worth_compiling(small, 10_000)
