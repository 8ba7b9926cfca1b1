"""Arrow IPC files that say which format they are in and how they were made."""

import json
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ghost.errors import GhostError
from ghost.files.atomic import atomic
from ghost.version import __version__

FORMAT_VERSION = 2


class DamagedFile(GhostError):
    """A result file that is missing, cut short, or not ours."""


@cache
def library_versions() -> dict[str, str]:
    versions = {"ghost-loss": __version__, "python": platform.python_version()}
    for name in ("torch", "triton", "numpy", "pyarrow"):
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def write_arrow(
    path: Path, table: pa.Table, *, classes: list[str], settings: dict[str, Any], **notes: Any
) -> None:
    """Write `table`, with each keyword as a JSON value in the schema metadata."""
    with arrow_writer(path, table.schema, classes=classes, settings=settings, **notes) as writer:
        writer.write_table(table)


@contextmanager
def arrow_writer(path: Path, schema: pa.Schema, **notes: Any) -> Iterator[pa.RecordBatchFileWriter]:
    entries = {"format_version": FORMAT_VERSION, "versions": library_versions(), **notes}
    schema = schema.with_metadata({k: json.dumps(v) for k, v in entries.items()})
    with (
        atomic(path) as scratch,
        pa.OSFile(str(scratch), "w") as file,
        pa.ipc.new_file(file, schema) as writer,
    ):
        yield writer


def read_arrow(path: Path) -> tuple[pa.Table, dict[str, Any]]:
    """The memory-mapped table and its decoded metadata."""
    if file := next((parent for parent in path.parents if parent.is_file()), None):
        raise GhostError(f"{file} is a file; give the audit's folder, such as {file.parent}")
    try:
        # Windows cannot replace a file while a table that a user still holds maps it.
        with (pa.OSFile if os.name == "nt" else pa.memory_map)(str(path)) as opened:
            table = pa.ipc.open_file(opened).read_all()
        notes = {k.decode(): json.loads(v) for k, v in (table.schema.metadata or {}).items()}
        version = int(notes["format_version"])
    except FileNotFoundError as error:
        raise DamagedFile(f"{path} does not exist; run the audit first") from error
    except (OSError, ValueError, KeyError) as error:
        raise DamagedFile(f"{path} is damaged or is not a ghost-loss file") from error
    if version > FORMAT_VERSION:
        raise GhostError(
            f"{path} is in format {version}, but this ghost-loss reads formats up to "
            f"{FORMAT_VERSION}; upgrade ghost-loss to open it"
        )
    return table, notes


def from_matrix(matrix: np.ndarray) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(pa.array(matrix.ravel()), matrix.shape[1])


def to_array(column: pa.ChunkedArray) -> np.ndarray:
    """A vector, or the matrix that `from_matrix` wrote. A single chunk is not copied."""
    array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if pa.types.is_fixed_size_list(array.type):
        return array.flatten().to_numpy().reshape(-1, array.type.list_size)
    return array.to_numpy(zero_copy_only=False)
