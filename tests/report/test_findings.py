"""The sentences on what a table does and does not show."""

import pytest
from fake_runs import fake_row

from reid_bench import api
from reid_bench.report.findings import does_not_show, shows


def sentences(out):
    [table] = api.leaderboard(out).tables
    return shows(table, table.protocols), does_not_show(table, table.protocols)


def add(out, levels, **options):
    for row, level in levels.items():
        fake_row(out, row, ap=lambda *_, level=level: [level] * 20, **options)


def test_one_seed_names_the_highest_score_and_claims_no_gain(tmp_path):
    add(tmp_path, {"Base": 0.25, "Mine": 0.75})
    assert sentences(tmp_path) == (
        "On ir-to-vis, Mine has the highest mAP, 75.00.",
        "That any row is better, since each was trained once and another seed can change their order; "
        "nor scores on real people, since these were generated; "
        "nor what a paper's full training would reach, since this is the small scale.",
    )


def test_a_tie_names_every_leader_and_a_long_list_is_counted(tmp_path):
    add(tmp_path, dict.fromkeys(["Base", *"ABCDE"], 0.5))
    assert sentences(tmp_path)[0] == "On ir-to-vis, Base, A, B and 3 other rows share the highest mAP, 50.00."


@pytest.mark.parametrize(
    ("options", "limit"),
    [
        ({"conditions": ["mirrored"]}, "Which row is better, since only some use flip averaging."),
        ({"conditions": ["oracle-attributes"]}, "What can be done from images alone"),
        ({"trials": 10}, "The full protocol, which has 10 trials."),
        ({"split": "val"}, "Test scores, since these people were held out"),
        ({"baseline": "Gone"}, "That any row is better, since there is no baseline's score"),
        ({}, "How these models do on any other data."),
    ],
)
def test_each_limit_is_named_where_it_holds(tmp_path, options, limit):
    add(tmp_path, {"Base": 0.25, "Mine": 0.75}, dataset="regdb", scale="paper", seeds=(0, 1), **options)
    assert sentences(tmp_path)[1].startswith(limit)
