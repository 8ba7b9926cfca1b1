"""Decisions on proposals: from any file to a corrected set, and through later audits."""

import csv
import json
import shutil

import numpy as np
import pytest
from audits import run_command
from fake_proposals import BOX_PROPOSALS, SCENES, box_audit, conclude, mask_audit, propose
from PIL import Image
from tiny_boxes import held, picture
from tiny_sources import encoded, write_files

from ghost import apply
from ghost.api.diff import compare
from ghost.dataset.regions import box_around, decode_region
from ghost.decisions import proposal_lines
from ghost.decisions.history import Change, read_history
from ghost.decisions.mend_edits import mend_edits
from ghost.decisions.proposal_changes import Mend
from ghost.decisions.reading import read_decisions
from ghost.decisions.shared_file import SharedFile
from ghost.errors import GhostError
from ghost.formats.source import find_source
from ghost.results.masks import Masks
from ghost.results.proposal_decisions import current_proposals
from ghost.results.store import Store
from ghost.steps.decode import decode

CAT, NO = SCENES["a"][1]


@pytest.fixture(scope="module")
def audits(tmp_path_factory):
    return {make: make(tmp_path_factory.mktemp("set")) for make in (box_audit, mask_audit)}


def copied(out, tmp_path):
    shutil.copy2(out.parent / "features.npy", tmp_path)
    return shutil.copytree(out, tmp_path / "audit")


@pytest.fixture
def boxes(audits, tmp_path):
    return copied(audits[box_audit], tmp_path)


@pytest.fixture
def masks(audits, tmp_path):
    return copied(audits[mask_audit], tmp_path)


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def proposed(out):
    return [row for row in rows_of(out / "issues.csv") if f"#{row['kind']}-" in row["id"]]


def typed(out, *changes, name="typed.csv", delimiter=","):
    """A copy of issues.csv. Each change is an action or some cells, for the next proposal."""
    rows = [row | {"action": ""} for row in proposed(out)]
    for row, change in zip(rows, changes, strict=False):
        row |= {"action": change} if isinstance(change, str) else {"action": "accept"} | change
    with (path := out.parent / name).open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
    return path


def corrected(out, *files, **options):
    apply(out, files, out=out.parent / "new", **options)
    return held(find_source(str(out.parent / "new")).read())


def test_typed_actions_add_move_and_remove_boxes(boxes):
    file = typed(boxes, {"x": "25,0"}, {"suggested": "no"}, "accept", "reject", delimiter=";")
    assert corrected(boxes, file) == SCENES | {
        "a": ("train", [CAT, NO, (0, 25, 16, 10, 10)]),
        "b": ("train", [(1, 4, 6, 12, 14), NO]),
        "c": ("train", [CAT]),
    }
    log = boxes.parent / "new" / "changes.csv"
    assert [row["action"] for row in rows_of(log)] == ["relabel", "drop", "move", "add"]
    again = apply(boxes, log, dry_run=True)
    assert again.to_pylist() == apply(boxes, file, dry_run=True).to_pylist()


def test_decisions_outlive_an_audit_with_other_proposals(boxes):
    file = typed(boxes, "accept", "accept", "", "reject")
    shifted = [
        ("l", "missing_box", 0.9, {"suggested": "cat", "box": (6, 6, 12, 9)}),
        ("a", "missing_box", 0.9, {"suggested": "cat", "box": (23, 16, 10, 11)}),
        ("d", "missing_box", 0.9, {"suggested": "cat", "box": (24, 16, 10, 10)}),
    ]
    propose(boxes, shifted)
    conclude(boxes, file)
    assert [row["image"][-5:] for row in proposed(boxes)] == ["d.png"]
    assert corrected(boxes) == SCENES | {
        "a": ("train", [CAT, NO, (0, 24, 16, 10, 10)]),
        "b": ("train", [(0, 4, 6, 12, 14), NO]),
    }


def test_the_corrected_copy_takes_nothing_twice_and_keeps_its_rejections(boxes, tmp_path):
    file = typed(boxes, "accept", "accept", "accept", "reject")
    corrected(boxes, file)
    later = box_audit(tmp_path / "later", BOX_PROPOSALS[3:5], source=tmp_path / "new")
    assert [row["suggested"] + row["x"] for row in proposed(later)] == ["no2"]
    assert not len(apply(later, file, dry_run=True))

    lines, changes = compare(boxes, later)
    assert sorted(c for c in changes["change"].to_pylist() if c != "verdict") == [
        "added",
        "refitted",
        "removed",
    ]
    assert ["missing", "boxes", "3", "1", "-2"] in map(str.split, lines)


