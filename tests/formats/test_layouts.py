"""Data sets as people really have them: each reads as its clean twin, and is handed back so."""

import json

import pyarrow as pa
import pytest
from tiny_layouts import FLAT, LAYOUTS, PLAIN, POOLED, ROWS, images, table, tarred, zipped
from tiny_sources import (
    column,
    contents,
    encoded,
    image_table,
    pixels,
    skipped,
    write_files,
    write_shard,
)

from ghost import GhostError, apply
from ghost.files.fresh import CONTENT, LOCK
from ghost.formats import tree
from ghost.formats.fingerprint import source_fingerprint
from ghost.steps.decode import decode


def seen(store):
    """Each image's stem, told by its pixels, with its label and whether it is held out."""
    stems = {pixels(stem).tobytes(): stem for stem, *_ in ROWS}
    found = [stems[image.tobytes()] for image in store.images]
    assert all(stem in image for stem, image in zip(found, column(store, "id"), strict=True))
    return sorted(zip(found, column(store, "label"), ~store.is_train, strict=True))


def read(tmp_path, files, source=".", **options):
    return decode(str(write_files(tmp_path / "in", files) / source), tmp_path / "audit", **options)


def corrected(tmp_path, store, **options):
    """im0 and im5 change their class, and im1 is dropped."""
    ids = {stem: next(i for i in column(store, "id") if stem in i) for stem, *_ in ROWS}
    text = "id,action,label\n{im0},relabel,dog\n{im1},drop,\n{im5},relabel,cat\n".format(**ids)
    (tmp_path / "decisions.csv").write_text(text)
    apply(tmp_path / "audit", tmp_path / "decisions.csv", out=tmp_path / "new", **options)
    return tmp_path / "new"


