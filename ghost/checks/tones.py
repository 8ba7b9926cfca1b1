"""Undoing a change of colour between two aligned pictures."""

import numpy as np

from ghost.checks.alignment import is_shared
from ghost.checks.resample import greys, grid, sampled

SAMPLES_ACROSS = 40
KNOTS = np.array([0, 40, 85, 130, 170, 210], np.float32)
RIDGE = 1.0


def in_like_tones(pairs: np.ndarray, warps: np.ndarray) -> np.ndarray:
    """The greys of uint8 [2, pairs, side, side, channels], one of each pair in the other's tones.

    It is the one that can be made most like the other, which a clipped picture cannot.
    """
    channels = pairs.transpose(0, 1, 4, 2, 3).astype(np.float32, order="C")
    unmoved = np.broadcast_to(grid(SAMPLES_ACROSS)[:2], (len(warps), 2, SAMPLES_ACROSS**2))
    places = np.stack([warps @ grid(SAMPLES_ACROSS), unmoved])
    flat = channels.reshape(-1, *channels.shape[3:])
    each = places.reshape(-1, *places.shape[2:]).repeat(channels.shape[2], axis=0)
    values = sampled(flat, each).reshape(*channels.shape[:3], -1)

    shared = is_shared(places[0], SAMPLES_ACROSS, 1)[:, None]
    terms = _centred(_hinges(values).reshape(2, len(warps), -1, values.shape[3]), shared)
    wanted = _centred(greys(values[::-1].mT)[:, :, None], shared)
    system = terms @ terms.mT + RIDGE * shared.shape[2] * np.eye(terms.shape[2])
    weights = np.linalg.solve(system, terms @ wanted.mT).astype(np.float32)
    left = np.square(wanted - weights.mT @ terms).sum((2, 3)) / (np.square(wanted).sum((2, 3)) + 1)

    result = greys(pairs)
    for pair, changed in enumerate(left.argmin(axis=0)):
        curves = weights[changed, pair].reshape(-1, len(KNOTS)) @ _hinges(np.arange(256.0))
        picture = pairs[changed, pair]
        result[changed, pair] = sum(curve[picture[..., c]] for c, curve in enumerate(curves))
    return result


def _hinges(values: np.ndarray) -> np.ndarray:
    """Their sums are all the curves that are straight between the knots."""
    return (values[..., None, :] - KNOTS[:, None]).clip(min=0)


def _centred(values: np.ndarray, shared: np.ndarray) -> np.ndarray:
    means = (values * shared).sum(axis=3, keepdims=True) / shared.sum(axis=2, keepdims=True).clip(
        min=1
    )
    return (values - means.astype(np.float32)) * shared
