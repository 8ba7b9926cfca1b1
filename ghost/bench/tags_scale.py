"""Runs `check_labels` on synthetic tags, in a process whose time and memory are measured."""

import sys

import numpy as np

from ghost.api.check_labels import check_labels

WIDTH, TAGS_AN_IMAGE, FLIPPED_SHARE = 384, 2.5, 0.08


def synthetic_tags(rows: int, tags: int) -> tuple[np.ndarray, np.ndarray]:
    """Features that are the sum of an image's tags and of noise, and tags with some errors."""
    random = np.random.default_rng(0)
    matrix = random.random((rows, tags), np.float32) < TAGS_AN_IMAGE / tags
    features = random.standard_normal((rows, WIDTH), np.float32)
    features += matrix @ (0.35 * random.standard_normal((tags, WIDTH), np.float32))
    flipped = np.flatnonzero(random.random(rows) < FLIPPED_SHARE)
    matrix[flipped, random.integers(tags, size=len(flipped))] ^= True
    return features, matrix


if __name__ == "__main__":
    vectors, given = synthetic_tags(*map(int, sys.argv[1:]))
    check_labels(given, features=vectors)