FIXED = [
    (s, {"im0": "dog", "im5": "cat"}.get(s, label), held) for s, label, held in ROWS if s != "im1"
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_it_reads_as_its_twin_before_and_after_a_correction(tmp_path, layout):
    files, source = LAYOUTS[layout]
    store = read(tmp_path, files, source)
    assert (seen(store), skipped(store)) == (ROWS, {})
    again = decode(str(corrected(tmp_path, store)), tmp_path / "again")
    assert (seen(again), skipped(again)) == (FIXED, {})
    assert contents(tmp_path / "in") == files


def test_parquet_may_name_its_images(tmp_path):
    kind = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
    paths = pa.array([{"bytes": None, "path": f"/elsewhere/{name}"} for name in POOLED], kind)
    splits = ["test" if held else "train" for *_, held in ROWS]
    write_shard(
        tmp_path / "in/a.parquet",
        pa.table({"image": paths, "y": [r[1] for r in ROWS], "split": splits}),
    )
    store = read(tmp_path, POOLED, "a.parquet")
    assert (column(store, "id"), seen(store)) == (list(POOLED), ROWS)
    assert seen(decode(str(corrected(tmp_path, store)), tmp_path / "again")) == FIXED


def test_what_was_understood_is_said_and_an_unknown_split_is_left_out(tmp_path, capsys):
    files = images("{split}/{label}/{stem}.png", test="extra")
    assert len(read(tmp_path, files)) == 4
    told = capsys.readouterr().out
    assert (
        "train: 4 images" in told and "cat (2), dog (2)" in told and "'extra' is not train" in told
    )
    assert seen(read(tmp_path, files, split_column="none")) == [(*row[:2], False) for row in ROWS]


SETS = images("a/{split}/{label}/{stem}.png") | images("b/{split}/{label}/{stem}.png")
MASKS = POOLED | images("masks/{stem}.png") | {"a.csv": table("id,label", "{stem},{label}")}


@pytest.mark.parametrize(
    ("files", "source", "flag", "value"),
    [
        (SETS, ".", "subset", "b"),
        (MASKS, "a.csv", "image_root", "pictures"),
        (
            images("{split}/{label}/{stem}.png", test="bus") | {"car/cat/x.png": b""},
            ".",
            "class_level",
            1,
        ),
    ],
)
def test_an_ambiguous_layout_names_the_flag_that_settles_it(tmp_path, files, source, flag, value):
    with pytest.raises(GhostError, match=f"--{flag.replace('_', '-')}"):
        read(tmp_path, files, source)
    value = str(tmp_path / "in" / value) if flag == "image_root" else value
    assert len(read(tmp_path, files, source, **{flag: value})) == len(ROWS)


@pytest.mark.parametrize("has_card", [False, True])
def test_configurations_are_not_merged(tmp_path, has_card):
    pattern = "data/{}-{}.parquet" if has_card else "{}/{}-0.parquet"
    for name, split in [("big", "train"), ("small", "train"), ("small", "extra")]:
        write_shard(
            tmp_path / "in" / pattern.format(name, split), image_table("ab", label=[name, split])
        )
    configs = [{"config_name": name, "data_files": f"data/{name}-*"} for name in ("big", "small")]
    card = {"README.md": f"---\nconfigs: {json.dumps(configs)}\n---\n".encode()} if has_card else {}
    with pytest.raises(GhostError, match="--subset with one of 'big', 'small'"):
        read(tmp_path, card)
    store = read(tmp_path, card, subset="small")
    assert (column(store, "label"), len(skipped(store))) == (["small", "train"], 2)


def test_a_data_set_is_fetched_by_its_name(tmp_path, monkeypatch):
    home = tmp_path / "datasets--someone--pets"
    write_files(home, {"refs/main": b"a" * 40})
    write_files(home / "snapshots" / ("a" * 40), PLAIN)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    for name in ("someone/pets", "hf://datasets/someone/pets"):
        store = decode(name, tmp_path / "audit")
        assert (store.notes["name"], seen(store)) == ("pets", ROWS)
    with pytest.raises(GhostError, match="Hugging Face did not give"):
        decode("someone/else", tmp_path / "audit")


@pytest.mark.parametrize("cell", ["cat|dog", "cat;dog", '"[""cat"", ""dog""]"', "1,1"])
def test_a_stray_row_with_several_labels_is_left_out_of_a_set_of_classes(tmp_path, cell):
    text = (
        table("path,cat,dog", "pictures/{stem}.png,{cat},{dog}")
        if cell == "1,1"
        else table("path,label", "pictures/{stem}.png,{label}")
    )
    files = POOLED | {"x.png": encoded(pixels("x")), "a.csv": text + f"x.png,{cell}\n".encode()}
    assert skipped(read(tmp_path, files, "a.csv")) == {
        "x.png": "several labels on one image, in a set of classes (--task tags reads tags)"
    }


def test_a_missing_file_is_not_taken_for_its_namesake(tmp_path):
    text = table("path,label", "/old/{label}/{stem}.png,{label}") + b"/old/dog/im0.png,dog\n"
    store = read(tmp_path, images("{label}/{stem}.png") | {"a.csv": text}, "a.csv")
    assert skipped(store) == {"/old/dog/im0.png": "the file does not exist"}


def test_companions_go_with_their_image(tmp_path):
    notes = {
        name.replace(".png", suffix): b"" for name in PLAIN for suffix in (".txt", ".png.json")
    }
    new = corrected(tmp_path, read(tmp_path, PLAIN | notes | {"train/dog/im0.txt": b"another's"}))
    assert {name for name in contents(new) if "im0" in name or "im1" in name} == {
        f"train/dog/im0{ending}" for ending in (".txt", "-2.png", "-2.txt", "-2.png.json")
    }
    text = table("image,mask,label", "pictures/{stem}.png,masks/{stem}.png,{label}")
    new = corrected(tmp_path / "2", read(tmp_path / "2", MASKS | {"a.csv": text}, "a.csv"))
    assert sorted(path.stem for path in (new / "masks").iterdir()) == [row[0] for row in FIXED]


@pytest.mark.parametrize("link", ["hard", "symbolic"])
def test_a_dry_run_writes_nothing_and_links_take_no_room(tmp_path, link, capsys):
    store = read(tmp_path, PLAIN)
    assert not corrected(tmp_path, store, dry_run=True).exists()
    assert "train/cat/im0.png (cat → dog, to train/dog/im0.png" in capsys.readouterr().out
    assert (corrected(tmp_path, store, link=link) / "train/dog/im0.png").samefile(
        tmp_path / "in/train/cat/im0.png"
    )


def test_out_spares_the_source_and_the_working_folder_and_clears_a_killed_run(
    tmp_path, monkeypatch
):
    (write_files(tmp_path / "in", ["cat/a.png"]) / "dog").symlink_to(
        write_files(tmp_path / "far", ["b.png"])
    )
    decode(str(tmp_path / "in"), tmp_path / "audit")
    with pytest.raises(GhostError, match="inside the source"):
        apply(tmp_path / "audit", out=tmp_path / "far/new", merge="cat=dog")
    write_files(tmp_path / ".partial-0", {LOCK: b"", f"{CONTENT}/a.png": b"half"})
    (here := tmp_path / "here").mkdir()
    monkeypatch.chdir(here)
    inode = here.stat().st_ino
    apply(tmp_path / "audit", out=".", merge="cat=dog")
    assert (here.stat().st_ino, len(list(here.glob("dog/*")))) == (inode, 2)
    assert not list(tmp_path.glob(".partial*"))


@pytest.mark.parametrize("pack", [zipped, lambda files: tarred(files, "w:gz")], ids=["zip", "tgz"])
def test_an_archives_limits_and_damage_are_named(tmp_path, monkeypatch, pack, request):
    name = f"a.{request.node.callspec.id}"
    monkeypatch.setattr(tree, "GROWTH_LIMIT_FROM", 0)
    monkeypatch.setattr(tree, "MAX_MEMBERS", 8)
    for content, message in [
        (pack(PLAIN | {"a.bmp": bytes(2_000_000)}), "100 times its size"),
        (pack(PLAIN | FLAT), "limit of 8 files"),
        (pack(PLAIN)[:700], "is damaged"),
    ]:
        with pytest.raises(GhostError, match=message):
            read(tmp_path, {name: content}, name)


@pytest.mark.parametrize("layout", ["kaggle", "tiny imagenet", "zip", "webdataset"])
def test_a_change_to_any_file_is_noticed(tmp_path, layout):
    files = LAYOUTS[layout][0]
    states = {source_fingerprint(str(write_files(tmp_path, files)))}
    for name, content in files.items():
        states.add(source_fingerprint(str(write_files(tmp_path, {name: content + b"\n"}))))
    assert len(states) == len(files) + 1


def test_a_class_called_unknown_is_a_class_beside_any_table(tmp_path):
    files = images("{label}/{stem}.png") | {"unknown/x.png": POOLED["pictures/im0.png"]}
    assert read(tmp_path, files | {"notes.csv": b"a,b\n1,2\n"}).classes == ["cat", "dog", "unknown"]
