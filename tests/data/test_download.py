"""`download`, against a server on this machine that has generated files."""

import hashlib
import io
import json
import shutil
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import trees

from reid_bench import api
from reid_bench.contracts import DataSpec
from reid_bench.data.fingerprint import fingerprint
from reid_bench.data.splits import load_split
from reid_bench.registry import DATASETS

GALLERIES, ATTRIBUTES = "/rand_perm_cam.mat", "/PAENet_Attribute.zip"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        content, fault = self.server.files[self.path], self.server.faults.get(self.path)
        if fault == "missing":
            return self.send_error(404)
        content = b"<html>Please log in" if fault == "other" else content
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if fault == "cut" else content)
        return None

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def complete(tmp_path_factory):
    """A copy of the dataset with both files in its own folder."""
    return trees.sysu(tmp_path_factory.mktemp("complete"), attributes=True)


@pytest.fixture
def bare(complete, tmp_path):
    return shutil.copytree(complete, tmp_path / "bare", ignore=shutil.ignore_patterns("*.mat", "attributes"))


@pytest.fixture(autouse=True)
def server(complete, tmp_path, monkeypatch):
    """Takes the place of the real addresses in every test."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for file in (complete / "attributes").iterdir():
            zipped.write(file, f"sysu_attribute/{file.name}")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.faults = [], {}
        server.files = {
            GALLERIES: (complete / f"exp{GALLERIES}").read_bytes(),
            ATTRIBUTES: archive.getvalue(),
        }
        sysu = DATASETS.find("sysu", "")
        local = [
            replace(
                real, url=f"http://127.0.0.1:{server.server_port}{name}", sha256=hashlib.sha256(x).hexdigest()
            )
            for real, (name, x) in zip(sysu.downloads, server.files.items(), strict=True)
        ]
        monkeypatch.setattr(sysu, "downloads", tuple(local))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("REID_BENCH_CACHE", str(tmp_path / "cache"))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def cached(tmp_path):
    return {f"/{file.name}": file for file in (tmp_path / "cache/downloads").glob("*/*")}


def test_downloaded_files_give_the_same_data_as_files_in_the_folder(cli, bare, complete):
    before = sorted(bare.rglob("*"))
    assert cli("download", "sysu").status == 0
    assert fingerprint(load_split(DataSpec("sysu", bare))) == fingerprint(
        load_split(DataSpec("sysu", complete))
    )
    said = cli("check", "--dataset", "sysu", "--root", bare).err
    assert "using the official galleries from the download" in said and "using PAENet's attributes" in said
    assert sorted(bare.rglob("*")) == before


def test_nothing_is_fetched_unasked_and_the_messages_name_the_command(cli, bare, server, tmp_path):
    tiny = [
        "--scale",
        "small",
        "--rows",
        "Base+AIE",
        "--set",
        "backbone.weights=random",
        "--out",
        tmp_path / "runs",
    ]
    outcome = cli("run", "--suite", "ablation", "--dataset", "sysu", "--root", bare, *tiny)
    assert "For the official ones, run `reid-bench download sysu`" in outcome.err
    rows = json.loads(cli("leaderboard", tmp_path / "runs", "--format", "json").out)
    assert "`reid-bench download sysu`" in next(row["reason"] for row in rows if row["row"] == "Base+AIE")
    assert server.asked == []


def test_a_second_download_asks_for_nothing(cli, server):
    first, second = cli("download", "sysu"), cli("download", "sysu")
    assert server.asked == [GALLERIES, ATTRIBUTES]
    assert (second.status, second.out, second.err) == (0, first.out, "")


@pytest.mark.parametrize(
    ("fault", "words"), [("other", "does not have the SHA-256"), ("cut", "cannot fetch"), ("missing", "404")]
)
def test_a_failed_file_is_not_kept_and_a_rerun_fetches_it_alone(cli, server, tmp_path, fault, words):
    server.faults[GALLERIES] = fault
    failed = cli("download", "sysu")
    assert failed.status == 1 and words in failed.err and "elsewhere and save it as" in failed.err
    assert list(cached(tmp_path)) == [ATTRIBUTES]
    server.faults.clear()
    assert cli("download", "sysu").status == 0
    assert server.asked == [GALLERIES, ATTRIBUTES, GALLERIES]
    assert {name: file.read_bytes() for name, file in cached(tmp_path).items()} == server.files


def test_a_download_is_as_readable_as_any_new_file(tmp_path):
    (tmp_path / "new").touch()
    assert {file.stat().st_mode for file in api.download("sysu").values()} == {
        (tmp_path / "new").stat().st_mode
    }


@pytest.mark.parametrize("name", [GALLERIES, ATTRIBUTES])
def test_a_damaged_download_is_refused_until_it_is_fetched_again(cli, bare, tmp_path, name):
    api.download("sysu")
    cached(tmp_path)[name].write_bytes(b"rotten")
    with pytest.raises(api.UserError, match=r"is damaged\. Run `reid-bench download sysu`"):
        load_split(DataSpec("sysu", bare))
    api.download("sysu")
    assert len(load_split(DataSpec("sysu", bare)).protocols) == 6


def test_the_folders_own_files_come_before_the_downloads(cli, bare, complete):
    api.download("sysu")
    assert "from the download" not in cli("check", "--dataset", "sysu", "--root", complete).err
    trees.write_lines(bare / "attributes.csv", ["person,hat", *(f"{n},{n % 2}" for n in range(1, 13))])
    outcome = cli("check", "--dataset", "sysu", "--root", bare)
    assert "attributes: hat" in outcome.out and "PAENet" not in outcome.err


def test_an_incomplete_copy_still_runs_after_a_download(bare, caplog):
    (bare / "cam2/0010/0002.jpg").unlink()
    api.download("sysu")
    names = [protocol.name for protocol in load_split(DataSpec("sysu", bare)).protocols]
    assert names == ["sysu/community/all/single", "sysu/community/indoor/single"]
    assert "cam2/0010 holds 1 images" in caplog.text and "only the community protocols" in caplog.text


def test_a_dataset_without_downloads_and_an_unwritable_cache_are_explained(cli, tmp_path, server):
    assert "regdb has no public files to download. These datasets have: sysu" in cli("download", "regdb").err
    assert "Did you mean 'sysu'" in cli("download", "sysy").err
    (tmp_path / "cache").write_text("a file")
    assert "cannot write" in cli("download", "sysu").err
    assert server.asked == []
