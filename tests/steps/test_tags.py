"""A tagged set, from its audit through decisions to a corrected copy."""

import csv
import json
import shutil

import numpy as np
import pytest
from audits import audited, clusters, run_command
from tiny_tags import NAMES, tagged_source

import ghost
from ghost import GhostError
from ghost.api.gate import check_limits
from ghost.formats.source import find_source
from ghost.results.readers import taken_decisions
from ghost.results.store import Store


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    home = tmp_path_factory.mktemp("tags")
    source, features, truth = tagged_source(home / "source", rows=300)
    ghost.audit(source, home / "out", features=features, cores=1)
    return source, features, truth, home / "out"


@pytest.fixture
def out(original, tmp_path):
    return shutil.copytree(original[3], tmp_path / "out")


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def written(path, rows):
    with path.open("w", newline="") as file:
        (writer := csv.DictWriter(file, rows[0])).writeheader()
        writer.writerows(rows)
    return path


def labels_of(path):
    return find_source(str(path)).read().image_labels()


def test_accepting_the_issues_or_the_suggestions_gives_the_true_tags(original, out, tmp_path):
    issues = [row for row in rows_of(out / "issues.csv") if row["chance"]]
    assert {row["image"] for row in issues[:20]} == {f"im{n}.png" for n in range(20)}
    for row in issues:
        assert row["suggested" if row["kind"] == "missing_label" else "label"] in NAMES
    actions = [row | {"action": "accept" if n < 20 else "keep"} for n, row in enumerate(issues)]
    ghost.apply(out, written(tmp_path / "typed.csv", actions), out=tmp_path / "a")
    ghost.apply(out, accept_above=0.6, out=tmp_path / "b")
    assert labels_of(tmp_path / "a") == labels_of(tmp_path / "b") == original[2]


def test_typed_decisions_and_merges(original, out, tmp_path):
    def changed(*lines, **options):
        (path := tmp_path / "d.csv").write_text("\n".join(["id,action,label", *lines]))
        log = ghost.apply(out, path, dry_run=True, **options).to_pylist()
        return {row["id"]: row["label"] for row in log}

    row = original[2].index("sea|sky", 20)
    name = f"im{row}.png"
    assert changed(f"{name},add,Tree", f"{name},remove,sea") == {name: "sky|tree"}
    assert changed(f'{name},relabel,"tree, sea"') == {name: "sea|tree"}
    assert changed(f"{name},relabel,(no tags)") == {name: "(no tags)"}
    assert changed(f"{name},keep,", merge=["sea=sky"])[name] == "sky"
    with pytest.raises(GhostError, match="no tag 'tre'; did you mean 'tree'"):
        changed(f"{name},relabel,sea|tre")
    with pytest.raises(GhostError, match="both added and removed"):
        changed(f"{name},add,tree", f"{name},remove,tree")


def test_a_spot_check_settles_the_gate(original, out, tmp_path):
    source, features, truth, _ = original
    assert not check_limits(out, {"wrong": 0.02}, None)[0].passed
    answers = []
    for row in ghost.sample(out, 150).to_pylist():
        right = truth[int(row["id"][2:-4])]
        answers.append(
            row | {"action": "keep" if right == row["label"] else "relabel", "label": right}
        )
    decisions = [str(written(tmp_path / "answers.csv", answers))]
    audited(source, out, features, seeds=0, decisions=decisions)
    summary = json.loads((out / "summary.json").read_text())
    assert summary["spot_checked"] == 150
    assert summary["interval"][0] <= 20 - summary["found_wrong"] <= summary["interval"][1] < 10
    assert check_limits(out, {"wrong": 0.04}, None)[0].passed
    assert all(truth[row] == x for row, x in taken_decisions(Store.open(out)).items())


def test_what_needs_classes_is_refused_and_a_split_shares_out_each_tag(original, out, tmp_path):
    for command in (
        ("probabilities", out, "--out", tmp_path / "p.csv"),
        ("export", out, "--to", "cvat"),
    ):
        with pytest.raises(GhostError, match="tags"):
            run_command(*command)
    run_command("split", out, "--val", 0.2, "--test", 0, "--out", tmp_path / "new")
    rows = rows_of(tmp_path / "new/a.csv")
    for tag in NAMES:
        assert np.mean([r["split"] == "val" for r in rows if tag in r["tags"]]) == pytest.approx(
            0.2, abs=0.02
        )
    with pytest.raises(GhostError, match="--thorough is for a set with one class"):
        ghost.audit(original[0], out, features=original[1], thorough=True)


def test_copies_with_other_tags_are_a_conflict_and_are_not_dropped(tmp_path):
    source, features, truth = tagged_source(tmp_path / "source", rows=100, wrong=0)
    first, second = truth.index("sea|sky"), truth.index("sea|tree")
    shutil.copy(source.with_name(f"im{first}.png"), source.with_name(f"im{second}.png"))
    vectors = np.load(features)
    vectors[second] = vectors[first]
    np.save(features, vectors)
    table, _ = audited(source, tmp_path / "out", features, seeds=0)
    assert set(np.flatnonzero(table["conflict"])) == {first, second}
    assert not len(ghost.apply(tmp_path / "out", drop_copies="all", dry_run=True))


def test_both_are_right_in_a_set_of_classes(tmp_path):
    source, features, _ = tagged_source(tmp_path / "source", rows=60)
    source.write_text("path,label\n" + "".join(f"im{n}.png,{NAMES[n % 3]}\n" for n in range(60)))
    np.save(features, clusters(np.arange(60) % 3))
    (decisions := tmp_path / "d.csv").write_text("id,action,label\nim1.png,relabel,sky|sea\n")
    table, _ = audited(source, tmp_path / "out", features, seeds=0, decisions=[str(decisions)])
    assert (table["label"][1], table["verdict"][1]) == ("sky", "ok")
    ghost.apply(tmp_path / "out", out=tmp_path / "new")
    assert rows_of(tmp_path / "new/a.csv")[1]["label"] == "sea|sky"
    decisions.write_text("id,action,label\nim1.png,relabel,tree|sea\n")
    with pytest.raises(GhostError, match="'sky' and one more"):
        ghost.apply(tmp_path / "out", decisions, dry_run=True)
