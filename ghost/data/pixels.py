"""From an image file's bytes to upright 8-bit pixels."""

import hashlib
import io
import stat
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from ghost.errors import GhostError

MAX_PIXELS = 250_000_000
# Large files are decoded at a fraction of their size: the same one for any side up to this.
USUAL_SIDE = 224
# Not every format that Pillow knows: some of them start other programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "AVIF", "JPEG2000", "TGA")
_UPRIGHT = {  # by EXIF orientation; from 5 on, width and height change places
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# File paths or file contents (None: nothing to read), or uint8 [rows, height, width, 1 or 3].
Block = Sequence[str | bytes | None] | np.ndarray
# Each is uint8 [height, width, 1 or 3], or the same as a JPEG.
Images = Sequence[np.ndarray | bytes] | np.ndarray


class Unreadable(Exception):
    """Its text is the reason that skipped.csv gives."""


@dataclass
class Shrunk:
    """A block, decoded, with no image larger than the largest side that may be stored."""

    images: Images
    sizes: np.ndarray  # [rows, 2]: width and height of the upright originals
    grey: np.ndarray
    problems: dict[int, str]
    digest: bytes  # of the block as the source holds it
    pixel_digests: np.ndarray  # of each image before it was shrunk, whatever file held it


def too_large(width: int, height: int) -> str | None:
    if width * height <= MAX_PIXELS:
        return None
    return f"over the limit of {MAX_PIXELS:,} pixels an image: {width:,} x {height:,}"


def shrink_block(block: Block, limit: int) -> Shrunk:
    if isinstance(block, np.ndarray):
        height, width = block.shape[1:3]
        small = block if max(height, width) <= limit else [_resized(x, limit) for x in block]
        sizes = np.tile((width, height), (len(block), 1))
        grey, seen = _is_grey(np.asarray(small)), np.array([*map(pixel_digest, block)], np.uint64)
        return Shrunk(small, sizes, grey, {}, block_digest(block), seen)
    images = [np.zeros((1, 1, 1), np.uint8)] * len(block)
    sizes, problems, digests = np.zeros((len(block), 2), np.int64), {}, []
    seen = np.zeros(len(block), np.uint64)
    with own_limits():
        for row, item in enumerate(block):
            content, fault = _content(item)
            digests.append(block_digest([content]))
            try:
                if fault:
                    raise Unreadable(fault)
                pixels, sizes[row] = _decode(content, limit)
                seen[row] = _full_digest(content, pixels, limit)
                images[row] = pixels if max(pixels.shape[:2]) <= limit else _resized(pixels, limit)
            except Unreadable as reason:
                problems[row] = str(reason)
    grey = np.array([_is_grey(image) for image in images])
    return Shrunk(images, sizes, grey, problems, b"".join(digests), seen)


def square_pictures(block: Block, side: int) -> tuple[np.ndarray, np.ndarray]:
    """uint8 [rows, side, side, 3] of each whole picture, squashed; and its `full_digest`."""
    pictures = np.zeros((len(block), side, side, 3), np.uint8)
    digests = np.zeros(len(block), np.uint64)  # stays 0 for a picture that cannot be read
    for row, item in enumerate(block):
        if isinstance(item, np.ndarray):
            pictures[row], digests[row] = _resized(item, side), pixel_digest(item)
            continue
        content = _content(item)[0]
        with suppress(Unreadable):
            pixels = _decode(content, side)[0]
            pictures[row], digests[row] = (
                _resized(pixels, side),
                _full_digest(content, pixels, side),
            )
    return pictures, digests


def _full_digest(content: bytes, pixels: np.ndarray, side: int) -> int:
    return pixel_digest(pixels if side <= USUAL_SIDE else _decode(content, USUAL_SIDE)[0])


def pixel_digest(pixels: np.ndarray) -> int:
    digest = hashlib.sha256(np.ascontiguousarray(pixels).data)
    digest.update(repr(pixels.shape).encode())
    return int.from_bytes(digest.digest()[:8])


def compressed(pixels: np.ndarray) -> bytes:
    file = io.BytesIO()
    _as_image(pixels).save(file, "JPEG", quality=88)
    return file.getvalue()


def expanded(jpeg: bytes, side: int) -> np.ndarray:
    return _resized(np.atleast_3d(np.asarray(Image.open(io.BytesIO(jpeg)))), side)


def block_digest(block: Block) -> bytes:
    if isinstance(block, np.ndarray):
        return hashlib.sha256(np.ascontiguousarray(block).data).digest()
    return b"".join(hashlib.sha256(_content(item)[0]).digest() for item in block)


def square_block(images: Images, side: int, channels: int) -> tuple[bytes, np.ndarray]:
    """The images as they are stored, and a digest of each."""
    square = np.empty((len(images), side, side, channels), np.uint8)
    if isinstance(images, np.ndarray) and images.shape[1:3] == (side, side):
        square[:] = images[..., :channels]
    else:
        for target, image in zip(square, images, strict=True):
            pixels = expanded(image, side) if isinstance(image, bytes) else _resized(image, side)
            target[:] = pixels[..., :channels]
    stored, step = square.tobytes(), side * side * channels
    digests = b"".join(
        hashlib.blake2b(stored[start : start + step], digest_size=8).digest()
        for start in range(0, len(stored), step)
    )
    return stored, np.frombuffer(digests, "<u8")


def value_range(low: float, high: float, dtype: np.dtype) -> tuple[float, float]:
    """The values that stand for black and white, in data that spans `low` to `high`."""
    whites = (1, 255) if dtype.kind in "fb" else (255, 65_535)
    return next(((0, white) for white in whites if low >= 0 and high <= white), (low, high))


def to_8_bits(values: np.ndarray, black: float, white: float) -> np.ndarray:
    scaled = (values.astype(np.float32) - black) * (255 / ((white - black) or 1))
    return np.nan_to_num(scaled, copy=False).round().clip(0, 255).astype(np.uint8)


def on_white(image: Image.Image) -> Image.Image:
    canvas, layer = Image.new("RGB", image.size, "white"), image.convert("RGBA")
    canvas.paste(layer, mask=layer)
    return canvas


@contextmanager
def own_limits() -> Iterator[None]:
    """Pillow's size limit is below a modern phone's photograph, and its warnings name no file."""
    previous, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        Image.MAX_IMAGE_PIXELS = previous


@cache
def _formats() -> list[str]:
    Image.init()
    return [name for name in _FORMATS if name in Image.OPEN]


def _content(item: str | bytes | None) -> tuple[bytes, str | None]:
    """The bytes, or none and why."""
    if item is None:
        return b"", "the row holds no image bytes"
    if isinstance(item, bytes):
        return item, None
    path = Path(item)
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            return b"", "not a file"
        return path.read_bytes(), None
    except FileNotFoundError:
        return b"", "the file does not exist"
    except OSError as error:
        return b"", f"cannot be read: {error.strerror}"


def _decode(content: bytes, side: int) -> tuple[np.ndarray, tuple[int, int]]:
    """The upright pixels, with enough of them to shrink well to `side`; and the full size."""
    least = 3 * max(side, USUAL_SIDE) // 2
    if not content:
        raise Unreadable("the file is empty")
    try:
        image = Image.open(io.BytesIO(content), formats=_formats())
        width, height = image.size
        if reason := too_large(width, height):
            raise Unreadable(reason)
        image.draft(None, (least, least))
        image.load()
        if image.format == "TIFF":  # Pillow turns these upright as it loads them
            width, height = image.size
        plain = _reduced(image, max(1, min(image.size) // (2 * least)))
    except Unreadable:
        raise
    except MemoryError as error:
        raise GhostError("memory ran out while decoding an image; try fewer --cores") from error
    except UnidentifiedImageError as error:
        raise Unreadable("not an image, or in a format that cannot be read") from error
    except Exception as error:  # Pillow's decoders raise errors of many kinds
        raise Unreadable(f"truncated or damaged: {error}") from error
    if orientation := _orientation(image):
        plain = plain.transpose(_UPRIGHT[orientation])
        width, height = (height, width) if orientation >= 5 else (width, height)
    return np.atleast_3d(np.asarray(plain)), (width, height)


def _orientation(image: Image.Image) -> int | None:
    """Not `ImageOps.exif_transpose`, which fails on good pixels if any tag is malformed."""
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    except Exception:
        return None
    return orientation if orientation in _UPRIGHT else None


def _reduced(image: Image.Image, factor: int) -> Image.Image:
    """Grey or RGB. A huge image goes strip by strip, since converting it makes several copies."""
    if factor == 1 or image.mode in ("L", "RGB", "F") or image.mode.startswith("I"):
        return _grey_or_rgb(image) if factor == 1 else _grey_or_rgb(image).reduce(factor)
    tops = range(0, image.height, 64 * factor)
    boxes = ((0, top, image.width, min(top + tops.step, image.height)) for top in tops)
    strips = [np.asarray(_grey_or_rgb(image.crop(box)).reduce(factor)) for box in boxes]
    return Image.fromarray(np.concatenate(strips))


def _grey_or_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "F" or image.mode.startswith("I"):
        values = np.asarray(image)
        finite = values[np.isfinite(values)]
        low, high = float(finite.min()), float(finite.max())
        if image.mode != "F":
            high = max(high, 65_535)  # a dark 16-bit image stays dark
        return Image.fromarray(to_8_bits(values, *value_range(low, high, values.dtype)))
    if image.has_transparency_data:
        return on_white(image)
    return image if image.mode in ("L", "RGB") else image.convert("RGB")


def _resized(pixels: np.ndarray, side: int) -> np.ndarray:
    if pixels.shape[:2] == (side, side):
        return pixels
    image = _as_image(pixels).resize((side, side), Image.Resampling.BICUBIC)
    return np.atleast_3d(np.asarray(image))


def _as_image(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def _is_grey(pixels: np.ndarray) -> np.ndarray:
    """Per image, over the last three axes."""
    return np.asarray((pixels[..., 1:] == pixels[..., :1]).all(axis=(-3, -2, -1)))
