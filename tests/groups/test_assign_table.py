import csv
import io
import math

import numpy as np
import pytest
from typer.testing import CliRunner

from ghost.cli import app
from ghost.errors import GhostError
from ghost.groups.assign import assign_distinct
from ghost.groups.table import assign_by_group

CLEAN = "group,id,cat,dog,owl\ncard 1,a,0.9,0.1,0\n2,b,0.2,0.3,0.5\ncard 1,c,0.6,0.3,0.1\n"


@pytest.fixture
def assign(tmp_path):
    def run(text, *flags):
        (tmp_path / "p.csv").write_bytes(text.encode())
        arguments = ["assign", str(tmp_path / "p.csv"), *map(str, flags)]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    return run


def test_scattered_groups_of_any_size_keep_the_rows_order(assign):
    rows = list(csv.DictReader(io.StringIO(assign(CLEAN).stdout)))
    assert [(r["group"], r["id"], r["label"], r["label_alone"]) for r in rows] == [
        ("card 1", "a", "cat", "cat"),
        ("2", "b", "owl", "owl"),
        ("card 1", "c", "dog", "cat"),
    ]
    assert [float(r["probability"]) for r in rows] == [0.9, 0.5, 0.3]
    assert [float(r["confidence"]) for r in rows] == [0.27, 0.5, 0.27]
    assert float(rows[2]["margin"]) == pytest.approx(math.log(3), abs=1e-5)


def test_rows_with_a_blank_group_each_stand_alone(assign):
    result = assign(CLEAN.replace("card 1", ""))
    assert [r["label"] for r in csv.DictReader(io.StringIO(result.stdout))] == ["cat", "owl", "cat"]
    assert "the group is blank in 2 of the rows" in result.stderr


def test_ragged_groups_equal_each_group_alone():
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.repeat(np.arange(12), rng.integers(1, 5, 12)))
    probabilities = rng.dirichlet(np.ones(5), len(groups))
    result = assign_by_group(probabilities, groups.tolist())
    for group in range(12):
        alone = assign_distinct(probabilities[groups == group])
        assert result["labels"][groups == group].tolist() == alone.labels.tolist()
        np.testing.assert_allclose(result["margin"][groups == group], alone.margin)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        "Scores\n\n" + CLEAN.replace("group,id", "Group,ID"),
        CLEAN.replace("0.9", "90%").replace("0.5", "5E-01"),
        CLEAN.replace("card 1", " card\u00a01 ", 1),
        "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    ],
)
def test_a_table_as_people_save_it_gives_the_same_labels(assign, text):
    assert assign(text).stdout == assign(CLEAN).stdout


def test_other_column_names_and_a_column_of_remarks(assign):
    text = CLEAN.replace("group,id", "card,file").replace("\n", ",note\n")
    result = assign(text, "--group-column", "card", "--id-column", "file")
    assert result.stdout == assign(CLEAN).stdout
    assert "left out: 'note'" in result.stderr


def test_groups_that_differ_only_in_case_get_a_warning(assign):
    assert "Warning: 'Card 1' and 'card 1'" in assign(CLEAN.replace("card", "Card", 1)).stderr


def test_the_output_file_keeps_names_as_text(assign, tmp_path):
    assign("group,=A1,007\n@g,0.6,0.4\n@g,0.7,0.3\n", "--out", tmp_path / "out.csv")
    rows = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert [row[:2] for row in rows] == [["group", "label"], ["'@g", "007"], ["'@g", "'=A1"]]


def test_the_input_is_never_overwritten(assign, tmp_path):
    with pytest.raises(GhostError, match="never overwritten"):
        assign(CLEAN, "--out", tmp_path / "p.csv")
    assert (tmp_path / "p.csv").read_text() == CLEAN


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "card 1,d,0,0,1\ncard 1,e,0,0,1\n", "group 'card 1' has 4 items"),
        (CLEAN + "z,d,1,0,0\nz,e,1,0,0\n", "group 'z' has no labelling"),
        (CLEAN.replace("0.5", "NaN"), "line 3, group '2': 'NaN' in column 'owl'"),
        (CLEAN.replace("0.5", "-0.5"), "line 3, group '2': '-0.5'"),
        (CLEAN.replace("0.5", "50"), "line 3, group '2': '50'"),
        (CLEAN.replace("0.5", ""), "line 3, group '2': ''"),
        (CLEAN.replace("group", "card"), "pass --group-column with one of 'card', 'id'"),
        (CLEAN.replace("dog", "cat"), "2 columns for the class 'cat'"),
        (CLEAN.replace("dog", ""), "column 4 has values but no class name"),
        ("group,id\n1,a\n", "needs a column of probabilities"),
        ("group,cat,dog\n", "no rows"),
    ],
)
def test_bad_tables_are_refused_with_the_cause(assign, tmp_path, text, message):
    with pytest.raises(GhostError, match=message):
        assign(text, "--out", tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()
