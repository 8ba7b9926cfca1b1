"""Pictures as a store keeps them: squashed to squares, and perhaps compressed."""

import hashlib
import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

# Each is uint8 [height, width, 1 or 3], or the same as a JPEG.
Images = Sequence[np.ndarray | bytes] | np.ndarray


def as_image(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def resized(pixels: np.ndarray, side: int) -> np.ndarray:
    if pixels.shape[:2] == (side, side):
        return pixels
    image = as_image(pixels).resize((side, side), Image.Resampling.BICUBIC)
    return np.atleast_3d(np.asarray(image))


def stretched(square: np.ndarray, width: int, height: int) -> np.ndarray:
    """A stored picture, back in its own shape."""
    scale = len(square) / max(width, height)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return np.atleast_3d(np.asarray(as_image(square).resize(size)))


def compressed(pixels: np.ndarray) -> bytes:
    file = io.BytesIO()
    as_image(pixels).save(file, "JPEG", quality=88)
    return file.getvalue()


def expanded(jpeg: bytes, side: int) -> np.ndarray:
    return resized(np.atleast_3d(np.asarray(Image.open(io.BytesIO(jpeg)))), side)


def square_block(images: Images, side: int, channels: int) -> tuple[bytes, np.ndarray]:
    """The images as they are stored, and a digest of each."""
    square = np.empty((len(images), side, side, channels), np.uint8)
    if isinstance(images, np.ndarray) and images.shape[1:3] == (side, side):
        square[:] = images[..., :channels]
    else:
        for target, image in zip(square, images, strict=True):
            pixels = expanded(image, side) if isinstance(image, bytes) else resized(image, side)
            target[:] = pixels[..., :channels]
    stored, step = square.tobytes(), side * side * channels
    digests = b"".join(
        hashlib.blake2b(stored[start : start + step], digest_size=8).digest()
        for start in range(0, len(stored), step)
    )
    return stored, np.frombuffer(digests, "<u8")
