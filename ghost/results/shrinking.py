"""Decodes and shrinks a listing's images, but for those that the cache has."""

import struct
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from ghost.dataset.listing import Listing
from ghost.files.cache import ResultCache
from ghost.images.intensity import IntensityRanges
from ghost.images.items import Block, block_digest
from ghost.images.pixels import Shrunk, shrink_block
from ghost.images.squares import compressed
from ghost.parallel import ordered_map, threaded_map

# The original's width, height and digest; whether it is grey; and the shape, or zeros for a JPEG.
_HEADER = struct.Struct("<IIQ?3I")
_DIGEST_BYTES = 32


class _Job(NamedTuple):
    block: Block
    cached: dict[int, tuple[bytes, bytes]]  # by row: the file's digest, and the cache's value


def shrunk_blocks(listing: Listing, limit: int, plain_limit: int, cores: int) -> Iterator[Shrunk]:
    """Yield each block with no side above `limit`. Images above `plain_limit` come as JPEG."""
    shrink = partial(
        _shrink, limit=limit, plain_limit=plain_limit, intensity_ranges=listing.intensity_ranges
    )
    with ResultCache("decoded", limit, plain_limit) as cache:
        jobs: Iterator[_Job] = (_Job(block, {}) for block in listing.blocks())
        if not cache.is_empty:
            jobs = threaded_map(partial(_looked_up, cache), listing.blocks(), cores)
        for shrunk, decoded_rows in ordered_map(shrink, jobs, cores):
            for row in decoded_rows if cache.folder else ():
                cache.add(_key(shrunk.digest[_digest_place(row)]), _packed(shrunk, row))
            yield shrunk


def _looked_up(cache: ResultCache, block: Block) -> _Job:
    files = [row for row, item in enumerate(block) if isinstance(item, str | bytes)]
    digests = [block_digest([block[row]]) for row in files]
    values = cache.get(np.array([*map(_key, digests)], np.uint64))
    found = zip(files, digests, values, strict=True)
    cached = {row: (digest, value) for row, digest, value in found if value}
    rest = [None if row in cached else item for row, item in enumerate(block)] if cached else block
    return _Job(rest, cached)


def _shrink(
    job: _Job, limit: int, plain_limit: int, intensity_ranges: IntensityRanges
) -> tuple[Shrunk, list[int]]:
    """Beside the block come the rows that are worth caching."""
    shrunk = shrink_block(job.block, limit, intensity_ranges)
    if min(shrunk.sizes.max(), limit) > plain_limit:
        images = cast(list[np.ndarray], shrunk.images)
        shrunk.images = [compressed(x) if max(x.shape[:2]) > plain_limit else x for x in images]
    # A deep image's pixels depend on the whole set's range, and a small one is quick to decode.
    has_plain_files = not (
        isinstance(job.block, np.ndarray) or shrunk.cuts is not None or shrunk.extents
    )
    large = np.flatnonzero(has_plain_files & (shrunk.sizes.max(axis=1) > limit)).tolist()
    decoded_rows = [row for row in large if row not in shrunk.problems]
    digests = bytearray(shrunk.digest)
    for row, (digest, value) in job.cached.items():
        digests[_digest_place(row)] = digest
        _unpack(value, shrunk, row)
    shrunk.digest = bytes(digests)
    return shrunk, decoded_rows


def _packed(shrunk: Shrunk, row: int) -> bytes:
    image = shrunk.images[row]
    shape, content = (
        ((0, 0, 0), image) if isinstance(image, bytes) else (image.shape, image.tobytes())
    )
    facts = *shrunk.sizes[row], shrunk.pixel_digests[row], shrunk.grey[row]
    return _HEADER.pack(*facts, *shape) + content


def _unpack(value: bytes, shrunk: Shrunk, row: int) -> None:
    width, height, shrunk.pixel_digests[row], shrunk.grey[row], *shape = _HEADER.unpack_from(value)
    content, shrunk.sizes[row] = value[_HEADER.size :], (width, height)
    image = np.frombuffer(content, np.uint8).reshape(shape) if any(shape) else content
    cast(list[np.ndarray | bytes], shrunk.images)[row] = image
    del shrunk.problems[row]


def _digest_place(row: int) -> slice:
    return slice(row * _DIGEST_BYTES, (row + 1) * _DIGEST_BYTES)


def _key(digest: bytes) -> int:
    return int.from_bytes(digest[:8])
