"""NumPy's .npz, with an array of images and one of labels, or a pair for each split."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from ghost.dataset.columns import (
    NO_LABEL,
    ReadOptions,
    read_splits,
)
from ghost.dataset.model import Dataset, image_annotations, image_table, numbered_ids
from ghost.dataset.several import combined_label_problems
from ghost.dataset.tag_spelling import is_enough
from ghost.dataset.tags import Tagging, refuse_tags_in_numbers, tags_in_cells, tags_in_columns
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.formats.base import TAGGED_OPTIONS, Format
from ghost.formats.match import Match, Sureness
from ghost.formats.nesting import folder_labels
from ghost.formats.npz_arrays import Member, Part, find_parts
from ghost.formats.npz_writing import write_npz
from ghost.formats.request import WriteRequest
from ghost.formats.tree import Archive, Folder
from ghost.formats.walk import ILLUSTRATIONS
from ghost.images.codecs import on_white
from ghost.images.intensity import to_8_bits, usual_range
from ghost.images.limits import too_large

_CHANNELS = (1, 3, 4)


class Npz(Format):
    name = "NumPy arrays"
    options = TAGGED_OPTIONS
    suffixes = (".npz",)

    def detect(self, tree: Folder, options: ReadOptions) -> Match | None:
        files = [file for file in tree.offered() if file.lower().endswith(".npz")]
        # Beside images, such a file holds their features or their masks.
        if not files or (not tree.named and len(tree.images) > ILLUSTRATIONS):
            return None
        if folder_labels(tree) is not None:
            return None
        is_one = len(files) == 1 and not isinstance(tree, Archive)
        return Match(Sureness.LIKELY, tree, files, single_file=files[0] if is_one else None)

    def read(self, match: Match, options: ReadOptions) -> Dataset:
        if not match.single_file:
            remedy = "unpack it" if isinstance(match.tree, Archive) else "give one's path"
            raise GhostError(f"{match.path} holds {quoted(match.files, 3)}; {remedy}")
        return _read(match.path, options)

    def write(self, request: WriteRequest) -> None:
        write_npz(request)

    def guess_images(self, match: Match) -> int:
        return match.packed_images()


def _channels_last(block: np.ndarray) -> np.ndarray:
    if block.ndim == 3:
        return block[..., None]
    return block if block.shape[3] in _CHANNELS else block.transpose(0, 2, 3, 1)


def _checked_rows(images: Member) -> int:
    shape, dtype = images.header()
    has_channels = len(shape) == 4 and (shape[3] in _CHANNELS or shape[1] in _CHANNELS)
    if not (len(shape) == 3 or has_channels) or 0 in shape[1:] or dtype.kind not in "buif":
        raise GhostError(
            f"{images.path}: {images.name!r} is {dtype} of shape {shape}, but images must be "
            "numbers of shape [N, H, W], [N, H, W, C] or [N, C, H, W], with 1, 3 or 4 channels"
        )
    _, height, width, _ = _channels_last(np.empty((0, *shape[1:]))).shape
    if reason := too_large(width, height):
        raise GhostError(f"{images.path}: the images are {reason}")
    return shape[0]


def _value_ranges(stacks: list[Member]) -> tuple[list[tuple[float, float]], list[int]]:
    """Black and white for each stack, shared by those of one type; and the rows not finite."""
    spans: dict[np.dtype, list[tuple[float, float]]] = defaultdict(list)
    broken, start = [], 0
    for stack in stacks:
        shape, dtype = stack.header()
        offset = start
        for block in stack.blocks() if dtype != np.uint8 else ():
            rows = block.reshape(len(block), -1)
            finite = np.isfinite(rows).all(axis=1)
            broken += (offset + np.flatnonzero(~finite)).tolist()
            offset += len(block)
            spans[dtype] += zip(rows[finite].min(axis=1), rows[finite].max(axis=1), strict=True)
        start += shape[0]
    dtypes = [stack.header()[1] for stack in stacks]
    return [usual_range(spans[dtype] or [(0, 255)], dtype) for dtype in dtypes], broken


def _image_blocks(stack: Member, black: float, white: float) -> Iterator[np.ndarray]:
    for block in map(_channels_last, stack.blocks()):
        pixels = block if block.dtype == np.uint8 else to_8_bits(block, black, white)
        if pixels.shape[3] == 4:
            strip = Image.fromarray(pixels.reshape(-1, *pixels.shape[2:]))
            pixels = np.asarray(on_white(strip)).reshape(*pixels.shape[:3], 3)
        yield pixels


def _multi_hot(parts: list[Part], options: ReadOptions) -> Tagging | None:
    """None unless the labels are rows of 0 and 1, and not one-hot."""
    found = [
        part.members[part.columns.label].marks() if part.columns.label else None for part in parts
    ]
    arrays = [marks for marks in found if marks is not None]
    if (
        options.task == "classes"
        or len(arrays) < len(parts)
        or len({a.shape[1] for a in arrays}) > 1
    ):
        return None
    marks = np.concatenate(arrays)
    counts = (marks == 1).sum(axis=1)
    has_several = is_enough(int((counts > 1).sum()), int(np.count_nonzero(counts)))
    if not (has_several or options.task == "tags" or (marks < 0).any()):
        return None
    cells = np.array(["0", "1", "-1"], object)
    tagging = tags_in_columns({str(n): cells[column].tolist() for n, column in enumerate(marks.T)})
    return replace(tagging, description=f"{parts[0].columns.label!r}, as rows of 0 and 1")


def _read(path: Path, options: ReadOptions) -> Dataset:
    parts = find_parts(path, options)
    stacks = [part.members[str(part.columns.image)] for part in parts]
    tagging = _multi_hot(parts, options)
    splits, labels, groups, together = [], [], [], []
    for part, stack in zip(parts, stacks, strict=True):
        rows, columns = _checked_rows(stack), part.columns
        is_plain = columns.label and not tagging
        labels += part.members[str(columns.label)].labels(rows) if is_plain else [NO_LABEL] * rows
        groups += part.members[columns.group].text(rows) if columns.group else []
        together += part.members[columns.together].text(rows) if columns.together else []
        if columns.split:
            splits += read_splits(part.members[columns.split].text(rows), columns.split, path)
        else:
            splits += [part.split if part.split and options.split != "none" else "train"] * rows
    ranges, broken = _value_ranges(stacks)
    ids, problems = numbered_ids(splits), dict.fromkeys(broken, "the image holds NaN or infinity")
    if not tagging and (column := parts[0].columns.label):
        if parts[0].members[column].header()[1].kind in "US":
            tagging = tags_in_cells(labels, column, options)
        else:
            refuse_tags_in_numbers(column, options)
    problems |= {} if tagging else combined_label_problems(labels, replace(options, task=None))
    return Dataset(
        image_table(ids, splits, problems, group=groups or None, together=together or None),
        image_annotations(ids, labels, tagging),
        lambda: (
            block
            for stack, (black, white) in zip(stacks, ranges, strict=True)
            for block in _image_blocks(stack, black, white)
        ),
        stored=lambda: (block for stack in stacks for block in stack.blocks()),
        columns=parts[0].columns,
        tagging=tagging,
        description=f"arrays, with images in {parts[0].columns.image!r} and "
        + (
            f"tags in {tagging.description}" if tagging else f"labels in {parts[0].columns.label!r}"
        ),
    )
