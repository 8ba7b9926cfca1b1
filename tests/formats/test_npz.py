import numpy as np
import pytest
from tiny_sources import PETS, column, pixels, skipped

from ghost.dataset import blocks
from ghost.errors import GhostError
from ghost.steps.decode import decode

IMAGES = np.stack([pixels(name) for name in PETS])
LABELS = np.array([10, 10, 2, 2])


@pytest.fixture(autouse=True)
def several_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 3 * IMAGES[0].nbytes)


def from_npz(tmp_path, options=None, **arrays):
    np.savez_compressed(tmp_path / "set.npz", **arrays)
    return decode(str(tmp_path / "set.npz"), tmp_path / "out", **options or {})


@pytest.mark.parametrize(
    "images",
    [
        IMAGES,
        np.asfortranarray(IMAGES),
        IMAGES.transpose(0, 3, 1, 2),
        IMAGES / 255,
        IMAGES / 127.5 - 1,
        IMAGES.astype(np.float16),
        IMAGES.astype(np.int64),
        IMAGES.astype(np.uint16) * 257,
        np.concatenate([IMAGES, np.full((4, 8, 8, 1), 255, np.uint8)], axis=3),
    ],
    ids=["plain", "Fortran", "NCHW", "0..1", "-1..1", "half", "int64", "16-bit", "RGBA"],
)
def test_any_layout_and_type_gives_the_same_pixels(tmp_path, images):
    store = from_npz(tmp_path, images=images, labels=LABELS)
    assert np.array_equal(store.images, IMAGES)
    assert column(store, "id") == [f"train/{i}" for i in range(4)]


@pytest.mark.parametrize(
    "labels",
    [LABELS[:, None], *(LABELS.astype(kind) for kind in (float, str, bytes, ">i4", np.uint8))],
)
def test_any_type_of_label_gives_the_same_names(tmp_path, labels):
    store = from_npz(tmp_path, x=IMAGES[..., 0], y=labels)
    assert (column(store, "label"), store.classes) == (["10", "10", "2", "2"], ["2", "10"])
    assert np.array_equal(store.images, IMAGES[..., :1])


@pytest.mark.parametrize("names", ["x_{} y_{}", "{}_images {}_labels", "X_{} Y_{}"])
def test_a_pair_of_arrays_for_each_split(tmp_path, names):
    arrays = dict(zip(names.format("test", "test").split(), (IMAGES[3:], LABELS[3:]), strict=True))
    arrays |= zip(names.format("train", "train").split(), (IMAGES[:3], LABELS[:3]), strict=True)
    store = from_npz(tmp_path, **arrays)
    assert column(store, "id") == ["train/0", "train/1", "train/2", "test/0"]
    assert np.array_equal(store.images, IMAGES)


def test_groups_resizing_and_rows_that_are_not_finite(tmp_path):
    images = np.full((4, 20, 10), 0.2)
    images[3, 0, 0] = np.nan
    options = {"group_column": "hand", "image_size": 6}
    store = from_npz(tmp_path, options, images=images, labels=LABELS, hand=[7, 8, 7, 8])
    assert np.array_equal(store.images, np.full((3, 6, 6, 1), 51))
    assert (column(store, "group"), column(store, "width")) == (["7", "8", "7"], [10] * 3)
    assert skipped(store) == {"train/3": "the image holds NaN or infinity"}


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"images": IMAGES, "labels": LABELS.astype(object)}, "Python objects"),
        ({"images": IMAGES, "labels": LABELS[:3]}, "one value for each of 4 images"),
        ({"images": IMAGES, "labels": np.eye(4) / 2}, "not one-hot"),
        ({"images": IMAGES.reshape(4, -1), "labels": LABELS}, r"shape \[N, H, W\]"),
        ({"images": IMAGES, "a": LABELS, "b": LABELS}, "Pass --label-column"),
        ({"images": IMAGES[:0], "labels": LABELS[:0]}, "no usable images"),
    ],
)
def test_unusable_arrays_say_why(tmp_path, arrays, message):
    with pytest.raises(GhostError, match=message):
        from_npz(tmp_path, **arrays)
