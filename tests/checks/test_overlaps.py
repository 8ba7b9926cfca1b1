"""Which boxes overlap, and what a pile of them costs."""

import tracemalloc

import numpy as np

from ghost.checks.geometry import find_box_flaws
from ghost.dataset.overlaps import overlap_groups, overlapping_pairs


def test_the_pairs_are_those_whose_pixels_meet():
    random = np.random.default_rng(0)
    images, boxes = random.integers(0, 3, 90), random.integers(0, (30, 30, 9, 9), (90, 4))
    pixels = [{(x + i, y + j) for i in range(w) for j in range(h)} for x, y, w, h in boxes]
    expected = {
        (a, b): len(pixels[a] & pixels[b]) / len(pixels[a] | pixels[b])
        for a in range(90)
        for b in range(a + 1, 90)
        if images[a] == images[b] and pixels[a] & pixels[b]
    }
    found = {
        tuple(sorted(pair)): share
        for pairs, shares in overlapping_pairs(images, boxes)
        for pair, share in zip(pairs.tolist(), shares, strict=True)
    }
    assert found == expected
    groups = overlap_groups(images, boxes)
    assert all(groups[a] == groups[b] >= 0 for a, b in expected)
    assert set(np.flatnonzero(groups >= 0)) == {row for pair in expected for row in pair}


def test_a_pile_of_boxes_takes_memory_in_step_with_their_number():
    images, boxes = np.zeros(2000, int), np.tile([10.0, 10, 20, 20], (2000, 1))
    tracemalloc.start()
    groups, flaws = overlap_groups(images, boxes), find_box_flaws(images, boxes, boxes / 99, images)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert not groups.any()
    assert flaws["boxed_twice"].all()
    assert peak < 2000 * 2000  # the pairs alone would take eight times this
