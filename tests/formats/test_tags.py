"""Tags are read in every spelling, and written back in the same one."""

import numpy as np
import pytest
from round_trips import contents_of, edited_copy, read_copy
from tiny_layouts import as_npz
from tiny_sources import contents, write_files
from tiny_tags import (
    FILES,
    MARKS,
    NUMBERED_TAG_LAYOUTS,
    NUMBERS,
    STACK,
    TAG_LAYOUTS,
    TAGS,
    table,
)

from ghost import GhostError
from ghost.dataset.columns import ReadOptions
from ghost.dataset.edits import Add, Relabel, Remove
from ghost.dataset.listing import listing_of
from ghost.dataset.tag_spelling import spelling_of
from ghost.formats.source import find_source
from ghost.formats.writing import write_source

EVERY = TAG_LAYOUTS | NUMBERED_TAG_LAYOUTS


def source_of(tmp_path, layout, **options):
    files, name = layout
    return find_source(str(write_files(tmp_path / "in", files) / name), ReadOptions(**options))


def lines_after(tmp_path, layout, *edits):
    source = source_of(tmp_path, layout)
    write_source(source, source.read(), edits, tmp_path / "new")
    return (tmp_path / "new" / layout[1]).read_text().splitlines()


@pytest.mark.parametrize("layout", EVERY)
def test_each_spelling_is_read_and_takes_random_edits(tmp_path, layout):
    source = source_of(tmp_path, EVERY[layout])
    meant = TAGS if layout in TAG_LAYOUTS else [[*map(str, row)] for row in NUMBERS]
    assert source.read().tagging.of_images == meant and not listing_of(source.read()).problems
    for seed in range(4):
        model, edits = edited_copy(source.path, tmp_path / str(seed), seed)
        assert {Add, Remove} <= set(map(type, edits))
        assert read_copy(tmp_path / str(seed), task="tags") == contents_of(model), seed
    assert contents(tmp_path / "in") == EVERY[layout][0]


@pytest.mark.parametrize(
    ("layout", "gained", "emptied"),
    [
        ("joined by ', '", '"tree, sea"', ""),
        ("joined by ' '", "tree sea", ""),
        ("JSON", '"[""tree"", ""sea""]"', "[]"),
        ("Python", "\"['tree', 'sea']\"", "[]"),
        ("NumPy's print", "['tree' 'sea']", "[]"),
        ("Label Studio's choices", '"{""choices"": [""tree"", ""sea""]}"', ""),
        ("true and false", "True,False,True", "False,False,False"),
        ("ticks", "1,,1", ",,"),
        ("CelebA's signs", "1,-1,1", "-1,-1,-1"),
    ],
)
def test_only_the_edited_cells_change_and_keep_their_style(tmp_path, layout, gained, emptied):
    lines = EVERY[layout][0]["a.csv"].decode().splitlines()
    lines[2], lines[5] = f"im1.png,{gained}", f"im4.png,{emptied}"
    assert lines_after(tmp_path, EVERY[layout], Add("im1.png", "sea"), Remove("im4.png#0")) == lines


def test_rows_of_tags_come_and_go_and_an_image_without_any_keeps_one(tmp_path):
    layout = EVERY["a row for each"]
    lines = lines_after(tmp_path, layout, Add("im3.png", "sea"), Remove("im4.png#0"))
    before = set(layout[0]["a.csv"].decode().splitlines())
    assert before - set(lines) == {"im3.png,,", "im4.png,sea,s"}
    assert set(lines) - before == {"im3.png,sea,", "im4.png,,"}


def test_an_unknown_tag_is_neither_absent_nor_written_over(tmp_path):
    marks = ["1,,0", "-1,1,1", ",,", *["1,1,0"] * 7]
    layout = table("path,a,b,c", map(",".join, zip(FILES, marks, strict=True)))
    listing = listing_of(source_of(tmp_path, layout).read())
    assert (listing.labels[:2], listing.unknown_tags[:2]) == (["a", "b|c"], ["b", "a"])
    assert listing.problems == {2: "its tags are unknown"}
    lines = lines_after(tmp_path, layout, Add("im0.png", "c"), Add("im1.png", "a"))
    assert lines[1:4] == ["im0.png,1,,1", "im1.png,1,1,1", "im2.png,,,"]

    arrays = {"b.npz": as_npz(x=STACK, y=np.where(np.eye(10, 3), np.nan, MARKS))}, "b.npz"
    assert source_of(tmp_path, arrays).read().tagging.unknown == {0: ["0"], 1: ["1"], 2: ["2"]}


