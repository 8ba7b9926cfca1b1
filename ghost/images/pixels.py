"""Blocks of a source's images: decoded, shrunk, squashed and hashed."""

import hashlib
import io
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
from PIL import Image

from ghost.images.codecs import (
    USUAL_SIDE,
    Decoded,
    Unreadable,
    decode_file,
    opened,
    orientation_of,
    own_limits,
)
from ghost.images.crops import Crop, Cutter
from ghost.images.intensity import Extent, IntensityRanges
from ghost.images.limits import MAX_PIXELS, too_long

# A file's path or content, why it has none, uint8 [height, width, 1 or 3], a box, or nothing.
Item = str | bytes | Unreadable | np.ndarray | Crop | None
Block = Sequence[Item] | np.ndarray
# Each is uint8 [height, width, 1 or 3], or the same as a JPEG.
Images = Sequence[np.ndarray | bytes] | np.ndarray


@dataclass
class Shrunk:
    """A block, decoded, with no image larger than the largest side that may be stored."""

    images: Images
    sizes: np.ndarray  # [rows, 2]: width and height of the upright originals
    grey: np.ndarray
    problems: dict[int, str]
    digest: bytes  # of the block as the source holds it
    pixel_digests: np.ndarray  # of each image before it was shrunk, whatever file held it
    extents: list[Extent] = field(default_factory=list)
    cuts: np.ndarray | None = None  # [rows, 7] of boxes: each one's view, frame and aspect


def shrink_block(block: Block, limit: int, intensity_ranges: IntensityRanges) -> Shrunk:
    if isinstance(block, np.ndarray):
        height, width = block.shape[1:3]
        small = block if max(height, width) <= limit else [_resized(x, limit) for x in block]
        sizes = np.tile((width, height), (len(block), 1))
        grey, seen = _is_grey(np.asarray(small)), np.array([*map(pixel_digest, block)], np.uint64)
        return Shrunk(small, sizes, grey, {}, block_digest(block), seen)
    if any(isinstance(item, Crop) for item in block):
        return _shrink_crops(block, limit, intensity_ranges)
    images = [np.zeros((1, 1, 1), np.uint8)] * len(block)
    sizes, problems, digests = np.zeros((len(block), 2), np.int64), {}, []
    seen, extents = np.zeros(len(block), np.uint64), []
    with own_limits():
        for row, item in enumerate(block):
            content, fault = content_of(item)
            digests.append(block_digest([content]))
            try:
                if fault:
                    raise Unreadable(fault)
                pixels, sizes[row], extent, _ = decode_file(content, limit, intensity_ranges)
                seen[row] = _full_digest(content, pixels, limit, intensity_ranges)
                images[row] = pixels if max(pixels.shape[:2]) <= limit else _resized(pixels, limit)
                extents += [extent] if extent else []
            except Unreadable as reason:
                problems[row] = str(reason)
    grey = np.array([_is_grey(image) for image in images])
    return Shrunk(images, sizes, grey, problems, b"".join(digests), seen, extents)


def whole_image(item: Item, intensity_ranges: IntensityRanges) -> Decoded:
    content, fault = content_of(item)
    if fault:
        raise Unreadable(fault)
    return decode_file(content, MAX_PIXELS, intensity_ranges)


def _shrink_crops(block: Block, limit: int, intensity_ranges: IntensityRanges) -> Shrunk:
    images = [np.zeros((1, 1, 1), np.uint8)] * len(block)
    sizes, seen = np.zeros((len(block), 2), np.int64), np.zeros(len(block), np.uint64)
    cutter, cuts = (
        Cutter(partial(whole_image, intensity_ranges=intensity_ranges)),
        np.zeros((len(block), 7)),
    )
    problems, extents = {}, set()
    with own_limits():
        for row, crop in enumerate(block):
            try:
                if not isinstance(crop, Crop):
                    raise Unreadable("no box")
                pixels, view, frame, aspect = cutter(crop)
                extents |= {cutter.image(crop.whole).extent}
                sizes[row], seen[row], cuts[row] = (
                    pixels.shape[1::-1],
                    pixel_digest(pixels),
                    (*view, *frame, aspect),
                )
                images[row] = pixels if max(pixels.shape[:2]) <= limit else _resized(pixels, limit)
            except Unreadable as reason:
                problems[row] = str(reason)
    grey = np.array([_is_grey(image) for image in images])
    return Shrunk(
        images, sizes, grey, problems, block_digest(block), seen, [*filter(None, extents)], cuts
    )


