"""Decisions that people type: into the audit's own tables, or with ids alone."""

import os

import numpy as np
import pytest
from audits import audited, request_for, write_source
from tiny_boxes import coco
from tiny_sources import write_files

from ghost import GhostError, apply, split, steps
from ghost.decisions.reading import read_decisions, write_decisions
from ghost.decisions.worksheets import keep_typed_actions
from ghost.results.store import Store

IMAGES = np.random.default_rng(0).integers(0, 256, (9, 8, 8), np.uint8)
LABELS = np.array(["cat"] * 6 + ["dog"] * 3)
SUSPECTS = "id,label,verdict,p_wrong,suggested,split,action\n"


def decoded(source, folder):
    steps.DECODE.update(folder, request_for(source))
    return Store.open(folder)


def numbered(folder, rows=slice(None)):
    np.savez(folder / "a.npz", images=IMAGES[rows], labels=LABELS[rows])
    return decoded(folder / "a.npz", folder / "audit")


def typed(folder, text, *, seconds_ago=0):
    (path := folder / "typed.csv").write_text(text)
    os.utime(path, (when := path.stat().st_mtime - seconds_ago, when))
    return path


@pytest.mark.parametrize(
    "text",
    [
        SUSPECTS + "train/0,cat,wrong,0.9,dog,train,relabel",
        SUSPECTS + "train/0,cat,ambiguous,0.2,cat,train,accept",
        "id,label,action\ntrain/0,cat,Relabel",
        "id,action,label,old_label\ntrain/0,relabel,cat,cat",
    ],
)
def test_relabel_beside_the_old_label_verifies_nothing(tmp_path, text):
    with pytest.raises(GhostError, match="line 2: 'train/0' is to be relabelled, but 'cat' is the"):
        read_decisions(numbered(tmp_path), [typed(tmp_path, text)])


def test_a_copy_of_the_suspects_takes_a_new_label_or_the_suggestion(tmp_path):
    actions = [("dog", "relabel"), ("cat", "Accept"), ("cat", "keep"), ("cat", "")]
    rows = [f"train/{i},{label},wrong,0.9,dog,train,{a}" for i, (label, a) in enumerate(actions)]
    decided = read_decisions(numbered(tmp_path), [typed(tmp_path, SUSPECTS + "\n".join(rows))])
    assert decided.outcomes == {0: "dog", 1: "dog", 2: "cat"}


@pytest.mark.parametrize(
    ("content", "is_kept"),
    [
        (b"id,label,action\na,cat,drop\n", True),
        (b"My notes\nID;Label;Action\na;cat;drop\n", True),
        ("id,label,action\né,cat,drop\n".encode("cp1252"), True),
        ("id\tlabel\taction\na\tcat\tdrop\n".encode("utf-16"), True),
        (b"id,label,action\na,cat,\n", False),
        (b"id,label,source_Action\naction.png,cat,run\n", False),
    ],
)
def test_typed_actions_are_set_aside_and_never_replaced(tmp_path, content, is_kept):
    for _ in range(2):
        (tmp_path / "suspects.csv").write_bytes(content)
        keep_typed_actions(tmp_path)
    kept = [path.read_bytes() for path in tmp_path.glob("suspects.typed-[12].csv")]
    assert kept == [content] * 2 * is_kept


@pytest.mark.parametrize("way", ["by apply", "by two applies", "by hand", "by hand, elsewhere"])
def test_ids_alone_change_no_other_row_after_a_drop(tmp_path, way):
    before, first = numbered(tmp_path), "id,action,label\ntrain/2,drop,\n"
    other = "id,action,label\ntrain/4,relabel,dog\n"
    tied = tmp_path / "tied.csv"
    write_decisions(tied, before, read_decisions(before, [typed(tmp_path, other)]).outcomes)
    if way.startswith("by hand"):
        (home := tmp_path / "new" if "elsewhere" in way else tmp_path).mkdir(exist_ok=True)
        after = numbered(home, np.arange(9) != 2)
    else:
        apply(before.folder, typed(tmp_path, first), out=tmp_path / "b.npz")
        after = decoded(tmp_path / "b.npz", tmp_path / "second")
    if way == "by two applies":
        file = typed(tmp_path, "id,action,label\ntrain/0,relabel,dog", seconds_ago=-60)
        apply(after.folder, file, out=tmp_path / "c.npz")
        after = decoded(tmp_path / "c.npz", tmp_path / "third")

    def read(text, seconds_ago):
        return read_decisions(after, [typed(tmp_path, text, seconds_ago=seconds_ago)]).outcomes

    with pytest.raises(GhostError, match=r"line 2: 'train/4' named another row"):
        read(other.replace("train", "TRAIN"), 60)
    with pytest.raises(GhostError, match="repeats the changes made then"):
        read(first + "train/3,drop,\ntrain/4,drop,\n", -60)
    assert read("id,action,label\ntrain/1,relabel,dog\n", 60) == {1: "dog"}
    with pytest.raises(GhostError, match="repeats the changes"):  # saved again, but read before
        read(other, -60)
    assert read(other.replace("4", "3"), -60) == {3: "dog"}
    assert read_decisions(after, [tied]).outcomes == {3: "dog"}


def test_ids_alone_hold_in_a_new_audit_of_their_set_and_beside_other_sets(tmp_path):
    numbered(tmp_path)
    file = typed(tmp_path, "id,action\ntrain/4,drop\n", seconds_ago=60)
    for name, images in {"later": IMAGES[1:], "same": IMAGES, "other": ~IMAGES}.items():
        np.savez(tmp_path / f"{name}.npz", images=images, labels=LABELS[: len(images)])
        store = decoded(tmp_path / f"{name}.npz", tmp_path / name)
        assert name == "later" or read_decisions(store, [file]).outcomes == {4: None}


def test_ids_alone_drop_no_second_box(tmp_path):
    before = decoded(write_files(tmp_path / "in", coco()), tmp_path / "audit")
    file = typed(tmp_path, f"id,action\n{before.index['id'][0]},drop\n")
    apply(before.folder, file, out=tmp_path / "new")
    after = decoded(tmp_path / "new", tmp_path / "second")
    assert after.index["id"][0] == before.index["id"][0]
    with pytest.raises(GhostError, match="named another row"):
        apply(after.folder, file, out=tmp_path / "newer")


def test_ids_alone_change_no_other_row_after_a_new_split(tmp_path):
    source, features = write_source(tmp_path, np.arange(30) % 2)
    audited(source, tmp_path / "audit", features, seeds=0)
    file = typed(tmp_path, "id,action\ntrain/9,drop\n", seconds_ago=60)
    split(tmp_path / "audit", val=0.2, test=0.2, out=tmp_path / "b.npz")
    with pytest.raises(GhostError, match="named another row"):
        read_decisions(decoded(tmp_path / "b.npz", tmp_path / "second"), [file])


def test_a_logged_drop_of_a_whole_image_drops_no_box_with_its_pixels(tmp_path):
    store = decoded(write_files(tmp_path / "in", coco()), tmp_path / "audit")
    line = f"{store.index['image'][0]},drop,p{store.full_digests[0]:016x}"
    decided = read_decisions(store, [typed(tmp_path, f"id,action,picture\n{line}\n")])
    assert not decided.outcomes and "--drop-copies" in decided.remarks[0]
