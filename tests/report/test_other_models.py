"""Reports of imported checkpoints, and of scores on corrupted pictures and on another dataset."""

import shutil

import theirs
import torch

from reid_bench import api
from reid_bench.contracts import DataSpec


def figures(page):
    return {file.stem for file in page.parent.glob("figures/*.png")}


def test_an_imported_checkpoint_gets_the_figures_of_a_model_but_no_untrained_panel(tmp_path, people):
    torch.manual_seed(0)
    torch.save({"net": theirs.agw().state_dict()}, tmp_path / "best.t")
    options = {"changes": {"image_size": [48, 32]}, "device": "cpu", "precision": "fp32"}
    data = DataSpec("manifest", people)
    api.import_checkpoint(tmp_path / "best.t", "agw", tmp_path / "runs/theirs", data, **options)
    page = api.report(tmp_path / "runs", device="cpu")
    kinds = {name.partition("--")[2].split("-")[0] for name in figures(page)}
    assert kinds == {"cmc", "distances", "tsne", "activations", "retrievals", "sheet"}
    text = page.read_text("utf-8")
    assert "Imported from best.t." in text and "Runs: theirs, not trained here." in text
    assert 'class="missing"' not in text and "untrained" not in text.lower()


def test_scores_without_features_get_their_tables_and_charts_and_no_other_figure(study, request):
    shutil.copytree("site", "copy")
    study.run("--also-test manifest=copy --corruptions")
    page = api.report("runs", people=False, device="cpu")
    for condition in ("corrupted", "on-manifest"):
        assert {x.partition("--")[2] for x in figures(page) if f"-{condition}-" in x} == {"bars", "cmc"}
    tab = request.getfixturevalue("sent_alone")(page)  # only now, as `run` forks and a browser has threads
    assert (tab.locator("section").count(), tab.locator(".missing").count()) == (1, 0)
    assert "Trained on manifest" in tab.locator(".table").filter(has_text="on-manifest:").inner_text()

    tab.get_by_text("Each corruption on ir-to-vis").click()
    each = tab.locator(".table").filter(has_text="mAP on ir-to-vis by corruption")
    scores = {
        x["protocol"]: f"{x['mAP']:.1f}"
        for x in api.leaderboard("runs", conditions="corrupted").rows()
        if x["row"] == "A"
    }
    names = each.locator("th[colspan]").all_inner_texts()
    expected = [scores[f"manifest/ir-to-vis/{name}-{strength}"] for name in names for strength in (1, 2, 3)]
    assert len(expected) == 18 and each.locator("tbody").first.locator("td").all_inner_texts() == expected
