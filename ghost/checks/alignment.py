"""Laying one picture exactly over another, and measuring what detail they do not share."""

import numpy as np

from ghost.checks.pictures import SMALL_SIDE
from ghost.checks.resample import blurred, enlarged, grid, sampled

STEPS = 4
DAMPING = 1e-4
LEAST_OVERLAP = 0.5
BLURS = (0.6, 1.0, 1.6)  # in pixels. One of a pair may have been shrunk or resampled
COARSE_BLUR = 2.5
REGION_PIXELS = 8
PLACES_ACROSS = 10
PLACE_TO_WHOLE = 15
SHEAR_WEIGHT = 20
USUAL_AREA = 400  # pixels
FAINT_DETAIL = 3  # grey levels. Compression alone can add or remove this much


def refined(
    outer: np.ndarray, inner: np.ndarray, warps: np.ndarray, side: int
) -> tuple[np.ndarray, np.ndarray]:
    """Affine Lucas-Kanade steps at this side, blind to brightness and contrast.

    Beside the warps comes the share of the variance that they leave unexplained.
    """
    source_side = min(outer.shape[-1], 2 * side)
    source = blurred(outer, 0.7 * source_side / side, source_side)
    source -= source.mean(axis=(1, 2), keepdims=True)
    template = blurred(inner, 0.7, side)
    template -= template.mean(axis=(1, 2), keepdims=True)
    template /= template.std(axis=(1, 2), keepdims=True) + 1e-3
    places, flat = grid(side), (len(warps), 1, -1)
    down, across = (
        slope.reshape(flat) * (side / 2) for slope in np.gradient(template, axis=(1, 2))
    )
    terms = across * places, down * places, template.reshape(flat), np.ones_like(down)
    basis = np.concatenate(terms, axis=1)
    shared = is_shared(warps @ places, side, 1)
    basis *= shared[:, None]
    normal = basis @ basis.mT + DAMPING * side**2 * np.eye(8, dtype=np.float32)
    inverse = np.linalg.inv(normal)
    for _ in range(STEPS):
        values = sampled(source, warps @ places) * shared
        sums = basis @ values[..., None]
        fit = (inverse @ sums)[..., 0]
        error = (fit[:, :6] / fit[:, 6:7].clip(min=1e-3)).clip(-0.2, 0.2).reshape(-1, 2, 3)
        warps = warps - warps[..., :2] @ error
    squares, pixels = np.square(values).sum(axis=1), shared.sum(axis=1).clip(min=1)
    variation = squares - values.sum(axis=1) ** 2 / pixels
    return warps, (squares - (fit * sums[..., 0]).sum(axis=1)) / (variation + 1e-3)


def is_shared(places: np.ndarray, side: int, margin: float) -> np.ndarray:
    """Within both pictures, and `margin` pixels clear of their edges, which resampling spoils."""
    limit = 1 - 2 * margin / side
    return (np.abs(places).max(axis=1) < limit) & (np.abs(grid(side)[:2]).max(axis=0) < limit)


