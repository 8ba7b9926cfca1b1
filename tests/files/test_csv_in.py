import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ghost.errors import GhostError
from ghost.files.csv_in import read_sheet


def read(tmp_path, text, known=()):
    path = tmp_path / "table.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_sheet(path, known)


@pytest.mark.parametrize("known", [(), ("file_name", "label")])
@pytest.mark.parametrize(
    "text",
    [
        "file_name,label\na,007\nb,NA\n",
        "file_name;label\na;007\nb;NA",
        "file_name\tlabel\na\t007\nb\tNA\n",
        "\ufefffile_name,label\r\na,007\r\nb,NA\r\n",
        "file_name,label\ra,007\rb,NA\r",
        "\n,\nfile_name,label\n\na,007\n , \nb,NA\n\n",
        "My labels\nfile_name,label\na,007\nb,NA\n",
        "My labels,\nfile_name,label\na,007\nb,NA\n",
        "Labels, second try\n\nfile_name;label\na;007\nb;NA\n",
        "sep=;\nfile_name;label\na;007\nb;NA\n",
        " File Name ,LABEL\na,007\nb,NA\n",
        'file_name, label\na, 007\nb, "NA"\n',
        '"file_name","label"\n"a","007"\n"b","NA"\n',
        "file_name,label,,\na,007,,\nb,NA,,\n",
        ",file_name,label\n0,a,007\n1,b,NA\n",
        "file_name,label,note\na,007\nb,NA\n",
        "file_name,label,\na,007,look again\nb,NA,\n",
    ],
)
def test_saved_and_typed_forms_read_alike(tmp_path, text, known):
    sheet = read(tmp_path, text, known)
    assert (sheet.column("file_name"), sheet.column("label")) == (["a", "b"], ["007", "NA"])


def test_known_names_tell_the_header_from_a_title_with_a_comma(tmp_path):
    sheet = read(tmp_path, "Labels, March\nid,label\na,b\n", ("id", "label"))
    assert sheet.header == ["id", "label"]


def test_decimal_commas_do_not_split_cells(tmp_path):
    assert read(tmp_path, "a;b\n0,1;0,9\n0,5;0,5\n").column("b") == ["0,9", "0,5"]


def test_lines_are_counted_as_an_editor_does(tmp_path):
    sheet = read(tmp_path, 'Title\nid,note\n\na,"two\nlines"\nb,x\n')
    assert [(row.line, row.last_line) for row in sheet.rows] == [(4, 5), (6, 6)]


@given(
    cells=st.lists(st.text(" \t\n\r,;\"'=é0a"), min_size=1, max_size=5),
    delimiter=st.sampled_from(",;\t"),
)
def test_cells_come_back_exactly(tmp_path_factory, cells, delimiter):
    path = tmp_path_factory.mktemp("csv") / "table.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("id", "label"), *enumerate(cells)])
    assert read_sheet(path, ("id", "label")).column("label") == cells


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,label\na,é\n".encode("cp1252"), "not UTF-8"),
        ("id,label\na,b\n".encode("utf-16"), "not UTF-8"),
        ("id,label\na,b\n".encode("utf-16-le"), "not UTF-8"),
        ("\n\n", "no rows"),
        pytest.param(
            f"id,label\na,{'x' * 140_000}\n", "line 2: a cell is over the limit", id="cell"
        ),
        pytest.param(f"id,label\n{',' * 200_000}\n", "line 2: over the limit of 100,000", id="row"),
        ("id,label\na,b\nc,d,e\nf,g\n", "line 3: 3 cells"),
        ('id,label\na,"b\nc,d\n', "line 2: a double quote"),
        ("id,Label,LABEL\na,b,c\n", "2 columns named 'label'"),
        ("id,name\na,b\n", "no column 'label'; its columns are 'id', 'name'"),
    ],
)
def test_what_cannot_be_read_names_its_cause(tmp_path, text, message):
    with pytest.raises(GhostError, match=message):
        read(tmp_path, text).column("label")