def test_a_decision_follows_its_picture_and_lands_on_no_other(boxes, tmp_path):
    file = typed(boxes, "accept")
    source = shutil.copytree(Store.open(boxes).notes["source"]["location"], tmp_path / "swapped")
    first, second = (source / "train2017" / f"{stem}.png" for stem in "ad")
    content = first.read_bytes()
    first.write_bytes(second.read_bytes())
    second.write_bytes(content)
    [decision] = read_decisions(decode(str(source), tmp_path / "1"), [file]).on_proposals.values()
    assert decision.image.endswith("d.png")
    second.write_bytes(first.read_bytes())
    decided = read_decisions(decode(str(source), tmp_path / "2"), [file])
    assert not decided.on_proposals and "1 decision on proposals not used" in decided.remarks[0]


def test_files_merge_and_conflicts_stay_undecided(boxes, tmp_path):
    anna = typed(boxes, "accept", "accept", "accept", {"suggested": "cat"}, name="anna.csv")
    ben = typed(boxes, {"x": "24.5"}, {"x": "20"}, "reject", "accept", "accept", name="ben.csv")
    run_command("import", boxes, anna, ben, "--out", tmp_path / "all.csv")
    assert [row["box"] for row in rows_of(tmp_path / "all.csv")] == ["24 16 10 10", "2 19 9 9"]
    conflicts = rows_of(tmp_path / "all.conflicts.csv")
    assert [row["id"] for row in conflicts[::2]] == [row["id"] for row in proposed(boxes)[1:4]]


def test_a_box_that_a_person_kept_is_not_removed_for_a_proposal(boxes, tmp_path, caplog):
    (keep := tmp_path / "keep.csv").write_text("id,action\ntrain2017/c.png#1,keep\n")
    assert not len(apply(boxes, [typed(boxes, "", "", "accept"), keep], dry_run=True))
    assert "decided otherwise" in caplog.text


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (["keep"], "must be accept or reject"),
        ([{"suggested": "cow"}], "no class 'cow'"),
        ([{"x": "05. Mai"}], "not four numbers"),
        ([{"x": "90"}], "does not fit its image"),
        ([{"width": "1025"}], "does not fit its image"),
        ([{"width": "nan"}], "not four numbers"),
        (["", {"label": "no"}], "under 'suggested'"),
        ([{"id": "train2017/a.png#missing_box-0123456789", "picture": ""}], "no proposal"),
    ],
)
def test_a_slip_is_named(boxes, changes, message):
    with pytest.raises(GhostError, match=rf"line \d.*{message}"):
        read_decisions(Store.open(boxes), [typed(boxes, *changes)])


def test_the_shared_file_holds_proposals_beside_labels(boxes):
    store, path = Store.open(boxes), boxes / "decisions.csv"
    first, second = current_proposals(store)[0]["id"].to_pylist()[:2]

    def change(name, action, stamp, label="", **more):
        return Change(id=name, action=action, label=label, stamp=stamp, **{"replaces": ""} | more)

    shared = SharedFile(store, path, {})
    nudged = change(first, "accept", "anna.1", "cat", box=(25, 16, 10, 10))
    kept = change(store.index["id"][0].as_py(), "keep", "anna.2")
    shared.change([nudged, kept, change(second, "reject", "anna.3")], "Anna")
    shared.change([change(first, "reject", "ben.1")], "Ben")
    assert shared.ledger.clashes["ben"] == {first: ("reject", "")}
    assert next(read_history(shared.history)).fault["box"] == "25 16 10 10"
    with pytest.raises(GhostError, match="does not fit"):
        shared.change([change(first, "accept", "ben.2", box=(99, 0, 5, 5))], "Ben")

    again = SharedFile(store, path, {})
    assert again.ledger.standing[first].by == "Anna"
    assert again.ledger.choice(first) == ("accept", "", (25, 16, 10, 10))
    assert again.on_proposals() == shared.on_proposals() and again.outcomes() == {0: "cat"}
    assert not list(boxes.glob("decisions.before*"))

    propose(boxes, [])
    later = SharedFile(store, path, {})
    later.change([change(second, None, "anna.4", replaces="anna.3")], "Anna")
    assert [row["box"] for row in rows_of(path)] == ["", "25 16 10 10"]


def test_regions_are_repainted_and_keep_and_drop_act_on_the_image(masks, tmp_path, caplog):
    file = typed(masks, "drop", "accept", "accept", "keep", {"suggested": "sky"}, "reject")
    log = apply(masks, file, out=tmp_path / "new")
    assert log["action"].to_pylist() == ["drop", "repaint", "repaint"]
    assert "1 mask that a reviewer found wrong as a whole" in caplog.text

    later = mask_audit(tmp_path / "later", [], source=tmp_path / "new")
    old, new = (Masks.of(Store.open(folder)) for folder in (masks, later))
    expected = [old[row] for row in range(11)]
    expected[0][18:26, 24:34], expected[3][18:26, 4:14] = 2, 0
    assert np.array_equal([new[row] for row in range(len(new))], expected)
    assert not len(apply(later, file, dry_run=True))
    assert sum("repainted" in c for c in compare(masks, later)[1]["change"].to_pylist()) == 2


