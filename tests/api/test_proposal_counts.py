"""The findings, the spot check, the gate and --accept-above, on hundreds of proposals."""

import csv
import json
import re
import shutil

import numpy as np
import pytest
from fake_proposals import STEMS, box_audit, conclude, mask_audit, propose
from typer.testing import CliRunner

from ghost import apply, sample
from ghost.cli import app
from ghost.presentation.terminal import summary
from ghost.results import layout
from ghost.results.proposal_decisions import current_proposals
from ghost.results.store import Store

PLACES = [(stem, (x, y, 3, 3)) for stem in STEMS for x in range(0, 40, 4) for y in (18, 22, 26)]
CHANCES = np.linspace(0.99, 0.02, len(PLACES))
MANY = [
    (stem, "missing_box", chance, {"suggested": "cat", "box": box})
    for (stem, box), chance in zip(PLACES, CHANCES, strict=True)
]


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return box_audit(tmp_path_factory.mktemp("many"), MANY)


@pytest.fixture
def out(first, tmp_path):
    shutil.copy2(first.parent / "features.npy", tmp_path)
    return shutil.copytree(first, tmp_path / "audit")


def check(out, *limits):
    result = CliRunner().invoke(app, ["check", str(out), *limits], catch_exceptions=False)
    return result.exit_code, result.output


def answer(out, real, size=100, suggested="cat"):
    """Answer a spot check, where the `real` surest proposals are faults. Return their summary."""
    faults = current_proposals(Store.open(out))[0]["id"].to_pylist()[:real]
    sample(out, size, kind="missing_box", quiet=True)
    rows = list(csv.DictReader((path := out / "spot_check.csv").read_text().splitlines()))
    for row in rows:
        row.update(action="accept" if row["id"] in faults else "reject", suggested=suggested)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
    conclude(out, path)
    return json.loads((out / "summary.json").read_text())["proposals"]["missing_box"]


def test_hundreds_of_missing_boxes_head_the_findings(first):
    lines = summary(first, is_whole=True).splitlines()
    assert lines[0].endswith("12 images with 22 boxes in 2 classes") and len(lines) <= 15
    assert lines[1].startswith("293 objects seem to have no box, in 10 images")
    assert any(line.startswith(" 1. 293 objects") for line in lines)
    counts = json.loads((first / "summary.json").read_text())
    assert [counts["splits"]["train"][key] for key in ("images", "boxes")] == [10, 18]


def test_what_was_not_checked_is_said_and_fails_the_gate(out):
    (out / layout.PROPOSALS).unlink()
    conclude(out)
    assert "Missing boxes were not looked for" in " ".join(summary(out, is_whole=True).split())
    for limit in ("missing-boxes", "loose-boxes", "background-boxes", "wrong-masks"):
        code, words = check(out, f"--max-{limit}", "100%")
        assert code == 1 and "could not be checked" in words


def test_before_any_answer_nothing_is_vouched_for(first, caplog):
    issues = csv.DictReader((first / "issues.csv").read_text().splitlines())
    assert max(float(row["chance"]) for row in issues if row["kind"] == "missing_box") < 0.9
    assert not len(apply(first, accept_above=0.5, dry_run=True))
    assert "no answers vouch for yet" in caplog.text
    code, words = check(first, "--max-missing-boxes", "50%")
    assert code == 1 and re.search("cannot tell.*--kind missing_box", words)
    assert check(first, "--max-loose-boxes", "0")[0] == 0


def test_before_any_answer_even_the_least_likely_proposals_may_be_real(out):
    propose(out, [(stem, kind, 0.01, others) for stem, kind, _, others in MANY])
    conclude(out)
    part = json.loads((out / "summary.json").read_text())["proposals"]["missing_box"]
    assert part["interval"] == [0, len(MANY)]


def test_a_sample_has_labels_and_proposals(out):
    kinds = sample(out, 40, quiet=True)["kind"]
    assert (kinds.null_count, len(kinds)) == (22, 40)


def test_answers_bound_the_rest_and_vouch_for_the_surest(out):
    part = answer(out, real=200)
    low, high = part["interval"]
    assert 100 < low <= 200 - part["accepted"] <= high < 200
    assert "is over" in check(out, "--max-missing-boxes", "100%")[1]
    log = apply(out, accept_above=0.9, dry_run=True).to_pylist()
    taken = [(row["id"][-5], row["box"]) for row in log if row["reason"] == "suggestion"]
    real = {(stem, " ".join(map(str, box))) for stem, box in PLACES[:200]}
    assert len(taken) > 30 and real.issuperset(taken)


def test_proposals_whose_class_people_change_are_left_for_them(out):
    answer(out, real=200, suggested="no")
    assert set(apply(out, accept_above=0.9, dry_run=True)["reason"].to_pylist()) == {"decision"}


def test_a_head_that_cries_wolf_is_put_right_by_the_answers(out):
    part = answer(out, real=0, size=150)
    assert part["listed"] < 3 and part["interval"][0] == 0
    code, words = check(out, "--max-missing-boxes", "50%")
    assert code == 0 and "never proposed are not counted" in words


def test_the_labels_of_a_set_of_masks_are_its_masks(tmp_path):
    out = mask_audit(tmp_path)
    text = " ".join(summary(out, is_whole=True).split())
    assert "Between 1 and 6 of 12 images have a wrong mask" in text and "label" not in text[:400]
    assert "3 regions seem to have the wrong class, in 2 images" in text
    assert "1 image has no mask" in text
    assert "is over" in check(out, "--max-wrong", "5%")[1]
    assert check(out, "--max-wrong-masks", "50%")[0] == 0
    sample(out, quiet=True)
    file = out / "spot_check.csv"
    file.write_text(file.read_text().replace(",,p", ",reject,p"))
    conclude(out, file)
    assert "1 of 12 images have a wrong mask or none" in summary(out, is_whole=True)
    propose(out, [], checked=["no_mask"])
    conclude(out)
    assert "could not be checked" in check(out, "--max-wrong-masks", "50%")[1]
