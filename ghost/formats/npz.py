"""NumPy's .npz, with an array of images and one of labels, or a pair for each split."""

import math
import re
import shutil
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
from PIL import Image

from ghost.dataset.blocks import rows_per_block
from ghost.dataset.cells import as_text
from ghost.dataset.columns import (
    IMAGE_NAMES,
    NO_LABEL,
    Header,
    ReadOptions,
    named_like,
    read_splits,
    split_named,
)
from ghost.dataset.model import Dataset, class_annotations, image_table, numbered_ids
from ghost.dataset.several import SEVERAL_LABELS
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.formats.base import COLUMN_OPTIONS, Format
from ghost.formats.match import Match, Sureness
from ghost.formats.nesting import folder_labels
from ghost.formats.request import WriteRequest
from ghost.formats.tree import Archive, Folder
from ghost.formats.walk import ILLUSTRATIONS, is_image_name
from ghost.images.codecs import on_white, too_large
from ghost.images.intensity import to_8_bits, usual_range

_CHANNELS = (1, 3, 4)


@dataclass(frozen=True)
class Member:
    """One array of the archive, read only when asked for and never unpickled."""

    path: Path
    name: str

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with _archive(self.path) as archive, archive.open(f"{self.name}.npy") as file:
            yield file

    def header(self) -> tuple[tuple[int, ...], np.dtype]:
        with self.open() as file:
            shape, _, dtype = _read_header(file)
        return shape, dtype

    def blocks(self) -> Iterator[np.ndarray]:
        """A few megabytes of rows at a time."""
        if self.header()[1].hasobject:
            raise GhostError(
                f"{self.path}: {self.name!r} holds Python objects, which are unsafe to load; "
                "save it as numbers or as text, with .astype(str)"
            )
        with self.open() as file:
            shape, by_column, dtype = _read_header(file)
            row_bytes = math.prod(shape[1:]) * dtype.itemsize
            step = rows_per_block(row_bytes)
            whole = (
                np.frombuffer(file.read(), dtype).reshape(shape, order="F") if by_column else None
            )
            for start in range(0, shape[0], step):
                rows = min(step, shape[0] - start)
                if whole is not None:
                    yield whole[start : start + rows]
                else:
                    yield np.frombuffer(file.read(rows * row_bytes), dtype).reshape(
                        rows, *shape[1:]
                    )

    def text(self, rows: int) -> list[str]:
        shape, _ = self.header()
        if shape not in ((rows,), (rows, 1)):
            raise GhostError(
                f"{self.path}: {self.name!r} has shape {shape}, but must hold one value for "
                f"each of {rows:,} images. One-hot rows need .argmax(1); {SEVERAL_LABELS}"
            )
        native = (block.ravel().astype(block.dtype.newbyteorder("=")) for block in self.blocks())
        return [cell for b in native for cell in as_text(pa.array(b), self.name, self.path)]


@dataclass(frozen=True)
class Part:
    """The arrays that share their rows. `split` is None unless their names give one."""

    split: str | None
    members: dict[str, Member]  # by name without the split
    columns: ReadOptions


class Npz(Format):
    name = "NumPy arrays"
    options = COLUMN_OPTIONS
    suffixes = (".npz",)

    def detect(self, tree: Folder, options: ReadOptions) -> Match | None:
        files = [file for file in tree.offered() if file.lower().endswith(".npz")]
        # Beside images, such a file holds their features or their masks.
        if not files or sum(map(is_image_name, tree.offered())) > ILLUSTRATIONS:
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
        _write(request)

    def guess_images(self, match: Match) -> int:
        return match.packed_images()


