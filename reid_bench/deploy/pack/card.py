"""A pack's README.md: the model card. Text that a user chose is escaped, so that it stays text."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from reid_bench.contracts import DataSpec
from reid_bench.deploy.pack.command import METHOD, SUITE, cpu_threads
from reid_bench.deploy.pack.outside_files import LeftOut
from reid_bench.deploy.pack.requirements import REQUIREMENTS, our_version
from reid_bench.deploy.pack.source import START
from reid_bench.deploy.pack.suite_files import WHOLE_SUITE
from reid_bench.results.labels import RunLabel
from reid_bench.results.records import Record
from reid_bench.tables.formats.markdown import escape

CARD = "README.md"
_METRICS = {"rank1": "Rank-1", "rank10": "Rank-10", "mAP": "mAP", "mINP": "mINP"}
_VARIABLES = {
    "DATA": "your copy of the dataset (its folder, or its manifest)",
    "ATTRIBUTES": "its attributes",
    "MASKS": "its folder of masks",
}
_LIMITS = """## Limits and licences

The model ranks crops by similarity. A match is a lead for a person to check, not an identification. Its
accuracy on other cameras and people, and across groups of people, is not measured here. Images of people and
their features are personal data. The terms of the dataset and of any pretrained weights may limit the use of
these weights. The pack grants no licence."""


@dataclass(frozen=True)
class Card:
    record: Record  # the public one, as is the label
    label: RunLabel
    data_note: str
    variables: Sequence[str]  # that the command reads
    has_downloads: bool
    plugins: Sequence[str]
    unrecorded: Sequence[str]  # code files that the run kept no copy of
    left_out: Sequence[LeftOut]
    has_files: bool
    has_whole_suite: bool

    @property
    def data(self) -> DataSpec:
        return self.record.data or DataSpec()

    def text(self) -> str:
        blocks = [*self._about(), *self._scores(), *self._repeat(), *self._use(), *self._contents(), _LIMITS]
        return "\n\n".join(filter(None, blocks)) + "\n"

    def _about(self) -> list[str]:
        record, label, made = self.record, self.label, self.record.provenance
        project = made.get("project")
        parts = [
            f"{key} {part['type']}" + (f" ({part['model']})" if part.get("model") else "")
            for key in ("model", "backbone", "head", "neck")
            if (part := record.config.get(key))
        ]
        facts = {
            "Row": f"{label.suite} / {label.table} / {label.row}",
            "Overrides": ", ".join(f"{key}={value}" for key, value in label.overrides.items()),
            "Network": ", ".join(parts),
            "Input": "{} x {} pixels, one person".format(*record.config["image_size"]),
            "Size": f"{record.cost.parameters / 1e6:.2f} M parameters, {record.cost.flops / 1e9:.2f} GFLOPs",
            "Data": f"{self.data.name}, trial {record.trial}, fingerprint {record.fingerprint}",
            "Training": f"{record.steps:,} steps on {record.identities:,} people, seed {record.seed}",
            "Started from": record.origin,
            "Hardware": f"{made['hardware']}, {made['precision']}, {record.cost.train_seconds:,.0f} s",
            "Made with": f"{our_version(record)}, Python {made['versions']['python']}",
            "Authors' commit": project
            and project["commit"] + ", with uncommitted changes" * project["dirty"],
        }
        return [
            f"# {escape(label.row)}",
            "A model for visible-infrared person re-identification, trained and scored by reid-bench.",
            _table(["", ""], [[name, fact] for name, fact in facts.items() if fact]),
        ]

    def _scores(self) -> list[str]:
        rows = [
            [condition.partition("@")[0], protocol, *(f"{metrics[key]:.2f}" for key in _METRICS)]
            for condition, protocols in self.record.scores.items()
            for protocol, metrics in protocols.items()
        ]
        held_out = "people held out of the training set" if self.data.split == "val" else "the test set"
        marks = f"Marked: {', '.join(self.record.marks)}." if self.record.marks else ""
        return [
            "## Scores",
            escape(f"In percent, of the last step of one training, on {held_out}. {self.data_note} {marks}"),
            _table(["Condition", "Protocol", *_METRICS.values()], rows),
            "One seed has no interval. `plain` reads no test label. Compare scores only within a condition.",
        ]

    def _repeat(self) -> list[str]:
        steps = [
            f"Install {escape(our_version(self.record))}, which is not on PyPI, from its source: "
            f"`pip install -r {REQUIREMENTS} PATH/TO/reid-bench`.",
            *(
                f"Set the shell variable `{name}` to the path of {_VARIABLES[name]}."
                for name in self.variables
            ),
        ]
        if self.has_downloads:
            steps.append(
                f"If the scores above need public files that your copy of {escape(self.data.name)} lacks, "
                "fetch them with `reid-bench download`."
            )
        for each in self.left_out:
            known = f" Its SHA-256 starts with {each.sha256}." if each.sha256 else ""
            steps.append(escape(f"Supply {each.name}, which {each.reader} reads and the pack lacks.{known}"))
        if (self.record.config.get("backbone") or {}).get("weights") == "pretrained":
            steps.append("Be online: training starts from pretrained weights, which are downloaded once.")
        if self.plugins:
            steps.append("Read the Python files in `code/`, since `--plugin` runs them.")
        steps.append("In this folder, run:")
        outcome = "It was trained on a GPU, whose kernels do not repeat bit for bit. Expect close scores."
        if threads := cpu_threads(self.record):
            cores = f" with at least {threads} cores" if threads > 1 else ""
            outcome = (
                f"With these versions, on the same kind of processor{cores}, it gives the same "
                "weights, bit for bit. Elsewhere, expect close scores."
            )
        return [
            "## Repeating it",
            "\n".join(f"{number}. {step}" for number, step in enumerate(steps, 1)),
            _shell(self.label.command),
            outcome,
            "`reid-bench runs runs` names the new run, and `reid-bench diff . runs/NAME` shows what differs "
            "from this one. If the data's fingerprint does, your data is not the same.",
        ]

    def _use(self) -> list[str]:
        plugins = [word for plugin in self.plugins for word in ("--plugin", plugin)]
        lines = [
            "embed . --images FOLDER --modality infrared --out ../features.npz",
            "export . --out ../model.onnx",
        ]
        return [
            "## Using it",
            "This folder is a run. No code in it runs unless you pass it with `--plugin`.",
            _shell("\n".join(shlex.join(["reid-bench", *line.split(), *plugins]) for line in lines)),
        ]

    def _contents(self) -> list[str]:
        later = f" Copied when packed, not when trained: {', '.join(self.unrecorded)}." * bool(
            self.unrecorded
        )
        files = {
            "weights.safetensors": "The model.",
            f"{SUITE}, {METHOD}": "The row, and its recipe with every default filled in.",
            WHOLE_SUITE: self.has_whole_suite and "The authors' suite when it was packed, for reading.",
            "files/": self.has_files and "Files that the parts read.",
            "code/": self.plugins and f"The authors' plugins.{later}",
            f"{START}/": self.record.config["train"].get("start_from")
            and "The run that this one started from.",
            "record.json, run.json, code.json, curves.jsonl": "Scores, config, digests and curves.",
            "pictures.json.gz": "Digests of the training pictures, by which leaks are found.",
            "pack.json": "The SHA-256 of each file.",
        }
        return [
            "## Contents",
            _table(["File", "Holds"], [[name, str(about)] for name, about in files.items() if about]),
            "It holds no pictures or features of people. It does list the training people's labels.",
        ]


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *([escape(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _shell(text: str) -> str:
    """The fence is longer than any run of backticks in the text, which therefore cannot close it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}sh\n{text}\n{fence}"