def test_a_split_without_any_tag_is_not_taken_for_empty_images(tmp_path):
    lines = [f"{f},{'|'.join(t)},train" for f, t in zip(FILES[:8], TAGS, strict=False)]
    layout = table("path,tags,split", [*lines, "im8.png,,test", "im9.png,,test"])
    assert list(listing_of(source_of(tmp_path, layout).read()).problems) == [8, 9]


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        (["cat,in", "cat,out", "dog,in", "dog,out"], ["cat", "in"]),  # none stands alone
        (["sea; sky, tree", "sea; sky", "sky; tree", "sea; tree"], ["sea", "sky", "tree"]),
        (['["a, b", "c"]', '["c"]', "[]"], ["a, b", "c"]),
        (["red apple", "green apple", "red pepper", "green pepper"], None),
        (
            [f"{a} wood{b}" for a in ("haze", "sun") for b in ("", " road", " sea", " road sea")],
            ["haze", "wood"],
        ),
        (["joker", *(f"{n} of {suit}" for n in "23456789" for suit in "abcd")], None),
        (["Orange", "Juice", "Orange Juice", "Milk"], None),
        (["tench, Tinca tinca", "goldfish, Carassius auratus", "kite"], None),
        (["1,0", "1,5", "2,0", "2,5"], None),
        (["(0, 10]", "(10, 20]", "[other]"], None),
    ],
)
def test_classes_are_told_from_tags(labels, words):
    spelling = spelling_of(labels * 2)
    assert (spelling and spelling.words(labels[0])) == words


def test_the_task_can_be_given(tmp_path):
    assert source_of(tmp_path, EVERY["joined by ';'"], task="classes").read().tagging is None
    stray = table("path,label", ["im0.png,a|b", "im1.png,a", "im2.png,b", "im3.png,b"])
    assert "--task tags" in listing_of(source_of(tmp_path, stray).read()).problems[0]
    assert source_of(tmp_path, stray, task="tags").read().image_labels() == ["a|b", "a", "b", "b"]


def test_an_odd_mark_is_named_and_does_not_lose_its_column(tmp_path):
    lines = [f"{file},1e0,1.00,0" for file in FILES * 2]
    assert source_of(tmp_path, table("path,a,b,c", lines)).read().image_labels()[0] == "a|b"
    with pytest.raises(GhostError, match="column 'b' seems to be a tag's, but holds '#REF!'"):
        source_of(tmp_path, table("path,a,b,c", [*lines, "x.png,1,#REF!,0"])).read()


def test_rows_that_deny_a_tag_are_refused(tmp_path):
    lines = (f"{file},{tag},{int(tag == 'a')}" for file in FILES for tag in "ab")
    with pytest.raises(GhostError, match="'Confidence' seems to deny"):
        source_of(tmp_path, table("path,label,Confidence", lines)).read()


@pytest.mark.parametrize(
    ("header", "cells", "both"),
    [("label", ("cat", "dog"), "cat|dog"), ("dog,cat", ("0,1", "1,0"), "1,1")],
)
def test_a_table_of_classes_can_say_that_both_are_right(tmp_path, header, cells, both):
    layout = table(f"path,{header}", (f"{f},{cells[n % 2]}" for n, f in enumerate(FILES)))
    assert source_of(tmp_path, layout).read().holds_two_labels
    lines = lines_after(tmp_path, layout, *(Relabel(file, "cat|dog") for file in FILES[:3]))
    assert lines[1:5] == [*(f"{file},{both}" for file in FILES[:3]), f"im3.png,{cells[1]}"]
