"""Images, encoded small enough to travel inside the page."""

import base64
import io

import numpy as np
from PIL import Image

from ghost.images.squares import as_image

_LOSSLESS_VALUES = 32 * 32
_SMALL_SIDE = 64


def webp(pixels: np.ndarray, most_side: int) -> bytes:
    """Of uint8 [height, width, 1 or 3]. The smaller the image, the less of it is lost."""
    image, encoded = as_image(pixels), io.BytesIO()
    image.thumbnail((most_side, most_side), Image.Resampling.BICUBIC)
    if pixels.size <= _LOSSLESS_VALUES:
        image.save(encoded, "WEBP", lossless=True, method=1, quality=25)
    else:
        quality = 92 if max(pixels.shape) <= _SMALL_SIDE else 70
        image.save(encoded, "WEBP", method=1, quality=quality)
    return encoded.getvalue()


def thumbnail(pixels: np.ndarray, most_side: int) -> str:
    return base64.b64encode(webp(pixels, most_side)).decode()
