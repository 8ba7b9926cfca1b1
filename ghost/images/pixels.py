"""Decodes a block of a source's images, or of its boxes, and shrinks them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ghost.images.codecs import (
    USUAL_SIDE,
    Decoded,
    Unreadable,
    decode_file,
    own_limits,
)
from ghost.images.crops import Crop, Cutter
from ghost.images.intensity import Extent, IntensityRanges
from ghost.images.items import Block, Item, block_digest, content_of, pixel_digest
from ghost.images.limits import MAX_PIXELS
from ghost.images.squares import Images, resized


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
        small = block if max(height, width) <= limit else [resized(x, limit) for x in block]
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
                images[row] = pixels if max(pixels.shape[:2]) <= limit else resized(pixels, limit)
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
                images[row] = pixels if max(pixels.shape[:2]) <= limit else resized(pixels, limit)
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


def sized_picture(
    item: Item, side: int, intensity_ranges: IntensityRanges
) -> tuple[np.ndarray, int]:
    """Enough pixels to shrink well to `side`, and the `full_digest`, which is 0 if unreadable."""
    if isinstance(item, np.ndarray):
        return item, pixel_digest(item)
    content = content_of(item)[0]
    try:
        pixels = decode_file(content, side, intensity_ranges).pixels
        return pixels, _full_digest(content, pixels, side, intensity_ranges)
    except Unreadable:
        return np.zeros((1, 1, 1), np.uint8), 0


def _full_digest(
    content: bytes, pixels: np.ndarray, side: int, intensity_ranges: IntensityRanges
) -> int:
    return pixel_digest(
        pixels if side <= USUAL_SIDE else decode_file(content, USUAL_SIDE, intensity_ranges)[0]
    )


def _is_grey(pixels: np.ndarray) -> np.ndarray:
    """Per image, over the last three axes."""
    first, *others = np.moveaxis(pixels, -1, 0)  # far quicker than comparing along the last axis
    grey = np.ones(pixels.shape[:-3], bool)
    for channel in others:
        grey &= (channel == first).all(axis=(-2, -1))
    return grey