def test_a_confirmed_fault_that_nothing_mends_still_counts(masks):
    conclude(masks, typed(masks, "drop", "reject", "accept", "keep", "reject", "reject"))
    summary = json.loads((masks / "summary.json").read_text())
    assert summary["proposals"]["shifted_mask"]["interval"] == [1, 1]
    assert summary["interval"][0] == 1 and not proposed(masks)


def test_a_long_region_is_spread_over_cells_and_a_cut_one_is_refused(masks, monkeypatch):
    monkeypatch.setattr(proposal_lines, "LONGEST_CELL", 10)
    conclude(masks)
    store, region = Store.open(masks), current_proposals(Store.open(masks))[0]["region"][1]
    whole, cut = typed(masks, "", "accept"), typed(masks, "", {"region_2": ""}, name="cut.csv")
    propose(masks, [])
    [decision] = read_decisions(store, [whole]).on_proposals.values()
    assert decision.region == region.as_py()
    with pytest.raises(GhostError, match="altered or cut short"):
        read_decisions(store, [cut])


def test_a_mask_that_is_drawn_again_is_no_longer_known_to_be_wrong(masks, tmp_path):
    file = typed(masks, "", "", "accept", "accept")
    source = shutil.copytree(Store.open(masks).notes["source"]["location"], tmp_path / "redrawn")
    Image.open(source / "masks/b.png").rotate(180).save(source / "masks/b.png")
    decided = read_decisions(decode(str(source), tmp_path / "later"), [file])
    assert [decision.kind for decision in decided.on_proposals.values()] == ["other_mask"]


def test_a_piece_of_a_rejected_region_does_not_come_back(masks):
    file = typed(masks, "", "reject")
    pieces = [{"label": "road", "suggested": "car", "region": (x, 18, 3, 3)} for x in (25, 33)]
    propose(masks, [("a", "wrong_region", 0.9, piece) for piece in pieces])
    conclude(masks, file)
    assert [row["x"] for row in proposed(masks)] == ["33"]


def test_a_merge_repaints_every_pixel_of_a_class(masks, tmp_path):
    apply(masks, typed(masks, "", "accept"), merge="car=sky", out=tmp_path / "new")
    new = Masks.of(decode(str(tmp_path / "new"), tmp_path / "later"))
    assert new.counts[:2].tolist() == [[760, 440, 0], [680, 520, 0]]


def test_a_box_that_nobody_proposed_can_be_typed(boxes, tmp_path):
    file = tmp_path / "added.csv"
    file.write_text("id,action,label,box\ntrain2017/d.png,add,no,1 20 5 6\n")
    assert corrected(boxes, file) == SCENES | {"d": ("train", [CAT, NO, (1, 1, 20, 5, 6)])}


def test_an_outline_follows_its_nudged_box(boxes):
    propose(boxes, [("a", "missing_box", 0.9, {"suggested": "cat", "region": (24, 16, 10, 10)})])
    conclude(boxes)
    store, file = Store.open(boxes), typed(boxes, {"x": "20", "height": "5"})
    [decision] = read_decisions(store, [file]).on_proposals.values()
    [edit] = mend_edits([Mend(decision, "decision")], store)
    assert box_around(decode_region(edit.region, (40, 30))) == edit.box == (20, 16, 10, 5)


def test_an_outline_that_a_person_kept_is_not_painted_over(tmp_path, caplog):
    files = {"data.yaml": b"train: images/train\nnames: [cat, 'no']\n"}
    for stem in "abc":
        files[f"images/train/{stem}.png"] = encoded(picture(stem))
        files[f"labels/train/{stem}.txt"] = b"0 .1 .1 .4 .1 .3 .5\n1 .6 .1 .9 .1 .7 .5\n"
    over = {"label": "cat", "suggested": "no", "region": (2, 2, 16, 14)}
    proposals = [(stem, "wrong_region", 0.9, over) for stem in "ab"]
    out = box_audit(tmp_path, proposals, source=write_files(tmp_path / "source", files))
    (keep := tmp_path / "keep.csv").write_text(
        "id,action\nimages/train/a.png#0,keep\nimages/train/b.png#1,keep\n"
    )
    log = apply(out, [typed(out, "accept", "accept"), keep], out=tmp_path / "new")
    assert log["id"].to_pylist() == ["images/train/b.png"]
    assert "Not repainted: 1" in caplog.text and "5 boxes unchanged" in caplog.text
