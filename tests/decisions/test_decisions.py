import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny_sources import write_files

from ghost.decisions.changes import gather_decisions, plan_changes
from ghost.decisions.names import Names
from ghost.errors import GhostError
from ghost.files.arrow import write_arrow
from ghost.files.csv_out import guard
from ghost.results import layout
from ghost.steps.decode import decode

CLASSES = ["007", "1.50", "01", "001", "=a=b", "cat", "true", "2", "02"]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    root = tmp_path_factory.mktemp("decisions")
    write_files(root / "in", [f"{name}/a.png" for name in CLASSES])
    write_files(root / "in", {"cat/empty.png": b""})
    return decode(str(root / "in"), root / "audit")


def planned(store, text="", merges=(), accept_above=None, header="id,action,label\n"):
    path = store.folder / "decisions.csv"
    path.write_bytes((header + text).encode())
    changes = plan_changes(store, gather_decisions(store, [path]), merges, accept_above)
    return {image.removesuffix("/a.png"): change.new for image, change in changes.items()}


@pytest.mark.parametrize(
    ("cell", "name"),
    [
        ("007", "007"),
        ("7", "007"),
        ("1,5", "1.50"),
        ("TRUE", "true"),
        ("'=a=b", "=a=b"),
        ("=a=b", "=a=b"),
    ],
)
def test_a_file_saved_again_by_a_spreadsheet_still_reads(store, cell, name):
    text = f"cat/a.png;Relabel ;{cell};\r\n;;;\r\n"
    assert planned(store, text, header="\ufeffID;Action;Label;\r\n") == {"cat": name}


def test_a_name_that_a_spreadsheet_may_have_made_is_taken_with_a_warning(store, capsys):
    assert planned(store, "cat/a.png,relabel,2\n02/a.png,keep,2") == {"cat": "2"}
    assert "did not stand for '02'" in capsys.readouterr().out


@given(st.lists(st.text("'=+-@07 aA", min_size=1, max_size=3), min_size=1, unique=True))
def test_every_guarded_name_comes_back_as_itself(names):
    known = Names("class", names)
    assert [known.find(guard(name), "here") for name in names] == names


def test_a_pasted_non_breaking_space_is_a_space():
    assert Names("class", ["Ankle boot"]).find("Ankle\u00a0boot", "here") == "Ankle boot"


def test_keeps_and_repeats_change_nothing_more(store):
    text = "cat/a.png,keep,cat\n2/a.png,relabel,2\n'=a=b/a.png,drop,\n=a=b/a.png,drop,cat"
    assert planned(store, text) == {"=a=b": None}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cat/b.png,drop,", "line 2: this audit has no id 'cat/b.png'; it has '001/a.png'"),
        ("a.png,drop,", "no id 'a.png'; did you mean '001/a.png', '007/a.png'"),
        ("cat/a.png,relabel,horse", "line 2: this audit has no class 'horse'"),
        ("cat/a.png,relabel,1", "could be any of '001', '01'"),
        ("cat/a.png,relabel,", "relabel needs a class"),
        ("cat/a.png,delete,", "must be keep, relabel or drop"),
        ("cat/a.png,keep,true", "write relabel"),
        ("cat/a.png,keep,\ncat/a.png,drop,", "line 3 and line 2 decide"),
        ("cat/empty.png,drop,", "carried over unchanged"),
    ],
)
def test_an_unclear_decision_names_its_line(store, text, message):
    with pytest.raises(GhostError, match=message):
        planned(store, text)


def test_merges_chain_and_come_after_decisions(store):
    changes = planned(store, "2/a.png,relabel,=a=b\ncat/a.png,keep,", ["=a=b=cat", "cat=true"])
    assert changes == {"2": "true", "=a=b": "true", "cat": "true"}


@pytest.mark.parametrize(
    ("merges", "message"),
    [
        (["cat=horse"], "two of this audit's classes"),
        (["cat"], "FROM=TO"),
        (["cat=2", "2=cat"], "circle"),
        (["cat=2", "cat=02"], "both '2' and '02'"),
    ],
)
def test_an_unclear_merge_is_refused(store, merges, message):
    with pytest.raises(GhostError, match=message):
        planned(store, merges=merges)


def write_audit(store, audit_id):
    findings = {
        "007": (0.9, "wrong"),
        "01": (0.89, "wrong"),
        "001": (0.95, "ambiguous"),
        "02": (0.99, "no_class"),
        "2": (0.99, "not_judged"),
        "cat": (0.99, "ok"),
        "true": (0.99, "wrong"),
    }
    rows = []
    for row in store.index.select(["id", "split", "label"]).to_pylist():
        p_wrong, verdict = findings.get(row["label"], (None, "not_judged"))
        rows.append(row | {"p_wrong": p_wrong, "suggested": "cat", "verdict": verdict})
    table = pa.Table.from_pylist(rows)
    table = table.set_column(3, "p_wrong", table["p_wrong"].cast(pa.float32()))
    table = table.append_column("p_suggested", table["p_wrong"])
    notes = {
        "classes": store.classes,
        "settings": {},
        "audit_id": audit_id,
        "decided": 0,
        "unvouched": [],
    }
    write_arrow(store.folder / layout.AUDIT, table, **notes)


def test_suggestions_are_accepted_at_the_threshold_unless_decided(store):
    write_audit(store, store.audit_id)
    assert planned(store, "true/a.png,keep,", accept_above=0.9) == {"007": "cat", "001": "cat"}


def test_a_stale_audit_or_a_percentage_is_refused(store):
    write_audit(store, "of other images")
    with pytest.raises(GhostError, match="run the audit again"):
        planned(store, accept_above=0.9)
    with pytest.raises(GhostError, match="from 0 to 1"):
        planned(store, accept_above=90)
