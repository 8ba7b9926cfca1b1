"""Decisions going back into an audit, along with a corrected set, and out to other tools."""

import csv
import json
import shutil
import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest
from audits import audited, clusters, request_for
from PIL import Image
from typer.testing import CliRunner

from ghost import GhostError, apply, class_probabilities, steps
from ghost.cli import app
from ghost.decisions.reading import read_decisions, write_decisions
from ghost.results.store import Store
from ghost.steps.decode import decode

CLASSES = np.array(["cat", "dog", "owl"])
TRUTH = np.arange(120) % 3
WRONG = ["dog/000.png", "owl/001.png", "cat/002.png", "dog/003.png", "owl/004.png"]
ROUND_1 = "id,action,label\ndog/000.png,relabel,cat\nowl/001.png,drop,\ncat/002.png,keep,\n"


def ghost(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def typed(folder, text, name="typed.csv"):
    (folder / name).write_text(text)
    return folder / name


def audit(source, out, **settings):
    """A picture's first pixel is its number, by which it gets its features wherever it lies."""
    numbers = [Image.open(path).getpixel((0, 0)) for path in sorted(source.rglob("*.png"))]
    ids = [path.relative_to(source).as_posix() for path in sorted(source.rglob("*.png"))]
    np.savez(features := out.with_suffix(".npz"), ids=ids, features=clusters(TRUTH, 0.5)[numbers])
    table, notes = audited(source, out, features, seeds=0, **settings)
    return table, " ".join(notes["findings"])


def flagged(table):
    return sorted(table["id"][table["verdict"] == "wrong"])


@pytest.fixture
def home(tmp_path):
    pictures = np.random.default_rng(0).integers(0, 256, (120, 8, 8), np.uint8)
    pictures[:, 0, 0] = np.arange(120)
    for row, name in enumerate(CLASSES[(TRUTH + (np.arange(120) < 5)) % 3]):
        (tmp_path / "photos" / name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pictures[row]).save(tmp_path / "photos" / name / f"{row:03}.png")
    assert flagged(audit(tmp_path / "photos", tmp_path / "audit")[0]) == sorted(WRONG)
    return tmp_path


def test_nothing_decided_comes_back_and_no_judge_is_asked_again(home):
    out, file = home / "audit", typed(home, ROUND_1)
    stamp = (out / "work/evidence.arrow").stat().st_mtime_ns
    steps.CONCLUDE.update(out, request_for(home / "photos", decisions=file))
    assert (out / "work/evidence.arrow").stat().st_mtime_ns == stamp
    rows = {row["id"]: row for row in rows_of(out / "audit.csv")}
    assert "owl/001.png" not in rows
    assert [rows["dog/000.png"][c] for c in ("label", "verdict", "decision")] == [
        "cat",
        "ok",
        "relabel",
    ]
    assert {row["id"] for row in rows_of(out / "suspects.csv")} == set(WRONG[3:])
    summary = json.loads((out / "summary.json").read_text())
    assert summary["decisions"] == {"kept": 1, "relabelled": 1, "dropped": 1, "conflicts": 0}
    assert summary["images"] == len(class_probabilities(out)) == 119
    assert summary["estimated_wrong"] == pytest.approx(2, abs=0.2)
    for command in ("report", "plot suspects"):
        assert ghost(*command.split(), out).exit_code == 0
    log = apply(out, out=home / "fixed", accept_above=0.9)
    assert sorted(log["id"].to_pylist()) == sorted(set(WRONG) - {"cat/002.png"})


@pytest.mark.parametrize("has_marks", [False, True])
def test_decisions_follow_a_renamed_image(home, has_marks):
    file, store = typed(home, ROUND_1), Store.open(home / "audit")
    if has_marks:
        write_decisions(file, store, read_decisions(store, [file]).outcomes)
    (home / "photos/cat/2024").mkdir()
    (home / "photos/cat/002.png").rename(home / "photos/cat/2024/tom.png")
    (home / "photos/owl/001.png").rename(home / "photos/cat/bird.png")
    table, _ = audit(home / "photos", home / ("new" if has_marks else "audit"), decisions=file)
    assert flagged(table) == WRONG[3:]
    assert "cat/bird.png" not in table["id"]


def test_decisions_go_along_with_the_corrected_set(home):
    file = typed(home, ROUND_1)
    apply(home / "audit", file, out=home / "fixed")
    table, findings = audit(home / "fixed", home / "second")
    assert flagged(table) == WRONG[3:] and "2 labels came verified" in findings
    assert flagged(audit(home / "fixed", home / "second", decisions=["none", file])[0]) == WRONG[3:]
    assert "cat/002.png" in flagged(audit(home / "fixed", home / "second", decisions="none")[0])

    lines = ghost("diff", home / "audit", home / "second", "--out", home / "diff.csv").output
    assert "1 relabelled: dog/000.png (dog → cat)" in lines and "1 removed: owl/001.png" in lines
    assert [row["change"] for row in rows_of(home / "diff.csv")] == [
        "relabelled verdict",
        "removed",
    ]


def test_reviewers_merge_and_their_conflicts_stay_undecided(home):
    files = (
        typed(home, ROUND_1),
        typed(home, "id,action\nowl/001.png,keep\ndog/003.png,drop\n", "b.csv"),
    )
    table, findings = audit(home / "photos", home / "audit", decisions=files)
    assert flagged(table) == ["owl/001.png", "owl/004.png"] and "differ on 1 image" in findings
    conflicts = rows_of(home / "audit/conflicts.csv")
    assert [(row["id"], row["action"]) for row in conflicts] == [
        ("owl/001.png", a) for a in ("drop", "keep")
    ]
    log = apply(home / "audit", files, out=home / "fixed", accept_above=0.5)
    assert "owl/001.png" not in log["id"].to_pylist()


@pytest.mark.parametrize("has_marks", [False, True])
def test_a_log_applied_twice_changes_no_other_image(tmp_path, has_marks):
    images = np.random.default_rng(0).integers(0, 256, (9, 8, 8), np.uint8)
    images[1] = images[0]
    np.savez(tmp_path / "a.npz", images=images, labels=[0, 0, 1, 2, 0, 1, 2, 0, 1])
    decode(str(tmp_path / "a.npz"), tmp_path / "a")
    file = typed(tmp_path, "id,action,label\ntrain/0,drop,\ntrain/2,relabel,0\n")
    apply(tmp_path / "a", file, out=tmp_path / "b.npz")
    decode(str(tmp_path / "b.npz"), tmp_path / "b")
    log = tmp_path / "b.changes.csv"
    if has_marks:
        assert len(apply(tmp_path / "b", log, out=tmp_path / "c.npz")) == 0
    else:
        log.write_text(log.read_text().replace("picture", "other"))
        with pytest.raises(GhostError, match="made for other images"):
            apply(tmp_path / "b", log, out=tmp_path / "c.npz")


def test_check_exits_by_the_limits_and_says_why(home):
    for flags, code, words in [
        ("--max-wrong 8%", 0, "of 120 labels are wrong"),
        ("--max-wrong 0.04", 1, "answers should tell"),
        ("--max-copies 0 --max-no-class 0", 0, "0 of 120 images are spare copies"),
    ]:
        result = ghost("check", home / "audit", *flags.split())
        assert (result.exit_code, words in result.output) == (code, True)
    with pytest.raises(GhostError, match="share from 0 to 1"):
        ghost("check", home / "audit", "--max-wrong", "2")


def test_check_fails_on_leaks_and_on_an_audit_that_could_not_judge(tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (90, 8, 8), np.uint8)
    parts = {"x_train": images, "y_train": TRUTH[:90], "x_test": images[:3], "y_test": TRUTH[:3]}
    np.savez(tmp_path / "a.npz", **parts)
    np.save(tmp_path / "f.npy", np.random.default_rng(0).normal(size=(93, 8)))
    audited(tmp_path / "a.npz", tmp_path / "out", tmp_path / "f.npy", seeds=0)
    for flag, words in [("--max-leaks", "FAIL: 3 of 3"), ("--max-wrong", "may be within")]:
        result = ghost("check", tmp_path / "out", flag, "0.5")
        assert (result.exit_code, words in result.output) == (1, True)


def test_suspects_csv_has_the_sources_columns_and_takes_decisions(home):
    paths = sorted(path.relative_to(home).as_posix() for path in home.glob("photos/*/*.png"))
    lines = [f"{path},{path.split('/')[1]},={path[-7:-4]},x" for path in paths]
    source = typed(home, "\n".join(["path,class,shop,Action", *lines]))
    np.save(home / "f.npy", clusters(TRUTH, 0.5)[[int(path[-7:-4]) for path in paths]])
    audited(source, home / "table", home / "f.npy", seeds=0)
    header, first, *rest = (home / "table/suspects.csv").read_text().splitlines()
    assert header == "id,label,verdict,p_wrong,suggested,split,shop,source_Action,picture"
    assert f",'={first.split(',')[0][-7:-4]},x,p" in first
    edited = typed(home, "\n".join([f"{header},action", f"{first},drop", *rest]), "mine.csv")
    assert len(apply(home / "table", edited, out=home / "fixed.csv")) == 1

    shutil.copyfile(edited, home / "table/suspects.csv")
    audited(source, home / "table", home / "f.npy", seeds=0)
    assert (home / "table/suspects.typed-1.csv").read_bytes() == edited.read_bytes()
    assert "action" not in rows_of(home / "table/suspects.csv")[0]


def test_cleaning_is_scored_on_labels_that_it_never_touched(tmp_path):
    from ghost.analysis.examples import Examples
    from ghost.analysis.judges import JudgeInputs
    from ghost.analysis.payoff import measure_payoff
    from ghost.analysis.space import map_space

    truth, is_train = np.arange(900) % 3, np.arange(900) < 600
    labels = (truth + (np.random.default_rng(1).random(900) < 0.25)) % 3
    inputs = clusters(truth).astype(np.float32)

    def scores(given):
        examples = Examples.plain(given, 3)
        return measure_payoff(JudgeInputs(examples, map_space(inputs, examples)), is_train)

    found, shuffled = scores(labels), scores(np.where(is_train, labels, (labels + 1) % 3))
    assert (
        found["as_is"] <= found["fixed"] == pytest.approx((labels == truth)[600:].mean(), abs=0.01)
    )
    assert shuffled["suspects"] == found["suspects"] and shuffled["fixed"] < 0.05


def answered_in_label_studio(folder, right):
    tasks = json.loads((folder / "tasks.json").read_text())
    names = {
        choice.get("value") for choice in ElementTree.parse(folder / "config.xml").iter("Choice")
    }
    for task in tasks:
        if choice := right.get(task["data"]["remark"].split()[0]):
            choice = task["data"]["given_label"] if choice == "ghost-keep" else choice
            task["annotations"] = [{"result": [{"value": {"choices": [choice]}}]}]
            assert choice in names
    return typed(folder, json.dumps(tasks), "project-1.json")


def answered_in_cvat(folder, right):
    root = ElementTree.parse(folder / "annotations.xml").getroot()
    for image in root.iter("image"):
        if choice := right.get(image.findtext("tag/attribute").split()[0]):
            ElementTree.SubElement(image, "tag", label=choice)
    with zipfile.ZipFile(folder / "task.zip", "w") as archive:
        archive.writestr("annotations.xml", ElementTree.tostring(root))
    return folder / "task.zip"


def answered_in_fiftyone(folder, right):
    samples = json.loads((folder / "samples.json").read_text())["samples"]
    for sample in samples:
        if choice := right.get(sample["source_id"]):
            sample["tags"] = [choice if choice.startswith("ghost") else "ghost-accept"]
    return typed(folder, json.dumps({"samples": samples}), "samples.json").parent


@pytest.mark.parametrize("tool", ["label-studio", "cvat", "fiftyone"])
def test_a_tools_corrections_come_back_as_decisions(home, tool):
    ghost("export", home / "audit", "--to", tool)
    sent = {path.read_bytes() for path in (home / "audit" / tool / "images").iterdir()}
    assert sent == {(home / "photos" / image).read_bytes() for image in WRONG}
    right = dict(zip(WRONG, ("cat", "ghost-drop", "ghost-keep"), strict=False))
    answer = globals()[f"answered_in_{tool.replace('-', '_')}"](home / "audit" / tool, right)
    ghost("import", home / "audit", answer, "--out", home / "back.csv")
    back = {",".join([*row.values()][:3]) for row in rows_of(home / "back.csv")}
    assert back == set(ROUND_1.splitlines()[1:])


@pytest.mark.parametrize("out", ["photos/sent", "photos/cat/sent", "owls/sent"])
def test_an_export_may_not_go_inside_the_source_or_a_folder_linked_from_it(home, out):
    (home / "photos/owl").symlink_to((home / "photos/owl").rename(home / "owls"))
    with pytest.raises(GhostError, match="inside the source"):
        ghost("export", home / "audit", "--to", "cvat", "--out", home / out)
    assert not (home / out).exists()


@pytest.mark.parametrize("location", ["fashion", "{home}/gone"])
def test_an_export_needs_no_source_on_disk(home, monkeypatch, location):
    def open_with_location(folder, open_store=Store.open):
        store = open_store(folder)
        store.notes["source"]["location"] = location.format(home=home)
        return store

    monkeypatch.chdir(home)
    monkeypatch.setattr(Store, "open", open_with_location)
    ghost("export", "audit", "--to", "cvat", "--out", "fashion/sent")
    assert len(list((home / "fashion/sent/images").iterdir())) == len(WRONG)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", "{", "is not Label Studio's JSON"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>', "declares entities"),
        ("a.xml", '<a><image name="mine.png"/></a>', "did not write this image"),
        ("a.csv", "id,action,picture\ncat/002.png,keep,p0123456789abcdef", "made for other images"),
    ],
)
def test_a_file_from_elsewhere_is_named(home, name, text, message):
    with pytest.raises(GhostError, match=message):
        apply(home / "audit", typed(home, text, name), out=home / "fixed")
