"""Originals for people to look at, if they still are the images that were audited."""

import io

import numpy as np

from ghost.images.codecs import (
    USUAL_SIDE,
    Unreadable,
    decode_file,
    opened,
    orientation_of,
)
from ghost.images.intensity import IntensityRanges
from ghost.images.items import Item, content_of, pixel_digest
from ghost.images.squares import as_image


def shown_pixels(item: Item, digest: int, intensity_ranges: IntensityRanges) -> np.ndarray | None:
    """Upright, and perhaps reduced. None unless it is the picture with this `full_digest`."""
    try:
        if not isinstance(item, np.ndarray):
            item = decode_file(content_of(item)[0], USUAL_SIDE, intensity_ranges).pixels
    except Unreadable:
        return None
    return item if pixel_digest(item) == digest else None


def shown_file(
    item: Item, digest: int, intensity_ranges: IntensityRanges
) -> tuple[bytes, str] | None:
    """The same at full size: the file itself if browsers show it as we do, and its suffix."""
    if isinstance(item, np.ndarray):
        return (as_png(item), "png") if pixel_digest(item) == digest else None
    content = content_of(item)[0]
    try:
        pixels, size, extent, _ = decode_file(content, USUAL_SIDE, intensity_ranges)
    except Unreadable:
        return None
    if pixel_digest(pixels) != digest:
        return None
    if content[:2] in (b"\xff\xd8", b"\x89P") and not extent:
        image = opened(content)
        if image.mode in ("L", "RGB") and not (image.format == "PNG" and orientation_of(image)):
            return content, "png" if image.format == "PNG" else "jpg"
    return as_png(decode_file(content, max(size), intensity_ranges).pixels), "png"


def as_png(pixels: np.ndarray) -> bytes:
    as_image(pixels).save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()