def cut_out(items: Iterable[Item], intensity_ranges: IntensityRanges) -> Iterator[Item]:
    """With each box as its pixels."""
    cutter = Cutter(partial(whole_image, intensity_ranges=intensity_ranges))
    for item in items:
        try:
            yield cutter(item).pixels if isinstance(item, Crop) else item
        except Unreadable as reason:
            yield reason


def square_pictures(
    block: Block, side: int, intensity_ranges: IntensityRanges
) -> tuple[np.ndarray, np.ndarray]:
    """uint8 [rows, side, side, 3] of each whole picture, squashed; and its `full_digest`."""
    pictures = np.zeros((len(block), side, side, 3), np.uint8)
    digests = np.zeros(len(block), np.uint64)  # stays 0 for a picture that cannot be read
    for row, item in enumerate(block):
        if isinstance(item, np.ndarray):
            pictures[row], digests[row] = _resized(item, side), pixel_digest(item)
            continue
        content = content_of(item)[0]
        with suppress(Unreadable):
            pixels = decode_file(content, side, intensity_ranges).pixels
            pictures[row] = _resized(pixels, side)
            digests[row] = _full_digest(content, pixels, side, intensity_ranges)
    return pictures, digests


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


def stretched(square: np.ndarray, width: int, height: int) -> np.ndarray:
    """A stored picture, back in its own shape."""
    scale = len(square) / max(width, height)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return np.atleast_3d(np.asarray(as_image(square).resize(size)))


def _full_digest(
    content: bytes, pixels: np.ndarray, side: int, intensity_ranges: IntensityRanges
) -> int:
    return pixel_digest(
        pixels if side <= USUAL_SIDE else decode_file(content, USUAL_SIDE, intensity_ranges)[0]
    )


def pixel_digest(pixels: np.ndarray) -> int:
    digest = hashlib.sha256(np.ascontiguousarray(pixels).data)
    digest.update(repr(pixels.shape).encode())
    return int.from_bytes(digest.digest()[:8])


def compressed(pixels: np.ndarray) -> bytes:
    file = io.BytesIO()
    as_image(pixels).save(file, "JPEG", quality=88)
    return file.getvalue()


def expanded(jpeg: bytes, side: int) -> np.ndarray:
    return _resized(np.atleast_3d(np.asarray(Image.open(io.BytesIO(jpeg)))), side)


def block_digest(block: Block) -> bytes:
    if isinstance(block, np.ndarray):
        return hashlib.sha256(np.ascontiguousarray(block).data).digest()
    if crops := [item for item in block if isinstance(item, Crop)]:
        wholes = block_digest([whole for whole, _ in groupby(crop.whole for crop in crops)])
        return wholes + hashlib.sha256(repr([crop[1:] for crop in crops]).encode()).digest()
    return b"".join(hashlib.sha256(content_of(item)[0]).digest() for item in block)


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


def _resized(pixels: np.ndarray, side: int) -> np.ndarray:
    if pixels.shape[:2] == (side, side):
        return pixels
    image = as_image(pixels).resize((side, side), Image.Resampling.BICUBIC)
    return np.atleast_3d(np.asarray(image))


def as_image(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def _is_grey(pixels: np.ndarray) -> np.ndarray:
    """Per image, over the last three axes."""
    first, *others = np.moveaxis(pixels, -1, 0)  # far quicker than comparing along the last axis
    grey = np.ones(pixels.shape[:-3], bool)
    for channel in others:
        grey &= (channel == first).all(axis=(-2, -1))
    return grey
