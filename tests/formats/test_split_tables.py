"""A table for each split, of which one has no column to take for labels."""

import pytest
from PIL import Image

from ghost.dataset.columns import ReadOptions
from ghost.errors import GhostError
from ghost.formats.table import read_tables
from ghost.formats.tree import Folder

LABELLED = "image,label\na.png,cat\nb.png,dog\n"
WITHOUT_LABELS = [
    ("image\nc.png\n", ReadOptions()),
    ("image\nc.png\n", ReadOptions(label="label")),
    ("image,cat,dog,owl\nc.png,1,1,0\n", ReadOptions()),
]


def listed(home, given, **tables):
    for name in "abc":
        Image.new("RGB", (8, 8)).save(home / f"{name}.png")
    for split, text in tables.items():
        (home / f"{split}.csv").write_text(text)
    return read_tables(Folder(home), {f"{split}.csv": split for split in tables}, given)


@pytest.mark.parametrize(("text", "given"), WITHOUT_LABELS)
def test_a_held_out_table_without_labels_is_left_out_with_a_warning(tmp_path, text, given):
    listing = listed(tmp_path, given, train=LABELLED, test=text)
    assert listing.image_labels() == ["cat", "dog"]
    [warning] = listing.warnings
    assert warning.startswith("'test.csv' is left out")


@pytest.mark.parametrize(("text", "given"), WITHOUT_LABELS)
def test_a_training_table_without_labels_is_refused(tmp_path, text, given):
    with pytest.raises(GhostError, match="--label-column"):
        listed(tmp_path, given, train=text, test=LABELLED)


def test_another_missing_column_of_a_held_out_table_is_refused(tmp_path):
    with pytest.raises(GhostError, match="--image-column"):
        listed(tmp_path, ReadOptions(image="image"), train=LABELLED, test="file,label\nc.png,cat\n")