class Overlay:
    """[2, pairs, side, side] pictures, the outer of each warped onto the inner."""

    def __init__(self, pairs: np.ndarray, warps: np.ndarray) -> None:
        (outer, inner), side, self.warps = pairs, pairs.shape[-1], warps
        places, margin = warps @ grid(side), max(0.7, side / 64)
        self.shared = is_shared(places, side, margin).reshape(inner.shape).astype(np.float32)
        pair = np.stack([sampled(outer, places).reshape(inner.shape), inner]) * self.shared
        *softened, coarse = (
            blurred(pair, pixels) / (blurred(self.shared, pixels) + 1e-6)
            for pixels in (*BLURS, COARSE_BLUR)
        )
        self.sharp = softened[0]
        details = np.stack([(soft - coarse) * self.shared for soft in softened], axis=2)
        details = details.reshape(2, len(warps), len(BLURS), -1)
        # Each one's finest detail, less the best mix of the other's blurs.
        targets, known = details[:, :, :1], details[::-1]
        system = (known @ known.mT).astype(np.float64) + 1e-3 * np.eye(len(BLURS))
        mix = np.linalg.solve(system, known @ targets.mT).astype(np.float32)
        target, predicted = (x.reshape(pair.shape) for x in (targets, mix.mT @ known))
        # A change of colour or exposure strengthens the detail in some regions more than in others.
        regions = side // REGION_PIXELS if side > 4 * REGION_PIXELS else 1
        common, strength = (blurred(x * predicted, 0.5, regions) for x in (target, predicted))
        predicted *= enlarged(common.clip(min=0) / (strength + 1e-6), side)
        energy = np.square(target).mean(axis=(2, 3), keepdims=True)
        left = (np.square(target - predicted) + 1e-6) / (energy + 1e-6)
        kinder = left.mean(axis=(2, 3)).argmin(axis=0)
        chosen = kinder, np.arange(len(warps))
        self.unexplained, self.detail = left[chosen], target[chosen]
        self.residual = self.detail - predicted[chosen]

    def mismatch(self) -> np.ndarray:
        """The share of fine detail that one has and the other lacks: 0 for copies, 1 at most."""
        # One background with and without a small object differs little, but all in one place.
        worst_place = blurred(self.unexplained, 0.6, PLACES_ACROSS).max(axis=(1, 2))
        share = np.maximum(self.unexplained.mean(axis=(1, 2)), worst_place / PLACE_TO_WHOLE)
        return np.where(self.shared.mean(axis=(1, 2)) >= LEAST_OVERLAP, share.clip(max=1), 1)

    def local_change(self) -> np.ndarray:
        """The mismatch of the region that differs most, however faint its detail is beside others'.

        An edit spreads its errors over a picture. A thing that moved, or a defect, is in one place.
        """
        regions = max(self.shared.shape[-1] // REGION_PIXELS, 1)
        residual, detail = (
            blurred(np.square(x), 0.35, regions) for x in (self.residual, self.detail)
        )
        is_inside = blurred(self.shared, 0.35, regions) > 0.9
        return (is_inside * residual / (detail + FAINT_DETAIL**2)).max(axis=(1, 2))

    def offset(self) -> np.ndarray:
        """How far apart the frames lie, as a share of a side, but for quarter turns and flips."""
        nearest = np.dstack(
            [self.warps[..., :2].round().clip(-1, 1), np.zeros((len(self.warps), 2))]
        )
        return np.abs(self.warps - nearest).sum(axis=2).max(axis=1) / 2

    def overhang(self) -> np.ndarray:
        """The share of a side by which each picture reaches beyond the other. A crop has none."""
        room = np.abs(1 - np.linalg.norm(self.warps[..., :2], axis=2))
        return (np.abs(self.warps[..., 2]) - room).max(axis=1).clip(min=0) / 2

    def plainness(self) -> np.ndarray:
        """How easily two different pictures of this kind could match."""
        is_small = self.shared.shape[-1] <= SMALL_SIDE
        return (1 + SHEAR_WEIGHT * self._shear() * is_small) / self._distinctness()

    def _distinctness(self) -> np.ndarray:
        """Low for straight edges, which any two shapes have, and for detail in few pixels."""
        down, across = np.gradient(self.sharp, axis=(2, 3))
        a, b, c = (blurred(x * self.shared, 1.5) for x in (across**2, down**2, across * down))
        slopes = (a + b) * self.shared + 1e-9
        corners = slopes - np.sqrt((a - b) ** 2 + 4 * c**2) * self.shared
        total = slopes.sum(axis=(2, 3))
        area = total**2 / np.square(slopes).sum(axis=(2, 3)) / USUAL_AREA
        each = corners.sum(axis=(2, 3)) / total * np.minimum(area, np.sqrt(area))
        return each.min(axis=0).clip(min=1e-3)

    def _shear(self) -> np.ndarray:
        """Cropping and rotating leave none, but it can bend one handwritten stroke into another."""
        linear = self.warps[..., :2]
        skews = [np.abs(product[:, 0, 1]) for product in (linear @ linear.mT, linear.mT @ linear)]
        return 2 * np.minimum(*skews) / np.square(linear).sum(axis=(1, 2))
