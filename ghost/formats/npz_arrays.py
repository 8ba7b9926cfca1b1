"""The arrays of an .npz file, and which of them share their rows."""

import math
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

from ghost.dataset.blocks import rows_per_block
from ghost.dataset.cells import as_text
from ghost.dataset.columns import (
    IMAGE_NAMES,
    Header,
    ReadOptions,
    named_like,
    split_named,
)
from ghost.errors import GhostError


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

    def labels(self, rows: int) -> list[str]:
        """A one-hot row's label is the number of its column."""
        shape, dtype = self.header()
        if len(shape) != 2 or shape[0] != rows or shape[1] < 2 or dtype.kind not in "buif":
            return self.text(rows)
        if not all(np.isin(block, (0, 1)).all() for block in self.blocks()):
            raise GhostError(
                f"{self.path}: the rows of {self.name!r} are not one-hot, since they hold other "
                "numbers than 0 and 1; save its .argmax(1) as the labels"
            )
        marked = (np.flatnonzero(row).tolist() for block in self.blocks() for row in block)
        return [str(hot[0]) if len(hot) == 1 else str(hot) if hot else "" for hot in marked]

    def marks(self) -> np.ndarray | None:
        """As int8, if its rows hold only 1, 0, and -1 or NaN for unknown."""
        shape, dtype = self.header()
        if len(shape) != 2 or shape[1] < 2 or not shape[0] or dtype.kind not in "buif":
            return None
        values = np.nan_to_num(np.concatenate([*self.blocks()]), nan=-1)
        return values.astype(np.int8) if np.isin(values, (-1, 0, 1)).all() else None

    def words(self) -> list[str]:
        """Its cells, if it is a list of text."""
        shape, dtype = self.header()
        return self.text(shape[0]) if len(shape) == 1 and dtype.kind in "US" else []

    def text(self, rows: int) -> list[str]:
        shape, _ = self.header()
        if shape not in ((rows,), (rows, 1)):
            raise GhostError(
                f"{self.path}: {self.name!r} has shape {shape}, but must hold one value for "
                f"each of {rows:,} images, or a row of 0 and 1"
            )
        native = (block.ravel().astype(block.dtype.newbyteorder("=")) for block in self.blocks())
        return [cell for b in native for cell in as_text(pa.array(b), self.name, self.path)]


@dataclass(frozen=True)
class Part:
    """The arrays that share their rows. `split` is None unless their names give one."""

    split: str | None
    members: dict[str, Member]  # by name without the split
    columns: ReadOptions
    split_array: str | None  # even if the options say not to heed it

    @property
    def rows(self) -> int:
        return self.members[str(self.columns.image)].header()[0][0]

    @property
    def row_arrays(self) -> dict[str, Member]:
        """Those with a row for each image."""
        return {n: m for n, m in self.members.items() if m.header()[0][:1] == (self.rows,)}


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


def find_parts(path: Path, options: ReadOptions) -> list[Part]:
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
        header = _header(path, members)
        stacks = [name for name, member in members.items() if len(member.header()[0]) > 2]
        usual = named_like(header.names, IMAGE_NAMES)
        image = header.choose(
            "image", options.image, named_like(stacks, IMAGE_NAMES), stacks, usual
        )
        columns = header.complete(options, image, [])
        split_array = columns.split
        if options.split == "none":
            with suppress(GhostError):
                split_array = header.split_column(ReadOptions(columns.label), image)
        parts.append(Part(split, members, columns, split_array))
    return parts


def _header(path: Path, members: dict[str, Member]) -> Header:
    return Header(path, list(members), lambda name: members[name].words())
