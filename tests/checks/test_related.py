"""Related images: told from copies, and found by their looks or their names."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from scenes import scene, scenes

from ghost.checks.confirm import MATCH
from ghost.checks.copies import PAIR, _joining, find_pairs
from ghost.checks.grouping import copy_groups
from ghost.checks.names import Names
from ghost.checks.pictures import Pictures
from ghost.checks.proof import proved_copies
from ghost.checks.related import next_frames


def found_in(images, paths=None, features=None, side=80):
    pixels = np.stack([np.asarray(image.resize((side, side))) for image in images])
    digests = np.unique(pixels, axis=0, return_inverse=True)[1]
    read = None if features is None else features.__getitem__
    pictures, paths = (
        Pictures(pixels, pixels.__getitem__, side, digests),
        paths or [""] * len(images),
    )
    found = find_pairs(pictures, read, np.ones(len(images), bool), paths, 1)
    return found.copy_groups.tolist(), found.related_groups.tolist()


def with_ball(picture, x, size=14):
    picture = picture.copy()
    ImageDraw.Draw(picture).ellipse((x, 50, x + size, 50 + size), "white")
    return picture


def test_frames_in_which_a_small_thing_moves_are_related_and_a_mirrored_one_is_a_copy():
    frames = [with_ball(scene(0), x) for x in (30, 60, 90)]
    copies, related = found_in([*frames, ImageOps.mirror(frames[0]), scene(1), scene(2)])
    assert copies == [0, -1, -1, 0, -1, -1]
    assert related == [0, 0, 0, 0, -1, -1]


def test_near_identical_frames_of_a_named_clip_are_no_copies_unless_they_are_identical():
    images = [scene(0), scene(0).point(lambda value: value * 0.97), *scenes(4)[1:], scene(3)]
    assert found_in(images)[0] == [0, 0, -1, -1, 1, 1]
    paths = [
        "v/clip1_01.jpg",
        "v/clip1_02.jpg",
        "v/clip1_90.jpg",
        "a.jpg",
        "frame1.png",
        "frame2.png",
    ]
    assert found_in(images, paths) == ([-1, -1, -1, -1, 0, 0], [0, 0, 0, -1, 1, 1])


def with_flipped_parts(picture):
    picture = picture.copy()
    for box in ((0, 0, 70, 60), (80, 40, 160, 120)):
        picture.paste(ImageOps.flip(picture.crop(box)), box)
    return picture


def test_exports_of_one_file_are_copies_only_if_the_pictures_bear_the_name_out():
    images = [*scenes(24), *map(with_flipped_parts, scenes(3)), scene(50)]
    stems = [f"{chr(97 + n)}_jpg" for n in (*range(24), 0, 1, 2, 3)]
    paths = [f"{stem}.rf.{n:032x}.jpg" for n, stem in enumerate(stems)]
    assert found_in(images, paths, side=40)[0] == [0, 1, 2, *[-1] * 21, 0, 1, 2, -1]
    assert found_in(images, side=40)[0] == [-1] * 28


def test_close_features_relate_two_pictures_only_if_their_outlines_agree():
    grain = np.random.default_rng(0).normal(0, 40, (2, 120, 160, 1))
    soft = np.asarray(scene(0).resize((12, 9)).resize((160, 120), Image.Resampling.BICUBIC))
    scans = [Image.fromarray((soft + each).clip(0, 255).astype(np.uint8)) for each in grain]
    images, features = [*scans, *scenes(23)[1:]], np.random.default_rng(1).normal(size=(24, 64))
    assert found_in(images, features=features)[1] == [-1] * 24
    features[[1, 3]] = features[[0, 2]] + 0.3 * features[[1, 3]]
    assert found_in(images, features=features) == ([-1] * 24, [0, 0, *[-1] * 22])


@pytest.mark.parametrize(
    ("a", "b", "is_one_clip"),
    [
        ("train/cat/clip3_0001.jpg", "val/cat/clip3_0002.jpg", True),
        ("images/train/Video 7/000.png", "images/valid/Video 7/031.png", True),
        ("yard_mp4-4_jpg.rf.0123abcd.jpg", "yard_mp4-19_jpg.rf.9876fedc.jpg", True),
        ("dive2\\frame_10.jpg", "dive2\\frame_11.jpg", True),
        ("clip3_0001.jpg", "clip4_0001.jpg", False),
        ("paper_clip_001.jpg", "paper_clip_002.jpg", False),
        ("video1/cat/IMG_0001.jpg", "video1/cat/IMG_0002.jpg", False),
        ("cat/frame_1.jpg", "cat/frame_2.jpg", False),
        ("n01440764_10026.JPEG", "n01440764_10027.JPEG", False),
        ("train/1", "train/2", False),
    ],
)
def test_which_names_tell_of_one_clip(a, b, is_one_clip):
    clips = Names.read([a, b]).clips
    assert (clips[0] == clips[1] >= 0) == is_one_clip


def test_a_numbered_series_is_chained_only_if_its_order_follows_its_looks():
    names = Names.read([f"x_{n}.jpg" for n in range(60)])

    def chained(places):
        def distances(pairs):
            return np.abs(np.subtract(*places[pairs].T))

        return next_frames(names, distances, lambda pairs: distances(pairs) / 4).tolist()

    walk = np.arange(60) + 50 * (np.arange(60) > 29)  # a cut, after frame 29
    assert chained(walk) == [[n, n + 1] for n in range(59) if n != 29]
    assert chained(np.random.default_rng(0).permutation(60)) == []


def proved(*matches):
    found = np.array([((a, b), mismatch, 0, 0, 0, 0, 0) for a, b, mismatch in matches], MATCH)
    is_close, may_be_copies = found["mismatch"] < 0.06, found["mismatch"] < 0.04
    return found["pair"][proved_copies(found, is_close, may_be_copies, 60)].tolist()


def test_copies_must_stand_apart_from_their_look_alikes():
    assert proved((0, 1, 0.02), (1, 2, 0.03), (2, 3, 0.2)) == [[0, 1], [1, 2]]
    assert proved((0, 1, 0.02), (1, 2, 0.03), (2, 3, 0.05)) == []
    assert proved((0, 1, 0.004), (1, 2, 0.03), (2, 3, 0.05)) == [[0, 1]]


def test_neither_a_crowd_nor_a_drifting_chain_is_one_picture():
    assert proved((0, 1, 0.001), *((n, n + 1, 0.02) for n in range(1, 40))) == [[0, 1]]
    assert proved(*((n, n + 1, 0.02) for n in range(5)), (0, 5, 0.3)) == []


def test_a_match_proves_nothing_where_different_pictures_often_match_as_well():
    pairs = (50, 51, 0.02), (52, 53, 0.006)
    assert proved(*pairs) == [[50, 51], [52, 53]]
    assert proved(*pairs, *((n, n + 1, 0.02) for n in range(40))) == [[52, 53]]


def test_a_grainy_picture_is_a_copy_in_the_same_frame_and_a_second_shot_if_nudged():
    def grainy(picture):
        grain = np.random.default_rng(0).normal(0, 6, (120, 160, 1))
        return Image.fromarray((np.asarray(picture) + grain).clip(0, 255).astype(np.uint8))

    nudged = scene(1).resize((160, 120), Image.Resampling.BICUBIC, (1, 1, 160, 120))
    images = [scene(0), grainy(scene(0)), scene(1), grainy(nudged)]
    assert found_in(images, side=128) == ([0, 0, -1, -1], [0, 0, 1, 1])


def test_overlapping_tiles_are_related_and_a_crop_is_a_copy():
    images = [scene(0).crop((x, 0, x + 120, 120)) for x in (0, 14)]
    images += [scene(1), scene(1).crop((30, 0, 160, 100))]
    assert found_in(images) == ([-1, -1, 0, 0], [0, 0, 1, 1])


def test_a_chain_through_much_of_the_set_is_cut_but_never_between_copies():
    alike = np.array([((n, n + 1), 0.9, False) for n in range(199) if n != 149], PAIR)
    kept, cut_chains = _joining(400, np.array([((0, 140), 1, True)], PAIR), alike)
    groups = copy_groups(400, kept["pair"])
    assert cut_chains == 1
    assert np.bincount(groups[:150]).max() == 32
    assert groups[0] == groups[140]
    assert len(set(groups[150:200])) == 1
