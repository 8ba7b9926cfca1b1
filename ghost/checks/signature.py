"""Short descriptions of a picture that turning and mirroring leave unchanged."""

import numpy as np

from ghost.checks.resample import blurred, grid, sampled

RINGS, SPOKES, HARMONICS = 8, 32, 8
FLAT_WITHIN = 0.03  # of the picture's range
FLAT_BORDER_FROM = 0.5
RAMP = 8  # tolerances from the background, at which a pixel counts in full


def signatures(thumbnails: np.ndarray) -> np.ndarray:
    """The strength of each wave around each ring, and how it lines up with the next ring's."""
    angles = np.arange(SPOKES) * 2 * np.pi / SPOKES
    radii = (np.arange(RINGS)[:, None] + 0.7) / (RINGS + 0.2)
    rings = np.stack([radii * np.cos(angles), radii * np.sin(angles)]).reshape(2, -1)
    centre, radius = _frames(thumbnails)
    places = centre[..., None] + radius[:, None, None] * rings.astype(np.float32)
    values = sampled(blurred(thumbnails, 0.9), places).reshape(-1, RINGS, SPOKES)
    values -= values.mean(axis=(1, 2), keepdims=True)
    values /= values.std(axis=(1, 2), keepdims=True) + 1e-3
    waves = np.fft.rfft(values)[..., :HARMONICS] * np.sqrt(radii) / SPOKES
    products = waves[:, 1:, 1:] * waves[:, :-1, 1:].conj()
    parts = (
        waves[..., 0].real,
        np.abs(waves[..., 1:]),
        products.real / (abs(products) + 1e-6) ** 0.5,
    )
    return np.column_stack([part.reshape(len(values), -1) for part in parts]).astype(np.float32)


def colour_shares(pictures: np.ndarray) -> np.ndarray:
    """Return the roots of each picture's shares of 125 colours, after evening out its exposure."""
    values = pictures.reshape(len(pictures), -1, pictures.shape[-1])[:, ::3].astype(np.float32)
    levels = (values * 2 / (values.mean(axis=(1, 2), keepdims=True) + 1)).clip(max=4).astype(int)
    colours = levels @ 5 ** np.arange(levels.shape[-1]) + 125 * np.arange(len(levels))[:, None]
    counts = np.bincount(colours.ravel(), minlength=125 * len(levels)).reshape(-1, 125)
    return np.sqrt(counts / colours.shape[1], dtype=np.float32)


def _frames(thumbnails: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre and radius of all but a flat background, such as a rotated picture's corners."""
    values, places = thumbnails.reshape(len(thumbnails), -1), grid(thumbnails.shape[-1])[:2]
    border = values[:, np.abs(places).max(axis=0) == np.abs(places).max()]
    background = np.median(border, axis=1, keepdims=True)
    tolerance = FLAT_WITHIN * np.ptp(values, axis=1, keepdims=True) + 1e-3
    has_background = (np.abs(border - background) <= tolerance).mean(axis=1) >= FLAT_BORDER_FROM
    mass = ((np.abs(values - background) / tolerance - 1) / RAMP).clip(1e-6, 1)
    mass[~has_background] = 1
    # The disc lies within a full picture, and reaches around a small object.
    reach = np.interp(mass.mean(axis=1), (0.3, 0.65), (1.7, 1.5**0.5))
    mass /= mass.sum(axis=1, keepdims=True)
    centre = mass @ places.T
    spread = mass @ np.square(places).sum(axis=0) - np.square(centre).sum(axis=1)
    return centre, (reach * np.sqrt(spread.clip(min=0.01))).astype(np.float32)
