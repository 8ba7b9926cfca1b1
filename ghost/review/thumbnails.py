"""Stored images, encoded small enough to travel inside the page."""

import base64
import io

import numpy as np
from PIL import Image

_LOSSLESS_VALUES = 32 * 32
_SMALL_SIDE = 64


def thumbnail(pixels: np.ndarray, most_side: int) -> str:
    """Base64 WebP of uint8 [side, side, 1 or 3]. The smaller the image, the less of it is lost."""
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    image.thumbnail((most_side, most_side), Image.Resampling.LANCZOS)
    encoded = io.BytesIO()
    if pixels.size <= _LOSSLESS_VALUES:
        image.save(encoded, "WEBP", lossless=True, method=1, quality=25)
    else:
        image.save(encoded, "WEBP", method=3, quality=92 if len(pixels) <= _SMALL_SIDE else 72)
    return base64.b64encode(encoded.getvalue()).decode()
