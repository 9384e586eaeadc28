"""Whatever commands, edits and merges come in turn, tables are whole definitions and no run is lost."""

import shutil
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from reid_bench import api
from reid_bench.results.catalog import read_catalog
from reid_bench.results.index import RowSpec, TableData, TableSpec
from reid_bench.results.labels import RunLabel
from reid_bench.results.records import Record, write_record
from reid_bench.results.register import Registration, register
from reid_bench.storage import digest

# Versions of a suite file: each row's label and recipe. The first row is the baseline.
VERSIONS = [
    {"A": "a", "B": "b"},
    {"Base": "a", "B": "b"},
    {"A": "a2", "B": "b"},
    {"A": "a", "B": "b2", "C": "c"},
]
OVERRIDES = [{}, {"train.steps": 1}, {"margin": 2}]  # the last changes only the recipes of row B
COMMANDS = st.fixed_dictionaries(
    {
        "version": st.sampled_from(VERSIONS),
        "overrides": st.sampled_from(OVERRIDES),
        "rows": st.sets(st.integers(0, 1), min_size=1),
        "seeds": st.sets(st.integers(0, 2), min_size=1),
    }
)


def setups(version, overrides):
    return {
        label: recipe + str(overrides)
        if "train.steps" in overrides or (overrides and label == "B")
        else recipe
        for label, recipe in version.items()
    }


def run(out, version, overrides, rows, seeds):
    """Does what `run` does, without training. Returns the setup and seed of each run."""
    specs = [
        RowSpec(
            label=label,
            setup=setup,
            version=version[label],
            asked=[(seed, 1) for seed in sorted(seeds) if place in rows],
        )
        for place, (label, setup) in enumerate(setups(version, overrides).items())
    ]
    about = {"overrides": overrides, "baseline": specs[0].label, "rows": specs}
    table = TableSpec(suite="s", name="T", data=TableData(dataset="d"), scale="small", **about)
    labels = {
        digest([row.setup, slot]): RunLabel.of(table, row.label, slot) for row in specs for slot in row.asked
    }
    register(out, Registration([table], labels))
    for name, label in labels.items():
        write_record(out / name, Record(id=name, status="done", config={}, seed=label.seed))
    return {(label.setup, label.seed) for label in labels.values()}


def tables(*folders):
    """Each as its overrides and its rows' labels, setups and seeds."""
    found = [
        (
            str(table.spec.overrides),
            {
                row.spec.label: (row.spec.setup, {run.slot[0] for run in row.runs})
                for row in table.rows
                if row.runs
            },
        )
        for table in read_catalog(folders).tables
    ]
    return [table for table in found if table[1]]


def expected(commands, made):
    latest = {str(each["overrides"]): setups(each["version"], each["overrides"]) for each in commands}
    seeds = {setup: {seed for own, seed in made if own == setup} for setup, _ in made}
    return [
        (overrides, {label: (setup, seeds[setup]) for label, setup in rows.items() if setup in seeds})
        for overrides, rows in latest.items()
    ]


def runs_in(found):
    return {(setup, seed) for _, rows in found for setup, seeds in rows.values() for seed in seeds}


@settings(max_examples=15)
@given(st.lists(COMMANDS, min_size=1, max_size=6), st.lists(COMMANDS, min_size=1, max_size=3))
def test_each_table_is_its_latest_definition_with_every_run_of_its_rows(here, there):
    with tempfile.TemporaryDirectory() as folder:
        one, two = Path(folder, "one"), Path(folder, "two")
        made = set().union(*(run(one, **command) for command in here))
        assert tables(one) == expected(here, made) and len(api.runs(one).rows()) == len(made)

        both = made.union(*(run(two, **command) for command in there))
        wanted, joined = expected(here, both) + expected(there, both), tables(one, two)
        assert all(table in wanted for table in joined) and runs_in(joined) == runs_in(wanted)

        used = runs_in(tables(one) + tables(two))
        shutil.copytree(one, two, dirs_exist_ok=True)
        assert runs_in(tables(two)) >= used
        definitions = [setups(each["version"], each["overrides"]).items() for each in here + there]
        for _, rows in tables(two):
            assert any({(label, setup) for label, (setup, _) in rows.items()} <= each for each in definitions)

        api.prune(one, yes=True)
        assert tables(one) == expected(here, made) and len(api.runs(one).rows()) == len(runs_in(tables(one)))
