"""Flawed pictures. Each is judged against its own set, so X-rays are neither dark nor grey."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.checks.geometry import BOX_FLAWS
from ghost.checks.pictures import SMALL_SIDE, Pictures, at_most_detail
from ghost.checks.resample import blurred, greys
from ghost.files.matrix import blocks
from ghost.parallel import threaded_map

FLAWS = ("blurry", "dark", "bright", "blank", "tiny", "odd_shape", "grey", *BOX_FLAWS)
HIDING = ("no_area", "blank", "dark", "bright", "tiny", "blurry")
# A flaw is a measure under this share of the set's lower quartile.
SHARES = {
    "sharpness": 0.72,
    "highlights": 0.5,
    "shadows": 0.5,
    "ink": 0.45,
    "side": 0.35,
    "colour": 0.05,
}
BLANK_CONTRAST = 0.04  # of the set's upper decile
PAPER_INK = 64  # with less ink than this, a set is of marks on white, and white is no glare
FEWEST_PIXELS_ACROSS = 16
ODD_STRETCH = 1.7
FAINTEST_COLOUR = 2
MEASURES = ("sharpness", "highlights", "shadows", "ink", "contrast", "colour")
_RECORD = np.dtype([(name, np.float32) for name in MEASURES])


def find_picture_flaws(pictures: Pictures, sizes: np.ndarray, cores: int) -> np.ndarray:
    """[rows, FLAWS] booleans. `sizes` are the originals' widths and heights."""
    _, distinct, each = np.unique(pictures.digests, return_index=True, return_inverse=True)
    records = _measured(pictures, distinct, cores)
    measures = {name: records[name][each] for name in MEASURES}
    measures["side"] = np.sqrt(sizes.prod(axis=1, dtype=np.float64))
    stretch = sizes.max(axis=1) / sizes.min(axis=1)

    # Blanks do not set the standard, however many they are.
    contrast = measures["contrast"]
    is_blank = contrast <= BLANK_CONTRAST * np.quantile(contrast[distinct], 0.9)
    usual = distinct if is_blank.all() else distinct[~is_blank[distinct]]
    quartiles = {name: np.quantile(values[usual], 0.25) for name, values in measures.items()}
    low = {name: measures[name] < share * quartiles[name] for name, share in SHARES.items()}
    bright = low["shadows"] | (low["ink"] & (quartiles["ink"] > PAPER_INK))
    found = {
        "blurry": low["sharpness"] & ~low["side"] & (pictures.side >= FEWEST_PIXELS_ACROSS),
        "dark": low["highlights"],
        "bright": bright,
        "grey": low["colour"] & (quartiles["colour"] > FAINTEST_COLOUR),
    }
    found = {name: rows & ~is_blank for name, rows in found.items()}
    found |= {"blank": is_blank, "tiny": low["side"]}
    found["odd_shape"] = stretch > ODD_STRETCH * np.quantile(stretch[usual], 0.75)
    return np.stack([found.get(name, np.zeros(len(sizes), bool)) for name in FLAWS], axis=1)


def flaw_lists(found: np.ndarray) -> pa.Array:
    offsets = np.concatenate([[0], found.sum(axis=1).cumsum()]).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, pa.array(FLAWS).take(np.nonzero(found)[1]))


def flaw_matrix(lists: pa.ChunkedArray) -> np.ndarray:
    found = np.zeros((len(lists), len(FLAWS)), bool)
    names = pc.index_in(pc.list_flatten(lists), pa.array(FLAWS))
    found[pc.list_parent_indices(lists).to_numpy(), names.to_numpy()] = True
    return found


def reasons(found: np.ndarray, is_unclear: np.ndarray) -> pa.Array:
    """For the rows that the judges could not make out, the flaw that most hides a subject."""
    hiding = found[:, [FLAWS.index(name) for name in HIDING]] & is_unclear[:, None]
    return pa.array(HIDING).take(pa.array(hiding.argmax(axis=1), mask=~hiding.any(axis=1)))


def _measured(pictures: Pictures, rows: np.ndarray, cores: int) -> np.ndarray:
    def measure(places: np.ndarray) -> np.ndarray:
        batches = (rows[places[b]] for b in blocks(len(places), max(1, 2**18 // pictures.side**2)))
        parts = threaded_map(lambda batch: _measures(pictures.large(batch)), batches, cores)
        return np.concatenate(list(parts))

    if pictures.keys is None or pictures.side <= SMALL_SIDE:
        return measure(np.arange(len(rows)))
    return pictures.cache("flaws").records(pictures.keys[rows], _RECORD, measure)


def _measures(pictures: np.ndarray) -> np.ndarray:
    grey = at_most_detail(greys(pictures))
    sharp, soft, softer = (blurred(grey, pixels) for pixels in (0.3, 0.55, 1.2))
    inside = slice(2, -2) if grey.shape[1] >= FEWEST_PIXELS_ACROSS else slice(None)
    # Fourth powers, so that the sharpest edges decide, and a soft background does not.
    bands = (np.square(band[:, inside, inside]) for band in (sharp - soft, soft - softer))
    fine, coarse = (np.sqrt(np.square(band).mean(axis=(1, 2))) for band in bands)
    values = np.sort(grey.reshape(len(grey), -1), axis=1)
    extreme = values.shape[1] // 200
    colours = pictures[:, ::2, ::2].astype(np.int16)
    measures = {
        "sharpness": fine / (coarse + 1e-3),
        "highlights": values[:, -1 - extreme],
        "shadows": 255 - values[:, extreme],
        "ink": 255 - values.mean(axis=1),
        "contrast": np.ptp(softer, axis=(1, 2)).round(2),
        "colour": np.abs(colours - colours[..., :1]).mean(axis=(1, 2, 3)),
    }
    return np.rec.fromarrays([measures[name] for name in MEASURES], _RECORD)
