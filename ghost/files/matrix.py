"""Large matrices as .npy files, written a block at a time."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from ghost.files.arrow import DamagedFile
from ghost.files.atomic import atomic


def blocks(rows: int, size: int) -> Iterator[slice]:
    return (slice(start, min(start + size, rows)) for start in range(0, rows, size))


def write_matrix(path: Path, rows: int, parts: Iterable[np.ndarray]) -> None:
    """Plain writes, since a memory map answers a full disk with a crash."""
    with atomic(path) as scratch, scratch.open("wb") as file:
        for part in parts:
            if not file.tell():
                shape = (rows, *part.shape[1:])
                header = {"descr": part.dtype.str, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(file, header)
            file.write(np.ascontiguousarray(part).data)


def read_matrix(path: Path) -> np.ndarray:
    try:
        return np.load(path, mmap_mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise DamagedFile(f"{path} is missing or damaged; delete it and audit again") from error
