"""The tags of a set as a matrix, with a row for each image and a column for each tag."""

import numpy as np
import pyarrow as pa

from ghost.errors import GhostError

ABSENT, PRESENT, UNKNOWN = 0, 1, -1
MOST_CELLS = 200_000_000  # about 3 GB while they are judged


def tag_matrix(rows: int, tags: int) -> np.ndarray:
    """An int8 matrix in which every tag is absent."""
    if rows * tags > MOST_CELLS:
        raise GhostError(
            f"{rows:,} images with {tags:,} tags are more than can be judged at once, which is "
            f"{MOST_CELLS:,} pairs of them; audit the set in parts, or leave out the rarest tags"
        )
    return np.full((rows, tags), ABSENT, np.int8)


def tag_rates(matrix: np.ndarray) -> np.ndarray:
    """For each tag, the share of images that have it, among those where that is known."""
    present, known = ((matrix == PRESENT).sum(axis=0), (matrix != UNKNOWN).sum(axis=0))
    return ((present + 0.5) / (known + 1)).astype(np.float32)


def filled(matrix: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """As float32, with each tag's rate wherever it is unknown."""
    return np.where(matrix == UNKNOWN, rates, matrix).astype(np.float32, copy=False)


def set_numbers(matrix: np.ndarray) -> np.ndarray:
    """A number from 0 that the images with the very same tags share."""
    packed = np.ascontiguousarray(np.packbits(matrix == PRESENT, axis=1))
    return np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)[1]


def tag_lists(matrix: np.ndarray, names: pa.Array) -> pa.ListArray:
    """The names of each image's tags."""
    is_present = matrix == PRESENT
    return listed(names.take(np.nonzero(is_present)[1]), is_present.sum(axis=1))


def listed(values: pa.Array | np.ndarray, sizes: np.ndarray) -> pa.ListArray:
    """The values, cut into lists of these sizes."""
    return pa.ListArray.from_arrays(np.append(0, sizes.cumsum()).astype(np.int32), values)
