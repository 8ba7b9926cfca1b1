"""The cells on which masks are judged: each patch of an image is cut into four by four."""

import numpy as np

CELLS_A_SIDE = 4
CELLS_A_PATCH = CELLS_A_SIDE**2
VOID = -1


def resampled(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return [..., height, width] at another size, each place with the value at its centre."""
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(np.intp)
        for new, old in zip(shape, values.shape[-2:], strict=True)
    )
    return values.take(rows, axis=-2).take(columns, axis=-1)
