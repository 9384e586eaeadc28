"""`--quote` reads a CSV as spreadsheets save it, or names what is unclear."""

import pytest

from reid_bench.api import leaderboard
from reid_bench.contracts import UserError

CLEAN = """method,venue,protocol,rank1,mAP,reranking
Müller,CVPR 26,sysu/community/all/single,80.5,77.25,no
Müller,CVPR 26,regdb/vis-to-ir,95,,no
Müller,CVPR 26,regdb/vis-to-ir,97,96,yes
"""
EXPECTED = [
    ("Müller", "CVPR 26", "Quoted", "SYSU-MM01 All-Search", "community", 80.5, 77.25),
    ("Müller", "CVPR 26", "Quoted", "RegDB VIS to IR", None, 95, None),
    ("Müller", "CVPR 26", "Quoted, re-ranked", "RegDB VIS to IR", None, 97, 96),
]


def board(tmp_path, text, **options):
    (tmp_path / "q.csv").write_bytes(text.encode())
    return leaderboard(quote=tmp_path / "q.csv", **{"layout": "main", "published": False} | options)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffMy table\r\n\r\n"
        + CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n")
        + ";;;;;\r\n",
        CLEAN.replace("rank1,mAP,reranking", "Rank-1,MAP (%),Re-ranking")
        .replace("80.5", "80.50%")
        .replace(",,", ",-,"),
        CLEAN.replace("sysu/community/all/single", '"SYSU-MM01 All-Search, community"')
        .replace("regdb/vis-to-ir", "RegDB Visible to Thermal")
        .replace("yes", "TRUE"),
        CLEAN + "Müller,,RegDB V2T,9.5E+01,n/a,FALSE\n",
    ],
    ids=["clean", "German Excel", "a paper's headings", "a paper's protocols", "a repeated line"],
)
def test_each_spelling_gives_the_same_figures(tmp_path, text):
    keys = "method", "venue", "section", "column", "galleries", "rank1", "mAP"
    assert [tuple(each[key] for key in keys) for each in board(tmp_path, text).rows()] == EXPECTED


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("80.5,77.25", "0.805,0.7725", "line 2: its scores look like fractions"),
        ("80.5", "805", "line 2: rank1 is '805'"),
        ("80.5", "80.5±0.3", "rank1 is '80.5±0.3'"),
        ("regdb/vis-to-ir,95", "vis-to-ir,95", "line 3: no protocol 'vis-to-ir'"),
        ("96,yes", "96,no", "line 4: Müller has other figures"),
        ("96,yes", "96,maybe", "reranking is 'maybe'"),
        ("Müller,CVPR 26,regdb/vis-to-ir,95", ",,regdb/vis-to-ir,95", "line 3: no method"),
        ("rank1,mAP", "first,second", "no column of scores"),
        ("mAP", "R-1", "both 'rank1' and 'r-1'"),
    ],
)
def test_what_is_unclear_is_refused_with_its_line(tmp_path, old, new, message):
    with pytest.raises(UserError, match=message):
        board(tmp_path, CLEAN.replace(old, new))


def test_the_users_figures_take_the_place_of_ours_on_that_dataset_alone(tmp_path):
    text = "method,venue,protocol,rank1,mAP\nagw,,All-Search,48,49\n"
    found = {
        x["column"]: (x["rank1"], x["galleries"])
        for x in board(tmp_path, text, published=True, rows="agw").rows()
    }
    assert found == {"SYSU-MM01 All-Search": (48, "unknown"), "LLCM IR to VIS": (49.13, None)}


def test_it_also_stands_alone_and_its_text_stays_text(tmp_path):
    text = CLEAN.replace("Müller", "=A1_b").replace("CVPR 26", "<i>50%")
    assert "80.50" in str(board(tmp_path, text, layout="suite"))
    for format, label, venue in [
        ("latex", r"=A1\_b", r"\textless{}i\textgreater{}50\%"),
        ("markdown", r"=A1\_b", r"\<i\>50%"),
        ("csv", "'=A1_b", "<i>50%"),
    ]:
        rendered = board(tmp_path, text).render(format)
        assert label in rendered and venue in rendered
