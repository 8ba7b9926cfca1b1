"""Shrinking, blurring and warping stacks of square grey pictures, float32 [pictures, side, side].

Coordinates run from -1 to 1 across a picture, whatever its side.
"""

from functools import cache

import numpy as np

LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def greys(pictures: np.ndarray) -> np.ndarray:
    """Of uint8 [..., side, side, 1 or 3]."""
    values = pictures.astype(np.float32)
    return values[..., 0] if pictures.shape[-1] == 1 else values @ LUMA


def centres(side: int) -> np.ndarray:
    return ((np.arange(side) + 0.5) * 2 / side - 1).astype(np.float32)


def weights_at(places: np.ndarray, side: int, blur: float) -> np.ndarray:
    """[places, side]: each row averages the pixels around its place. `blur` is in coordinates."""
    weights = np.exp(-0.5 * np.square((places[:, None] - centres(side)) / blur))
    weights[weights < 1e-5] = 0  # denormal numbers slow a product many times over
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


@cache
def _filter(side: int, new_side: int, pixels: float) -> np.ndarray:
    return weights_at(centres(new_side), side, pixels * 2 / min(side, new_side))


def blurred(stack: np.ndarray, pixels: float, side: int | None = None) -> np.ndarray:
    """By a Gaussian of so many `pixels`, which are those of the new `side` if one is given."""
    weights = _filter(stack.shape[-1], side or stack.shape[-1], pixels)
    across = stack.reshape(-1, stack.shape[-1]) @ weights.T
    return weights @ across.reshape(*stack.shape[:-1], len(weights))


def enlarged(stack: np.ndarray, side: int) -> np.ndarray:
    return blurred(stack, 0.4, side)


@cache
def grid(side: int) -> np.ndarray:
    """[3, side x side]: each pixel's x, y and 1."""
    x, y = np.meshgrid(centres(side), centres(side))
    return np.stack([x.ravel(), y.ravel(), np.ones(side * side, np.float32)])


def sampled(stack: np.ndarray, places: np.ndarray) -> np.ndarray:
    """[pictures, N], bilinear, at `places` [pictures, 2, N]. Beyond the edge, the edge goes on."""
    side = stack.shape[-1]
    pixels = (places * np.float32(side / 2) + np.float32((side - 1) / 2)).clip(0, side - 1.001)
    whole = np.floor(pixels)
    pixels -= whole
    corner = (whole[:, 1] * side + whole[:, 0]).astype(np.intp)
    corner += np.arange(len(stack))[:, None] * side**2
    values = stack.ravel()
    top, bottom = values.take(corner), values[side:].take(corner)
    top += (values[1:].take(corner) - top) * pixels[:, 0]
    bottom += (values[side + 1 :].take(corner) - bottom) * pixels[:, 0]
    return top + (bottom - top) * pixels[:, 1]