@contextmanager
def _archive(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except GhostError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise GhostError(f"{path} is damaged or is not an .npz file: {error}") from error


def _read_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    if np.lib.format.read_magic(file) == (1, 0):
        return np.lib.format.read_array_header_1_0(file)
    return np.lib.format.read_array_header_2_0(file)


def all_members(path: Path) -> list[Member]:
    with _archive(path) as archive:
        return [Member(path, n[:-4]) for n in archive.namelist() if n.endswith(".npy")]


def find_parts(path: Path, given: ReadOptions) -> list[Part]:
    by_split: dict[str | None, dict[str, Member]] = {}
    for member in all_members(path):
        words = re.split(r"[_\- ]", member.name)
        split = next(filter(None, map(split_named, words)), None)
        rest = "_".join(word for word in words if not split_named(word))
        by_split.setdefault(split, {})[rest if split else member.name] = member
    parts = []
    for split in ("train", "val", "test") if "train" in by_split else (None,):
        members = by_split.get(split, {})
        if split and not members:
            continue
        header = Header(path, list(members))
        stacks = [name for name, member in members.items() if len(member.header()[0]) > 2]
        usual = named_like(header.names, IMAGE_NAMES)
        image = header.choose("image", given.image, named_like(stacks, IMAGE_NAMES), stacks, usual)
        parts.append(Part(split, members, header.complete(given, image, [])))
    return parts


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


def _read(path: Path, given: ReadOptions) -> Dataset:
    parts = find_parts(path, given)
    stacks = [part.members[str(part.columns.image)] for part in parts]
    splits, labels, groups, together = [], [], [], []
    for part, stack in zip(parts, stacks, strict=True):
        rows, columns = _checked_rows(stack), part.columns
        labels += (
            [NO_LABEL] * rows if columns.label is None else part.members[columns.label].text(rows)
        )
        groups += part.members[columns.group].text(rows) if columns.group else []
        together += part.members[columns.together].text(rows) if columns.together else []
        if columns.split:
            splits += read_splits(part.members[columns.split].text(rows), columns.split, path)
        else:
            splits += [part.split if part.split and given.split != "none" else "train"] * rows
    ranges, broken = _value_ranges(stacks)
    ids, problems = numbered_ids(splits), dict.fromkeys(broken, "the image holds NaN or infinity")
    return Dataset(
        image_table(ids, splits, problems, group=groups or None, together=together or None),
        class_annotations(ids, labels),
        lambda: (
            block
            for stack, (black, white) in zip(stacks, ranges, strict=True)
            for block in _image_blocks(stack, black, white)
        ),
        columns=parts[0].columns,
        description=f"arrays, with images in {parts[0].columns.image!r} and labels in "
        f"{parts[0].columns.label!r}",
    )


def _write(job: WriteRequest) -> None:
    path = job.match.path
    edits: dict[str, tuple[dict[int, str], list[bool]]] = {}
    start = 0
    for part in find_parts(path, job.data.columns):
        rows = part.members[str(part.columns.image)].header()[0][0]
        labels, stays = job.edits_in(start, rows)
        start += rows
        for name, member in part.members.items():
            own_labels = labels if name == part.columns.label else {}
            if member.header()[0][:1] == (rows,) and (own_labels or not all(stays)):
                edits[member.name] = own_labels, stays
    with zipfile.ZipFile(path) as original:
        compression = original.infolist()[0].compress_type
    with zipfile.ZipFile(job.scratch / str(job.file), "w", compression) as archive:
        for member in all_members(path):
            with archive.open(f"{member.name}.npy", "w", force_zip64=True) as target:
                if member.name in edits:
                    _write_edited(member, target, *edits[member.name])
                else:
                    with member.open() as file:
                        shutil.copyfileobj(file, target)


def _write_edited(
    member: Member, target: IO[bytes], labels: dict[int, str], stays: list[bool]
) -> None:
    if labels:
        relabelled = _relabelled(np.concatenate(list(member.blocks())), labels)
        np.lib.format.write_array(target, relabelled[stays], allow_pickle=False)
        return
    shape, dtype = member.header()
    header = np.lib.format.header_data_from_array_1_0(np.empty(0, dtype))
    np.lib.format.write_array_header_1_0(target, header | {"shape": (sum(stays), *shape[1:])})
    start = 0
    for block in member.blocks():
        target.write(block[stays[start : start + len(block)]].tobytes())
        start += len(block)


def _relabelled(cells: np.ndarray, labels: dict[int, str]) -> np.ndarray:
    names = list(labels.values())
    if cells.dtype.kind in "US":
        values = np.array(names if cells.dtype.kind == "U" else [name.encode() for name in names])
        cells = cells.astype(np.promote_types(cells.dtype, values.dtype))  # room for longer names
    else:
        kind = pa.from_numpy_dtype(cells.dtype.newbyteorder("="))
        values = pa.array(names).cast(kind).to_numpy(zero_copy_only=False)
    cells.flat[list(labels)] = values
    return cells
