"""An image as a source holds it, before it is decoded; and its digests."""

import hashlib
import stat
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from ghost.images.codecs import (
    Unreadable,
)
from ghost.images.crops import Crop
from ghost.images.limits import too_long

# A file's path or content, why it has none, uint8 [height, width, 1 or 3], a box, or nothing.
Item = str | bytes | Unreadable | np.ndarray | Crop | None
Block = Sequence[Item] | np.ndarray


def content_of(item: Item) -> tuple[bytes, str | None]:
    """The bytes, or none and why."""
    if isinstance(item, bytes):
        return item, None
    if not isinstance(item, str):
        return b"", str(item or "the row holds no image bytes")
    try:
        found = Path(item).stat()
        if fault := too_long(found.st_size) if stat.S_ISREG(found.st_mode) else "not a file":
            return b"", fault
        return Path(item).read_bytes(), None
    except FileNotFoundError:
        return b"", "the file does not exist"
    except OSError as error:
        return b"", f"cannot be read: {error.strerror}"


def pixel_digest(pixels: np.ndarray) -> int:
    digest = hashlib.sha256(np.ascontiguousarray(pixels).data)
    digest.update(repr(pixels.shape).encode())
    return int.from_bytes(digest.digest()[:8])


def block_digest(block: Block) -> bytes:
    if isinstance(block, np.ndarray):
        return hashlib.sha256(np.ascontiguousarray(block).data).digest()
    if crops := [item for item in block if isinstance(item, Crop)]:
        wholes = block_digest([whole for whole, _ in groupby(crop.whole for crop in crops)])
        return wholes + hashlib.sha256(repr([crop[1:] for crop in crops]).encode()).digest()
    return b"".join(hashlib.sha256(content_of(item)[0]).digest() for item in block)
