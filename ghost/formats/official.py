"""The official files of the built-in sets. Their corrected labels go into a table."""

import gzip
import pickle
import tarfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from ghost.dataset.blocks import rows_per_block
from ghost.dataset.columns import ReadOptions
from ghost.dataset.model import (
    Dataset,
    class_annotations,
    image_table,
    numbered_ids,
    positions_in_split,
)
from ghost.files.csv_out import write_csv
from ghost.formats.base import Format
from ghost.formats.builtin import BUILTINS, IDX_FILES
from ghost.formats.fetch import fetch
from ghost.formats.match import Match, Sureness
from ghost.formats.request import WriteRequest
from ghost.formats.tree import Folder

Splits = dict[str, tuple[np.ndarray, np.ndarray]]  # images [rows, side, side, channels], labels


class BuiltinSet(Format):
    name = "a built-in set"

    def detect(self, tree: Folder, options: ReadOptions) -> Match | None:
        is_builtin = tree.named in BUILTINS and not tree.path.is_absolute()
        return Match(Sureness.CERTAIN, tree, single_file=tree.named) if is_builtin else None

    def read(self, match: Match, options: ReadOptions) -> Dataset:
        return _dataset(match.path.name, is_pooled=options.split == "none")

    def write(self, request: WriteRequest) -> None:
        _write(request)

    def copy_to_read(self, request: WriteRequest) -> tuple[Path, ReadOptions] | None:
        """A table of labels alone names no images."""
        arrays = request.home / f"{request.match.path.name}.npz"
        return (arrays, ReadOptions()) if request.stands_alone else None

    def file_to_write(self, match: Match) -> str:
        return "labels.csv"


def read_builtin(name: str) -> Splits:
    readers = {"idx": _read_idx, "svhn": _read_svhn, "cifar": _read_cifar}
    return readers[BUILTINS[name].format](fetch(name))


def _dataset(name: str, is_pooled: bool) -> Dataset:
    parts, classes = read_builtin(name), list(BUILTINS[name].classes)

    def blocks() -> Iterator[np.ndarray]:
        for images, _ in parts.values():
            step = rows_per_block(images[0].nbytes)
            yield from (images[start : start + step] for start in range(0, len(images), step))

    splits = [
        "train" if is_pooled else split for split, (_, labels) in parts.items() for _ in labels
    ]
    labels = [classes[number] for _, numbers in parts.values() for number in numbers.tolist()]
    ids = numbered_ids(splits)
    return Dataset(
        image_table(ids, splits),
        class_annotations(ids, labels),
        blocks,
        description="a built-in set",
        class_order=classes,
        numbered_classes=classes,
    )


def _idx_array(path: Path) -> np.ndarray:
    content = gzip.decompress(path.read_bytes())
    rank = content[3]
    shape = np.frombuffer(content, ">u4", rank, offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + 4 * rank).reshape(shape)


def _read_idx(folder: Path) -> Splits:
    train, train_labels, test, test_labels = (_idx_array(folder / file) for file in IDX_FILES)
    return {"train": (train[..., None], train_labels), "test": (test[..., None], test_labels)}


def _read_svhn(folder: Path) -> Splits:
    from scipy.io import loadmat

    files = {split: loadmat(folder / f"{split}_32x32.mat") for split in ("train", "test")}
    # The images are the last axis, and the digit 0 is stored as 10.
    return {
        split: (file["X"].transpose(3, 0, 1, 2), file["y"].ravel().astype(np.int64) % 10)
        for split, file in files.items()
    }


def _read_cifar(folder: Path) -> Splits:
    batches = {}
    with tarfile.open(folder / "cifar-10-python.tar.gz") as archive:
        for member in archive:
            if "_batch" in member.name and (file := archive.extractfile(member)):
                # Safe only because `fetch` has matched the archive to its official checksum.
                batches[Path(member.name).name] = pickle.load(file, encoding="latin1")

    def joined(*names: str) -> tuple[np.ndarray, np.ndarray]:
        planes = np.concatenate([batches[name]["data"] for name in names]).reshape(-1, 3, 32, 32)
        labels = np.concatenate([batches[name]["labels"] for name in names])
        return planes.transpose(0, 2, 3, 1), labels

    train = joined(*(f"data_batch_{number}" for number in range(1, 6)))
    return {"train": train, "test": joined("test_batch")}


def _write(request: WriteRequest) -> None:
    """A table of labels; in a folder, also the images as .npz, so that it can be audited."""
    ids, old_splits = (request.data.images[name].to_pylist() for name in ("id", "split"))
    splits, stays = request.splits, [row not in request.edits.dropped for row in range(len(ids))]
    labels = [
        request.new_labels.get(row, label) for row, label in enumerate(request.data.image_labels())
    ]
    columns = {"id": ids, "split": splits, "index": positions_in_split(old_splits), "label": labels}
    write_csv(request.scratch / str(request.file), pa.table(columns).filter(stays))
    if not request.stands_alone:
        return
    name, arrays = request.match.path.name, dict[str, np.ndarray]()
    images = np.concatenate([images for images, _ in read_builtin(name).values()])
    for split in dict.fromkeys(splits):
        rows = (np.array(splits) == split) & stays
        arrays |= {f"x_{split}": images[rows], f"y_{split}": np.array(labels)[rows]}
    np.savez(request.scratch / f"{name}.npz", **arrays)  # type: ignore[arg-type]
