"""A spot check and the gate, on a set whose images alone cannot tell."""

import csv
import json
import re
import shutil

import numpy as np
import pytest
from audits import audited, request_for, write_source
from typer.testing import CliRunner

from ghost import GhostError, apply, sample, steps
from ghost.cli import app

RANDOM = np.random.default_rng(0)
LABELS = RANDOM.integers(2, size=600)
FEATURES = RANDOM.normal(size=(600, 4)) + np.outer(LABELS, [2, 0, 0, 0])
SHOWN = (FEATURES[:, 0] > 1).astype(int)


def ghost(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    return result.exit_code, result.output


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    home = tmp_path_factory.mktemp("overlapping")
    source, features = write_source(home, LABELS, FEATURES)
    return source, home / "out", audited(source, home / "out", features, seeds=0)[1]["findings"]


def answer(first, out, truth, size):
    """Type the answers into spot_check.csv, and give that file to a copy of the audit."""
    shutil.copytree(first[1], out)
    assert ghost("sample", out, "--size", size)[0] == 0
    rows = rows_of(path := out / "spot_check.csv")
    assert len(rows) == size and list(rows[0]) == ["id", "label", "action", "picture"]
    for row in rows:
        true = str(truth[int(row["id"].split("/")[1])])
        row.update(action="keep" if true == row["label"] else "relabel", label=true)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
    steps.CONCLUDE.update(out, request_for(first[0], decisions=path))
    return json.loads((out / "summary.json").read_text()), {row["id"] for row in rows}


def test_without_answers_the_findings_say_so_and_nothing_is_changed(first, tmp_path):
    assert re.match(r"Between 0 and \d+ of 600 .* cannot tell, but a spot check", first[2][0])
    assert len(apply(first[1], out=tmp_path / "fixed.npz", accept_above=0.9)) == 0
    assert ghost("check", first[1], "--max-wrong", "30%")[0] == 0


def test_a_clean_set_passes_after_the_answers_that_the_gate_asks_for(first, tmp_path):
    code, words = ghost("check", first[1], "--max-wrong", "2%")
    assert code == 1 and "answers should tell" in words and "ghost sample" in words
    answer(first, tmp_path / "out", LABELS, int(re.search(r"a pass takes (\d+)", words)[1]))
    assert ghost("check", tmp_path / "out", "--max-wrong", "2%")[0] == 0


def test_a_dirty_set_is_shown_to_be_over_and_a_second_sample_is_new(first, tmp_path):
    summary, asked = answer(first, out := tmp_path / "out", SHOWN, 100)
    left = (SHOWN != LABELS).sum() - summary["found_wrong"]
    assert summary["spot_checked"] == 100
    assert left / 2 < summary["interval"][0] <= left <= summary["interval"][1] < 1.5 * left
    code, words = ghost("check", out, "--max-wrong", "2%")
    assert code == 1 and "is over --max-wrong 2.00%" in words
    assert asked.isdisjoint(sample(out, 50, quiet=True)["id"].to_pylist())
    assert {row["id"] for row in rows_of(out / "spot_check.typed-1.csv")} == asked


def test_a_limit_that_could_not_be_checked_fails(first):
    code, words = ghost("check", first[1], "--max-leaks", "0")
    assert code == 1 and "could not be checked, since there are no val or test images" in words


@pytest.mark.parametrize(
    ("options", "message"), [({"size": 5}, "30 rows or more"), ({"split": "val"}, "no split 'val'")]
)
def test_a_sample_that_cannot_be_drawn_is_refused(first, options, message):
    with pytest.raises(GhostError, match=message):
        sample(first[1], **options)


def test_copies_under_two_labels_head_the_list_and_raise_the_lower_bound(tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (600, 8, 8), np.uint8)
    rows = np.append(np.arange(600), np.argsort(np.abs(FEATURES[:, 0] - 1))[:3])
    labels = LABELS[rows] ^ (np.arange(603) >= 600)
    np.savez(tmp_path / "s.npz", images=images[rows], labels=labels)
    np.save(tmp_path / "f.npy", FEATURES[rows])
    audited(tmp_path / "s.npz", tmp_path / "out", tmp_path / "f.npy", seeds=0)
    top = rows_of(tmp_path / "out/suspects.csv")[:6]
    pictures = rows[[int(row["id"].split("/")[1]) for row in top]]
    assert set(pictures) == set(rows[600:]) and (pictures[::2] == pictures[1::2]).all()
    assert {row["verdict"] for row in top[::2]} == {"doubtful"}
    assert "ok" not in {row["verdict"] for row in top}
    assert json.loads((tmp_path / "out/summary.json").read_text())["interval"][0] == 3


def test_a_corrected_copy_keeps_its_spot_check_while_its_labels_stay(first, tmp_path):
    def audit_of(source, name, **settings):
        audited(source, tmp_path / name, first[0].with_name("features.npy"), seeds=0, **settings)
        return json.loads((tmp_path / name / "summary.json").read_text())

    before, _ = answer(first, tmp_path / "out", SHOWN, 100)
    apply(tmp_path / "out", out=(fixed := tmp_path / "fixed.npz"))
    after = audit_of(fixed, "after")
    assert after["spot_checked"] == 100 and after["interval"][0] == before["interval"][0] > 0
    assert after["verdicts"]["wrong"] > before["verdicts"]["wrong"] / 2
    assert after["interval"][1] <= before["interval"][1]
    assert audit_of(fixed, "after", decisions="none")["spot_checked"] == 0

    arrays = dict(np.load(fixed))
    arrays["labels"][:50] = 1 - arrays["labels"][:50]
    np.savez(fixed, **arrays)
    assert audit_of(fixed, "after")["spot_checked"] == 0
