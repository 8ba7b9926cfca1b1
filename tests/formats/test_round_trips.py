"""For random edits of every format, the copy holds the source with exactly those edits."""

import shutil

import pyarrow.parquet as pq
import pytest
from round_trips import contents_of, edited_copy, model_of, read_copy
from tiny_layouts import (
    LAYOUTS,
    OTHER_LAYOUTS,
    PLAIN,
    POOLED,
    ROWS,
    as_parquet,
    named,
    table,
    zipped,
)
from tiny_sources import contents, write_files

from ghost import GhostError
from ghost.dataset.columns import ReadOptions
from ghost.dataset.edits import DropImage, MoveToSplit, Relabel, Remove
from ghost.formats import folder
from ghost.formats.source import find_source
from ghost.formats.tree import open_archive
from ghost.formats.writing import write_source

EVERY = LAYOUTS | OTHER_LAYOUTS


@pytest.mark.parametrize("layout", EVERY)
def test_a_copy_stands_alone_and_differs_by_exactly_its_edits(tmp_path, layout):
    files, name, options = (*EVERY[layout], {})[:3]
    source = write_files(tmp_path / "in", files) / name
    before = model_of(find_source(str(source), ReadOptions(**options)).read())
    copies = [edited_copy(source, tmp_path / str(seed), seed, **options) for seed in range(5)]
    assert contents(tmp_path / "in") == files
    shutil.rmtree(tmp_path / "in")
    for seed, (model, _) in enumerate(copies):
        is_resplit = any(x["split"] != before[image]["split"] for image, x in model.items())
        # New splits are laid out so that they need no flag to be read.
        flags = {k: v for k, v in options.items() if k == "subset" or not is_resplit}
        assert read_copy(tmp_path / str(seed), **flags) == contents_of(model), seed
    assert any(isinstance(edit, MoveToSplit) for _, edits in copies for edit in edits)


def test_a_built_in_set_takes_every_edit(tmp_path):
    model, _ = edited_copy("fashion-sample", tmp_path / "new", 1)
    assert read_copy(tmp_path / "new") == contents_of(model)


def write(path, out, *edits):
    source = find_source(str(path))
    return write_source(source, source.read(), edits, out)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (
            lambda plan: plan.pop("train/dog/im1.png"),
            "im1.png should be in train with 'dog', but is missing",
        ),
        (lambda plan: plan.update({"test/cat/x.png": b"x"}), "x.png should not be there"),
        (
            lambda plan: plan.update({"test/dog/x.png": plan.pop("train/dog/im0.png")}),
            "im0.png should be in train with 'dog', but is in test with 'dog'",
        ),
    ],
)
@pytest.mark.parametrize("out_exists", [False, True])
def test_a_copy_that_is_not_what_was_meant_is_not_kept(
    tmp_path, monkeypatch, fault, message, out_exists
):
    def faulty_plan(job):
        plan, moved = real(job)
        fault(plan)
        return plan, moved

    real = folder.folder_plan
    monkeypatch.setattr(folder, "folder_plan", faulty_plan)
    (tmp_path / "new").mkdir() if out_exists else None
    with pytest.raises(GhostError, match=message):
        write(
            write_files(tmp_path / "in", PLAIN),
            tmp_path / "new",
            Relabel("train/cat/im0.png", "dog"),
        )
    assert {path.name for path in tmp_path.glob("*")} == {"in", "new" if out_exists else "in"}
    assert not contents(tmp_path / "new")


@pytest.mark.parametrize("victim", ["LICENSE", "train/dog/im3.png"])
def test_a_file_that_vanishes_during_the_copy_stops_it(tmp_path, monkeypatch, victim):
    def copy_and_lose(original, target):
        (tmp_path / "in" / victim).unlink(missing_ok=True)
        return real(original, target)

    real = shutil.copyfile
    write_files(tmp_path / "in", PLAIN | {"LICENSE": b"", "A": b""})
    monkeypatch.setattr(shutil, "copyfile", copy_and_lose)
    with pytest.raises(GhostError, match=f"{victim} vanished"):
        write(tmp_path / "in", tmp_path / "new")
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


@pytest.mark.parametrize("is_packed", [False, True])
def test_hidden_settings_are_copied_but_not_history_caches_or_litter(tmp_path, is_packed):
    kept = [".gitattributes", ".dvc/config", ".dvcignore", "train/.gitignore"]
    left = [".git/HEAD", ".dvc/cache/ab", ".DS_Store", "train/cat/._im0.png", "test/dog/.gitkeep"]
    files = PLAIN | dict.fromkeys(kept + left, b"x")
    write_files(tmp_path / "in", {"a.zip": zipped(files)} if is_packed else files)
    new = write(tmp_path / "in", tmp_path / "new", DropImage("test/dog/im5.png")).folder
    found = open_archive(new / "a.zip").members if is_packed else contents(new)
    assert set(found) - set(PLAIN) == set(kept)


def test_absolute_paths_lead_into_the_copy(tmp_path):
    text = table("path,label", f"{tmp_path}/in/pictures/{{stem}}.png,{{label}}")
    write(write_files(tmp_path / "in", POOLED | {"a.csv": text}), tmp_path / "new")
    assert (tmp_path / "new/a.csv").read_bytes() == text.replace(b"/in/", b"/new/")

    def path(stem, *_):
        return {"bytes": None, "path": f"{tmp_path}/in/pictures/{stem}.png"}

    shard = as_parquet(ROWS, None, False, image=path, label=named)
    write(write_files(tmp_path / "in", {"a.parquet": shard}) / "a.parquet", tmp_path / "other")
    paths = [
        cell["path"] for cell in pq.read_table(tmp_path / "other/a.parquet")["image"].to_pylist()
    ]
    assert paths == [f"{tmp_path}/other/{name}" for name in POOLED]
    assert contents(tmp_path / "other").items() >= POOLED.items()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (Remove("train/cat/im0.png"), "cannot be written as class folders"),
        (Relabel("train/cat/im0.png", "../../x"), "outside the copy"),
        (DropImage("im9.png"), "has no 'im9.png'"),
        (MoveToSplit("train/cat/im0.png", "extra"), "not 'extra'"),
    ],
)
def test_an_edit_that_cannot_be_made_is_refused(tmp_path, edit, message):
    with pytest.raises(GhostError, match=message):
        write(write_files(tmp_path / "in", PLAIN), tmp_path / "new", edit)
