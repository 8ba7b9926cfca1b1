import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tiny_sources import (
    PETS,
    column,
    contents,
    csv_rows,
    image_table,
    labels_by_id,
    pixels,
    write_files,
    write_shard,
)
from typer.testing import CliRunner

from ghost.api.apply import apply
from ghost.cli import app
from ghost.errors import GhostError
from ghost.formats.shards import Shard
from ghost.steps.decode import decode

TABLE = '\ufeffPets\r\npath;label;note\r\ncat/a.png;cat;"a\nb"\r\n\r\ncat/b.png;cat;\r\n'
TABLE += 'dog\\a.png;=dog;"kept"\r\nmissing.png;cat;\r\n'


def corrected(tmp_path, source, decisions, out="new", **options):
    """Audit, apply, and audit the result."""
    decode(str(source), tmp_path / "audit")
    (tmp_path / "decisions.csv").write_text("id,action,label\n" + decisions)
    apply(tmp_path / "audit", tmp_path / "decisions.csv", out=tmp_path / out, **options)
    return decode(str(tmp_path / out), tmp_path / "again")


def test_a_folder_differs_in_exactly_the_decided_images(tmp_path):
    root = write_files(tmp_path / "in", [*PETS, "dog/a-2.png", "cat/x/A.png", "LICENSE"])
    write_files(root, {"cat/broken.png": b"", "changes.csv": b"an earlier log"})
    before = contents(root)
    decisions = "cat/a.png,relabel,dog\ndog/c.png,drop,\ncat/b.png,keep,\ncat/x/A.png,relabel,dog"
    corrected(tmp_path, root, decisions)
    moves = {
        "cat/a.png": "dog/a-3.png",
        "cat/x/A.png": "dog/x/A.png",
        "changes.csv": "changes-2.csv",
    }
    after = contents(tmp_path / "new")
    del after["changes.csv"], after[".decisions.csv"]
    assert after == {moves.get(k, k): v for k, v in before.items() if k != "dog/c.png"}
    assert contents(root) == before
    assert [row[:6] for row in csv_rows(tmp_path / "new/changes.csv")] == [
        ["cat/a.png", "relabel", "dog", "cat", "decision", "dog/a-3.png"],
        ["cat/x/A.png", "relabel", "dog", "cat", "decision", "dog/x/A.png"],
        ["dog/c.png", "drop", "", "dog", "decision", ""],
    ]


def test_the_log_is_a_decisions_file(tmp_path):
    root = write_files(tmp_path / "in", [*PETS, "=x/a.png"])
    corrected(tmp_path, root, "dog/c.png,drop,", merge=["cat==x"])
    apply(tmp_path / "audit", tmp_path / "new/changes.csv", out=tmp_path / "replay")
    ours = {"changes.csv": b"", ".decisions.csv": b""}
    first, second = (contents(tmp_path / name) | ours for name in ("new", "replay"))
    assert first == second
    assert set(first) == {"=x/a.png", "=x/a-2.png", "=x/b.png", "dog/a.png", *ours}


def test_an_image_stays_in_its_split(tmp_path):
    root = write_files(tmp_path / "in", [*(f"train/{name}" for name in PETS), "Test/cat/a.png"])
    store = corrected(tmp_path, root, "Test/cat/a.png,relabel,dog")
    assert column(store, "id")[0] == "Test/dog/a.png"


@pytest.fixture
def table(tmp_path):
    return (
        write_files(write_files(tmp_path / "in", PETS), {"pets.csv": TABLE.encode()}) / "pets.csv"
    )


@pytest.mark.parametrize(("out", "file"), [("new", "new/pets.csv"), ("in/b.csv", "in/b.csv")])
def test_a_table_changes_only_in_the_decided_lines(tmp_path, table, out, file):
    store = corrected(tmp_path, table, "cat/a.png,relabel,'=dog\n", out)
    assert (tmp_path / file).read_bytes() == TABLE.replace("a.png;cat", "a.png;=dog").encode()
    assert labels_by_id(store) == {"cat/a.png": "=dog", "cat/b.png": "cat", "dog/a.png": "=dog"}
    log = (tmp_path / file).with_suffix(".changes.csv")
    assert [row[:6] for row in csv_rows(log)] == [
        ["cat/a.png", "relabel", "'=dog", "cat", "decision", ""]
    ]


def test_a_table_written_elsewhere_still_finds_its_images(tmp_path, table):
    store = corrected(tmp_path, table, "cat/a.png,drop,\n", "far/away.csv")
    assert labels_by_id(store) == {"../in/cat/b.png": "cat", "../in/dog/a.png": "=dog"}
    second = corrected(tmp_path, tmp_path / "far/away.csv", "", "deep/er")
    assert np.array_equal(second.images, [pixels("cat/b.png"), pixels("dog/a.png")])


def test_a_path_listed_twice_is_dropped_twice(tmp_path, table):
    table.write_bytes(f"{TABLE}cat/a.png;cat;\r\n".encode())
    assert column(corrected(tmp_path, table, "cat/a.png,drop,"), "id") == PETS[1:3]


