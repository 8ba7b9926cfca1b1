"""Where one picture may lie in another: the best of many windows, turns and mirror images.

A warp is [2, 3], and takes a place in the inner picture to that place in the outer one.
"""

from dataclasses import dataclass

import numpy as np

from ghost.checks.resample import centres, grid, weights_at

CELLS = 8  # a window is compared at this many cells across
VIEW = 0.8  # of the inner picture's side. Its middle disc has no corners filled in by a rotation
WINDOW_SIDES = (0.92, 0.8, 0.69, 0.6, 0.52, 0.45)
MOST_STRETCH = 1.6
STEPS_ACROSS = 10  # a window moves by this share of its side
TILTS = (-15, 0, 15)
BLUR = 0.5  # of a cell

_DISC = np.flatnonzero(np.hypot(*grid(CELLS)[:2]) < 1)


def _turn(degrees: np.ndarray) -> np.ndarray:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, -sin], [sin, cos]], np.float32).transpose(2, 0, 1)


_QUARTERS = _turn(np.arange(0, 360, 90)).round()
_SYMMETRIES = np.concatenate([_QUARTERS, _QUARTERS * np.array([-1, 1], np.float32)])
_TURNS = (_SYMMETRIES @ _turn(np.array(TILTS))[:, None]).reshape(-1, 2, 2)
# Any two pictures share a slope of light somewhere, so it is left out.
_SLOPES = np.linalg.qr(grid(CELLS)[:, _DISC].T)[0]


@dataclass(frozen=True)
class Windows:
    side: int  # of the thumbnails
    spans: np.ndarray  # [spans, 2]: the middle and half the side of a window along one axis
    weights: np.ndarray  # [CELLS, spans, side]
    is_allowed: np.ndarray  # [spans x spans]
    tilted: np.ndarray  # [pixels, tilts x disc]: from a thumbnail to its views
    shuffles: np.ndarray  # [symmetries, disc]: the order of the cells under each

    @classmethod
    def down_to(cls, smallest: float, side: int) -> "Windows":
        """`smallest` is the share of a side that a crop must keep to be found."""
        halves = [half for half in WINDOW_SIDES if half >= 0.9 * VIEW * smallest]
        reaches = [round((1 - half) / half * STEPS_ACROSS / 2) for half in halves]
        spans = np.array(
            [
                (step * (1 - half) / max(reach, 1), half)
                for half, reach in zip(halves, reaches, strict=True)
                for step in range(-reach, reach + 1)
            ],
            np.float32,
        )
        weights = [
            _cell_weights(middle + half * centres(CELLS), half, side) for middle, half in spans
        ]
        stretch = np.abs(np.log(spans[:, 1:] / spans[:, 1])).ravel()

        cells = grid(CELLS)[:2, _DISC]
        x, y = np.concatenate(VIEW * _turn(np.array(TILTS)).mT @ cells, axis=1)
        tilted = _cell_weights(y, VIEW, side)[..., None] * _cell_weights(x, VIEW, side)[:, None]
        moved = _SYMMETRIES.mT @ cells
        shuffles = np.abs(moved[..., None] - cells[:, None]).sum(axis=1).argmin(axis=2)
        return cls(
            side,
            spans,
            np.stack(weights, axis=1),
            stretch <= np.log(MOST_STRETCH),
            tilted.reshape(len(x), -1).T,
            shuffles,
        )

    def views(self, thumbnails: np.ndarray) -> np.ndarray:
        """[pictures, turns, disc]: unit vectors of the middle of each, to look for in others."""
        values = (thumbnails.reshape(len(thumbnails), -1) @ self.tilted).reshape(-1, len(_DISC))
        values -= values @ _SLOPES @ _SLOPES.T
        values /= np.linalg.norm(values, axis=1, keepdims=True) + 1e-3
        return values[:, self.shuffles].reshape(len(thumbnails), -1, len(_DISC))

    def search(self, outer: np.ndarray, views: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each picture's views, the best correlation with a window of `outer`, and which."""
        cells = (self.weights @ (outer - outer.mean()))[:, None] @ self.weights.mT
        windows = cells.reshape(CELLS**2, -1)[_DISC]
        slopes = _SLOPES.T @ windows
        energy = np.einsum("ij,ij->j", windows, windows) - np.einsum("ij,ij->j", slopes, slopes)
        windows *= self.is_allowed / np.sqrt(energy.clip(min=0) + 1)
        scores = (views.reshape(-1, len(_DISC)) @ windows).reshape(len(views), -1)
        best = scores.argmax(axis=1)
        return scores[np.arange(len(best)), best], best

    def warps(self, found: np.ndarray) -> np.ndarray:
        turn, down, across = np.unravel_index(found, (len(_TURNS), *[len(self.spans)] * 2))
        middles, halves = np.stack([self.spans[across], self.spans[down]], 1).transpose(2, 0, 1)
        return np.dstack([halves[..., None] / VIEW * _TURNS[turn], middles])


def _cell_weights(places: np.ndarray, half_side: float, side: int) -> np.ndarray:
    return weights_at(places, side, BLUR * 2 * half_side / CELLS)
