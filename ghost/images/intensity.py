"""Which values are black and white, in images that are deeper than 8 bits. A whole set decides."""

from collections.abc import Iterable

import numpy as np

Range = tuple[float, float]
IntensityRanges = dict[str, Range]  # by kind of image, such as "integer"
Extent = tuple[str, float, float]  # one image's kind, least and greatest value

USUAL_SHARE = 0.99  # of the images, which are not clipped; one hot pixel must not darken the rest
OVERSHOOT = 1.1


def value_range(low: float, high: float, dtype: np.dtype) -> Range:
    """For data that spans `low` to `high`: a usual scale if it fills one, or else its own."""
    slack = OVERSHOOT if dtype.kind == "f" else 1
    if dtype == np.uint8:
        return 0, 255
    if low < (1 - slack) * high or (high > 255 and high / 2 < low < high):
        return low, high
    for white, least_share in ((1, 0.125), (255, 0.25), (65_535, 0.9)):
        if least_share * white <= high <= slack * white:
            return 0, white
    return 0, high


def intensity_ranges_of(extents: Iterable[Extent]) -> IntensityRanges:
    by_kind: dict[str, list[Range]] = {}
    for kind, low, high in extents:
        by_kind.setdefault(kind, []).append((low, high))
    return {
        kind: usual_range(ranges, np.dtype(float if kind == "float" else int))
        for kind, ranges in by_kind.items()
    }


def usual_range(ranges: list[Range] | np.ndarray, dtype: np.dtype) -> Range:
    lows, highs = np.array(ranges, float).T
    low = np.quantile(lows, 1 - USUAL_SHARE, method="lower")
    return value_range(float(low), float(np.quantile(highs, USUAL_SHARE, method="higher")), dtype)


def to_8_bits(values: np.ndarray, black: float, white: float) -> np.ndarray:
    scaled = (values.astype(np.float32) - black) * (255 / ((white - black) or 1))
    return np.nan_to_num(scaled, copy=False).round().clip(0, 255).astype(np.uint8)
