"""The command and the commit of the user's repository, in a run's record."""

import shlex
import subprocess
from pathlib import Path

import pytest
import tiny


def git(*arguments, folder="."):
    who = ["-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"]
    done = subprocess.run(["git", "-C", folder, *who, *arguments], check=True, capture_output=True, text=True)
    return done.stdout.strip()


def committed(*names, folder="."):
    git("init", folder=folder)
    git("add", *names, folder=folder)
    git("commit", "-m", "Start", folder=folder)
    return git("rev-parse", "HEAD", folder=folder)


def provenance(study, options=""):
    study.run(f"--rows A {options}")
    [run] = study.runs()
    return tiny.record(Path("runs", run["folder"]))["provenance"]


@pytest.fixture(autouse=True)
def _outside_any_repository(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))


def test_the_recorded_command_makes_the_same_run(study):
    made = provenance(study, "--seeds 3 --set optimizer.lr=0.01")
    assert made["project"] is None
    study.type(f"{shlex.join(shlex.split(made['command'])[1:])} --out again")
    assert [run["folder"] for run in study.runs("again")] == [run["folder"] for run in study.runs()]


@pytest.mark.parametrize(("change", "dirty"), [("none", False), ("edit", True), ("untracked suite", True)])
def test_a_record_has_the_projects_commit_and_whether_its_files_differ(study, change, dirty):
    Path("notes.txt").write_text("one")
    commit = committed("notes.txt", *["s.yaml"] * (change != "untracked suite"))
    if change == "edit":
        Path("notes.txt").write_text("two")
    assert provenance(study)["project"] == {"commit": commit, "dirty": dirty}


def test_a_plugins_repository_counts_when_the_working_folder_has_none(study, plugin, tmp_path):
    (tmp_path / "parts").mkdir()
    file = plugin(tiny.SHRINK, "parts/shrinking.py")
    commit = committed(file.name, folder=file.parent)
    made = provenance(study, f"--plugin {file} --set losses.shrink=Shrink")
    assert made["project"] == {"commit": commit, "dirty": False}


def test_a_run_finishes_without_git(study, monkeypatch):
    committed("s.yaml")
    monkeypatch.setenv("PATH", "")
    assert provenance(study)["project"] is None
