"""Telling a second shot from a crop. An edit is affine, but a camera that moves bends the view."""

import numpy as np

from ghost.checks.alignment import Overlay
from ghost.checks.pictures import SMALL_SIDE
from ghost.checks.resample import grid

DAMPING = 1e-3


def parallax(overlay: Overlay, wanted: np.ndarray) -> np.ndarray:
    """For each pair, the pixels by which its detail has moved in ways that no affine warp explains.

    It is the root mean square of a quadratic warp, and is measured only for the `wanted` pairs.
    Small pictures have too few pixels to show it.
    """
    result, side = np.zeros(len(wanted)), overlay.shared.shape[-1]
    if side <= SMALL_SIDE:
        return result
    x, y, one = grid(side)
    affine, bends = np.stack([one, x, y]), np.stack([x * x, x * y, y * y])
    for pair in np.flatnonzero(wanted):
        residual, shared = overlay.residual[pair], overlay.shared[pair]
        slopes = np.stack(np.gradient(overlay.detail[pair] - residual / 2)) * shared
        slopes = slopes.reshape(2, 1, -1)
        basis = np.concatenate([slopes * affine, slopes * bends]).reshape(12, -1).astype(np.float64)
        normal, sums = basis @ basis.T + DAMPING * np.eye(12), basis @ residual.ravel()
        by_affine, by_all = (sums[:n] @ np.linalg.solve(normal[:n, :n], sums[:n]) for n in (6, 12))
        result[pair] = np.sqrt(max(by_all - by_affine, 0) / (np.square(slopes).sum() + DAMPING))
    return result