@pytest.mark.parametrize("container", ["parquet", "file", "stream"])
@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (pa.array(["1", "1", "2", None]), None),
        (pa.array([1, 1, 2, None], pa.int8()), None),
        (pa.array([1.0, 1.0, 2.0, None]), None),
        (pa.array(["1", "1", "2", None]).dictionary_encode(), None),
        (pa.array([1, 1, 0, -1]), ["2", "1"]),
    ],
    ids=["text", "int8", "float", "categorical", "ClassLabel"],
)
def test_a_shard_keeps_its_schema_and_other_columns(tmp_path, container, labels, names):
    table = image_table(PETS, names, label=labels, note=[[1], [2], [3], [4]])
    name = "set.parquet" if container == "parquet" else "set.arrow"
    source = write_shard(tmp_path / name, table, container)
    store = corrected(tmp_path, source, "cat/a.png,relabel,2\ndog/a.png,drop,", f"new-{name}")
    assert labels_by_id(store) == {"cat/a.png": "2", "cat/b.png": "1"}
    old, new = Shard(source), Shard(tmp_path / f"new-{name}")
    assert new.container == container
    assert new.schema.equals(old.schema, check_metadata=True)
    first, second, third, last = table.to_pylist()
    rows = pa.Table.from_batches(new.batches()).to_pylist()
    assert rows == [first | {"label": third["label"]}, second, last]


def test_a_folder_of_shards_keeps_its_layout(tmp_path):
    for split in ("train", "test"):
        table = image_table(PETS, label=list("aabb"))
        write_shard(tmp_path / f"in/data/{split}-00000.parquet", table)
    write_files(tmp_path / "in", {"README.md": b"card"})
    store = corrected(tmp_path, tmp_path / "in", "train/0,relabel,b\ntest/3,drop,")
    assert "".join(column(store, "label")) == "aab" + "babb"
    assert len(pq.read_table(tmp_path / "new/data/test-00000.parquet")) == 3
    assert (tmp_path / "new/README.md").read_bytes() == b"card"


@pytest.mark.parametrize("kind", [np.uint8, np.float32, "U", "S"])
def test_npz_arrays_stay_in_step(tmp_path, kind):
    images = np.stack([pixels(name) for name in PETS])
    train, test = np.array([[1], [1], [100], [100]]), np.array([1, 1], kind)
    arrays = {"x_train": images, "y_train": train.astype(kind), "age_train": np.arange(4)}
    np.savez(tmp_path / "set.npz", x_test=images[:2], y_test=test, about=np.array("pets"), **arrays)
    store = corrected(tmp_path, tmp_path / "set.npz", "train/1,drop,\ntest/1,relabel,100")
    assert column(store, "label") == ["1", "100", "100", "1", "100"]
    with np.load(tmp_path / "new/set.npz") as new:
        for name, old in arrays.items():
            assert np.array_equal(new[name], old[[0, 2, 3]])
            assert new[name].dtype == old.dtype
        assert (new["about"], new["y_test"].dtype.kind) == ("pets", test.dtype.kind)


def test_a_built_in_set_becomes_a_table_of_labels(tmp_path):
    store = corrected(tmp_path, "fashion-sample", "train/0,drop,\ntrain/1,relabel,Bag")
    rows = csv_rows(tmp_path / "new/labels.csv")
    assert rows[:2] == [["train/1", "train", "1", "Bag"], ["train/2", "train", "2", "T-shirt/top"]]
    assert column(store, "label") == [row[3] for row in rows]
    assert np.array_equal(store.images, np.load(tmp_path / "audit/work/images.npy")[1:])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda root: write_files(root, ["cat/new.png"]), "changed since"),
        (lambda root: (root / "cat/b.png").rename(root / "dog/b.png"), "changed since"),
        (lambda root: shutil.copy(root / "dog/a.png", root / "cat/b.png"), "changed since"),
        (shutil.rmtree, "is gone"),
    ],
)
def test_a_changed_source_is_refused(tmp_path, change, message):
    root = write_files(tmp_path / "in", PETS)
    decode(str(root), tmp_path / "audit")
    change(root)
    with pytest.raises(GhostError, match=message):
        apply(tmp_path / "audit", out=tmp_path / "new", merge=["cat=dog"])
    assert not (tmp_path / "new").exists()


def test_a_source_that_was_only_touched_is_accepted_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path / "in", PETS))
    decode(".", tmp_path / "audit")
    write_files(tmp_path / "in", [*PETS, ".DS_Store"])
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(app, ["apply", "audit", "--out", "new", "--merge", "cat=dog"])
    assert "2 relabelled, 0 dropped, 2 unchanged" in result.output
    assert len(list((tmp_path / "new/dog").iterdir())) == 4


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("in/pets.csv", "never written to"),
        ("in", "never overwritten"),
        ("taken.csv", "never overwritten"),
        ("logged.csv", "logged.changes.csv already exists"),
        ("new.parquet", "a folder or a .csv file"),
    ],
)
def test_nothing_is_overwritten(tmp_path, table, out, message):
    decode(str(table), tmp_path / "audit")
    before = contents(write_files(tmp_path, {"taken.csv": b"mine", "logged.changes.csv": b"mine"}))
    with pytest.raises(GhostError, match=message):
        apply(tmp_path / "audit", out=tmp_path / out, merge=["cat==dog"])
    assert contents(tmp_path) == before


def test_a_full_disk_leaves_nothing(tmp_path, monkeypatch):
    def copy_until_full(original, target):
        target.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    decode(str(write_files(tmp_path / "in", PETS)), tmp_path / "audit")
    monkeypatch.setattr(shutil, "copyfile", copy_until_full)
    with pytest.raises(GhostError, match="No space left"):
        apply(tmp_path / "audit", out=tmp_path / "new", merge=["cat=dog"])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["audit", "in"]
