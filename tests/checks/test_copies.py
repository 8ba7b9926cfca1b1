"""Finding copies, with no labels."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageOps
from scenes import scene, scenes
from tiny_sources import encoded

from ghost import GhostError, find_copies, find_flaws
from ghost.bench import faults
from ghost.checks.copies import find_pairs
from ghost.checks.pictures import Pictures
from ghost.checks.spares import spare_copies
from ghost.steps.decode import decode

PIXELS = {"backbone": "small", "cores": 1}


def originals(images, **settings):
    found = find_copies(images, **PIXELS | settings)["copy_of"].to_pylist()
    return [None if name is None else int(name) for name in found]


@pytest.fixture(scope="module")
def garments(tmp_path_factory):
    images = decode("fashion-sample", tmp_path_factory.mktemp("sample")).images
    return [Image.fromarray(image[..., 0]) for image in images[:600]]


def test_every_kind_of_edit_is_found_and_nothing_else():
    random = np.random.default_rng(0)
    edits = [
        *faults.EDITS[:-1],
        ImageOps.grayscale,
        lambda picture: ImageEnhance.Brightness(picture).enhance(1.5),
        lambda picture: ImageOps.pad(picture, (160, 160)),
        lambda picture: ImageOps.mirror(picture.rotate(90, expand=True).crop((5, 20, 105, 150))),
    ]
    copies = [
        edit(scene(seed), random) if edit in faults.EDITS else edit(scene(seed))
        for seed, edit in enumerate(edits)
    ]
    expected = [*range(len(edits))]
    assert originals(scenes(len(edits) + 3) + copies) == [*expected, None, None, None, *expected]


def test_in_a_larger_set_crops_are_found_through_their_features():
    images = [*scenes(45), scene(7).crop((50, 30, 160, 115)), ImageOps.mirror(scene(9))]
    features = np.random.default_rng(0).normal(size=(47, 64))
    features[45] = features[7] + 0.3 * features[45]
    found = originals(images, features=features)
    assert {row: of for row, of in enumerate(found) if of} == {7: 7, 9: 9, 45: 7, 46: 9}


def test_the_same_background_with_another_object_is_no_copy():
    views = []
    for place in range(4):
        view = scene(0).copy()
        view.paste(scene(place + 1).resize((28, 28)), (15 + 32 * place, 45))
        views.append(view)
    assert originals(views) == [None] * 4


def test_the_same_object_before_another_background_is_no_copy():
    views = [picture.copy() for picture in scenes(3)]
    for view in views:
        view.paste(scene(9).resize((110, 90)), (25, 15))
    assert originals(views) == [None] * 3


def test_a_defect_that_shows_only_at_full_size_makes_another_picture(tmp_path):
    boards = [scene(seed).resize((1200, 900)) for seed in (0, 0, 1)]
    ImageDraw.Draw(boards[1]).rectangle((600, 450, 604, 454), "white")
    boards.append(Image.open(io.BytesIO(encoded(boards[2], "JPEG", quality=40))))
    paths = [tmp_path / f"{name}.png" for name in "abcd"]
    for board, path in zip(boards, paths, strict=True):
        board.save(path, compress_level=0)
    found = find_copies(paths, **PIXELS).to_pydict()
    assert (found["copy_group"], found["related_group"]) == ([None, None, 0, 0], [0, 0, 1, 1])
    exports = [paths[n].rename(tmp_path / f"a_png.rf.{n:032x}.png") for n in (0, 1)]
    assert find_copies([*exports, paths[2]], **PIXELS)["copy_group"].to_pylist() == [0, 0, None]


def test_small_grey_copies_are_found_and_look_alike_garments_are_not(garments):
    random = np.random.default_rng(0)
    edits = (faults.resized, faults.mirrored, faults.turned, faults.rotated) * 10
    found = originals(garments + [e(garments[row], random) for row, e in enumerate(edits)])
    assert sum(of == row for row, of in enumerate(found[600:])) >= 36
    assert found[40:600] == [None] * 560


def test_enlarged_pictures_are_compared_at_the_size_that_they_had(garments):
    copies = [garment.rotate(8, Image.Resampling.BILINEAR) for garment in garments[:10]]
    found = originals([picture.resize((100, 100)) for picture in garments[:50] + copies])
    assert sum(of == row for row, of in enumerate(found[50:])) >= 8
    assert found[10:50] == [None] * 40


def test_a_group_larger_than_any_list_of_neighbours_is_still_one():
    small = [picture.resize((48, 48)) for picture in scenes(45)]
    angles = (1, 2, 3, -10, -11, -12, 10, 11, 12)
    found = originals(small + [small[0].rotate(a, Image.Resampling.BICUBIC) for a in angles])
    assert found == [0, *[None] * 44, *[0] * 9]


def test_identical_blanks_are_each_paired_once_with_a_preferred_one():
    images, digests = np.zeros((5000, 28, 28, 1), np.uint8), np.zeros(5000, np.uint64)
    pictures = Pictures(images, images.__getitem__, 28, digests)
    found = find_pairs(pictures, None, np.arange(5000) >= 70, [""] * 5000, cores=1)
    assert len(found.pairs) == 4999
    assert (found.pairs == 70).any(axis=1).all()


@pytest.mark.filterwarnings("error")
def test_flat_and_nearly_flat_pictures_are_no_copies_of_each_other():
    images = [Image.new("L", (32, 32), shade) for shade in (0, 1, 128, 255, 0, 0)]
    ImageDraw.Draw(images[4]).point((3, 3), 255)
    ImageDraw.Draw(images[5]).point((16, 20), 255)
    assert originals(images) == [None] * 6


def test_any_source_will_do_without_labels(tmp_path):
    images = [scene(0), scene(1), ImageOps.mirror(scene(0))]
    (tmp_path / "flat").mkdir()
    paths = [tmp_path / "flat" / f"{name}.png" for name in "abc"]
    for image, path in zip(images, paths, strict=True):
        image.save(path)
    (tmp_path / "t.csv").write_text("path\nflat/a.png\nflat/b.png\nflat/c.png\n")
    np.savez(tmp_path / "x.npz", images=np.stack(images))
    table = pa.table({"image": [encoded(np.asarray(image)) for image in images]})
    pq.write_table(table, tmp_path / "t.parquet")
    files = [tmp_path / name for name in ("flat", "t.csv", "x.npz", "t.parquet")]
    for source in (*files, paths, np.stack(images), table, [(image, "x") for image in images]):
        assert find_copies(source, **PIXELS)["copy_group"].to_pylist() == [0, None, 0]
    assert find_copies(files[0], **PIXELS)["copy_of"].to_pylist() == ["a.png", None, "a.png"]

    paths[1].write_bytes(b"not an image")
    with pytest.warns(UserWarning, match=r"1 left unchecked, such as b\.png"):
        assert find_flaws(files[0])["flaws"].to_pylist() == [[], None, []]


def test_bad_input_is_named(tmp_path):
    for source in (tmp_path, []):
        with pytest.raises(GhostError, match=r"no usable images|is empty"):
            find_copies(source, **PIXELS)
    with pytest.raises(GhostError, match=r"shape \[2, D\]"):
        find_copies(scenes(2), features=np.ones((3, 4)))


@pytest.mark.parametrize(
    ("leaks_only", "is_kept", "spares"),
    [
        (False, {}, [1, 2, 4]),
        (False, {0: False, 3: False}, [2]),
        (False, {2: True}, [0, 1, 4]),
        (True, {}, [2]),
        (True, {0: False, 1: False}, []),
        (True, {2: True}, []),
    ],
)
def test_one_of_each_picture_always_stays(leaks_only, is_kept, spares):
    groups, is_train = [np.arange(3), np.arange(3, 5)], np.arange(5) < 2
    assert spare_copies(groups, is_train, leaks_only, is_kept) == spares
