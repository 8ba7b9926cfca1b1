"""Listing a source's images whether or not it has labels."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ghost.dataset.columns import NO_LABEL, ReadOptions
from ghost.dataset.listing import Listing, listing_of
from ghost.errors import GhostError
from ghost.formats.memory import save_source
from ghost.formats.source import find_source


def list_images(
    source: Any, scratch: Path, image_column: str | None = None, image_root: str | None = None
) -> Listing:
    """Of any source of an audit, a folder of images, or an array or list of images or paths."""
    names = None
    if _is_plain_images(source):
        names = [str(x if isinstance(x, str | os.PathLike) else i) for i, x in enumerate(source)]
        source = [(image, NO_LABEL) for image in source]
    if not isinstance(source, str | os.PathLike):
        source = save_source(source, scratch)
    options = ReadOptions(NO_LABEL, image_column, "none", image_root=image_root)
    listing = listing_of(find_source(os.fspath(source), options).read())
    if not listing.ids:
        raise GhostError(f"{source} holds no usable images")
    return replace(listing, ids=names or listing.ids)


def _is_plain_images(source: Any) -> bool:
    if not isinstance(source, Sequence | np.ndarray) and not hasattr(source, "detach"):
        return False
    if isinstance(source, str) or not len(source):
        return False
    return isinstance(source[0], str | os.PathLike | bytes | Image.Image) or hasattr(
        source[0], "ndim"
    )
