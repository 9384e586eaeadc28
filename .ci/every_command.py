"""Runs every command once on tiny data, in the current folder. It needs no network."""

import contextlib
import hashlib
import io
import os
import shlex
import sys
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
os.environ |= {
    "REID_BENCH_CACHE": str(Path("cache").resolve()),
    "HF_HUB_CACHE": str(Path("hub").resolve()),
    "HF_HUB_OFFLINE": "1",
    "no_proxy": "127.0.0.1",
}

SUITE = """
tables:
  tiny:
    set: {image_size: [48, 32], train.steps: 2, batch: {people: 3, images: 2}}
    baseline: resnet
    rows:
      resnet: {method: gsmen, backbone.model: test_resnet, contour: Canny}
      vit: {method: daemcl, backbone.model: test_vit, backbone.depth: 4, backbone.weights: random}
"""
HOSTED = """
from reid_bench.contracts.data import Dataset, Download
from reid_bench.registry import DATASETS

@DATASETS.register_module("hosted")
class Hosted(Dataset):
    downloads = (Download("a suite", "http://127.0.0.1:{port}/suite.yaml", "{sha256}"),)
"""
DATA = "--dataset manifest --root people"
RUN = f"run --suite suite.yaml {DATA} --device cpu"
SMALL_VIT = "--set backbone.model=vit_tiny_patch16_224 --set backbone.depth=5 --set image_size=[40,28]"
called: set[str] = set()


def call(line: str) -> None:
    from reid_bench.cli import main

    print(f"reid-bench {line}", flush=True)
    called.add(line.split()[0])
    output = io.StringIO()
    try:
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
            main(shlex.split(line))
    except SystemExit as stop:
        if stop.code:
            sys.exit(f"{output.getvalue()}\nIt ended with status {stop.code}.")


def write_inputs() -> None:
    import theirs
    import timm
    import tiny
    import torch
    import trees
    from safetensors.torch import save_file

    trees.manifest(Path("people"))
    trees.sysu(Path("sysu"))
    Path("suite.yaml").write_text(SUITE)
    Path("shrink.py").write_text(tiny.SHRINK)
    torch.save(theirs.pmt().state_dict(), "pmt.pth")
    network, commit = timm.create_model("test_resnet"), "0" * 40  # as if it had been downloaded
    model = Path("hub", f"models--{network.pretrained_cfg['hf_hub_id'].replace('/', '--')}")
    for folder in ("refs", f"snapshots/{commit}"):
        (model / folder).mkdir(parents=True)
    (model / "refs/main").write_text(commit)
    save_file(network.state_dict(), model / f"snapshots/{commit}/model.safetensors")


def submit_a_job() -> None:
    """There is no Slurm here, so submitit's local executor stands in."""
    from functools import partial

    from submitit import LocalExecutor

    from reid_bench.launch.preemption import run_preemptible

    LocalExecutor("jobs").submit(run_preemptible, partial(print, "in a job")).result()


def download_from_this_folder() -> None:
    with HTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        sha256 = hashlib.sha256(Path("suite.yaml").read_bytes()).hexdigest()
        Path("hosted.py").write_text(HOSTED.format(port=server.server_port, sha256=sha256))
        call("download hosted --plugin hosted.py")
        server.shutdown()


def call_all() -> None:
    from reid_bench import api
    from reid_bench.cli import COMMANDS

    call("list")
    call(f"check {DATA}")
    call("check --dataset sysu --root sysu")
    call("verify --plugin shrink.py")
    call(f"{RUN} --dry-run")
    call(f"{RUN} --seeds 0,1")
    run = next(f"runs/{row['runs'][0]}" for row in api.leaderboard("runs").rows() if row["row"] == "resnet")
    for style in ("table", "markdown", "csv", "latex", "json"):
        call(f"leaderboard runs --format {style}")
    call("leaderboard --published")
    call("report runs")
    for line in ("runs runs", "runs runs --prune --yes", f"diff {run} {run}", f"show {run}", "show agw"):
        call(line)
    call(f"embed {run} --out features.npz")
    call(f"score features.npz {DATA} --rerank")
    sides = "--query-modality infrared --gallery-modality visible"
    call(f"search {run} --query people/images/cam2 --gallery features.npz {sides} --sheet sheet.png")
    call(f"export {run} --out model.onnx")
    call(f"pack {run} --out release")
    download_from_this_folder()
    call(f"import pmt.pth --method pmt --out imported/pmt {DATA} {SMALL_VIT}")
    if missed := [name for name in COMMANDS if name not in called]:
        sys.exit(f"{__file__} does not call {', '.join(missed)}. Add a line for each.")
    for name in ("", *COMMANDS):
        call(f"{name} --help".strip())


if __name__ == "__main__":
    write_inputs()
    call_all()
    submit_a_job()
