"""Decodes a listing's rows into a store's files of pictures, and makes its index."""

import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa

from ghost.dataset.listing import Listing
from ghost.dataset.model import OWN_COLUMNS, positions_in_split
from ghost.files.arrow import arrow_writer, from_matrix
from ghost.files.atomic import atomic
from ghost.images.intensity import Extent, intensity_ranges_of
from ghost.images.squares import Images, compressed, square_block
from ghost.parallel import ordered_map, threaded_map
from ghost.progress import Progress
from ghost.results import layout
from ghost.results.shrinking import shrunk_blocks
from ghost.results.store import INDEX_SCHEMA

_MIN_ROWS_FOR_PROCESSES = 512
# A set that would pass this keeps its pictures as JPEG, and plain pixels only as small as the
# networks that train from scratch need them.
_MOST_PLAIN_BYTES = 128 << 20
_TINY_SIDE = 32
_PICTURES = pa.schema([("jpeg", pa.binary())])


@dataclass(frozen=True)
class _Survey:
    """What the first pass learns about every row of the source."""

    kept: np.ndarray
    sizes: np.ndarray
    grey: np.ndarray
    full_digests: np.ndarray
    fingerprint: str
    extents: list[Extent]
    cuts: np.ndarray | None


class Stored(NamedTuple):
    index: pa.Table  # of the rows that could be read
    side: int  # of their pictures
    fingerprint: str


def write_pictures(
    listing: Listing, out: Path, image_size: int, cores: int, check: Callable[[Listing], object]
) -> Stored:
    """Unreadable rows join the listing's problems, and `check` may then refuse what is left."""
    cores = cores if len(listing.ids) > _MIN_ROWS_FOR_PROCESSES else 1
    # The stored side and channels depend on all the readable images, so a first pass decodes
    # each into a spool and a second gives them their final shape.
    (out / layout.WORK).mkdir(parents=True, exist_ok=True)
    with TemporaryFile(dir=out / layout.WORK) as spool:
        is_large = 3 * image_size**2 * len(listing.ids) > _MOST_PLAIN_BYTES
        listed = listing.problems
        survey = _spool_images(listing, spool, image_size, is_large, cores)
        if survey.extents and not listing.intensity_ranges:  # only now is it known what white is
            listing.intensity_ranges, listing.problems = intensity_ranges_of(survey.extents), listed
            spool.truncate(spool.seek(0))
            survey = _spool_images(listing, spool, image_size, is_large, cores)
        check(listing)
        side = min(image_size, median_side(*survey.sizes[survey.kept].T))
        is_split = is_large and side > 2 * _TINY_SIDE
        _write_jpegs(out, _spooled(spool) if is_split else ())
        digests = _write_images(out, spool, survey, _TINY_SIDE if is_split else side, cores)
    return Stored(_index(listing, survey, digests), side, survey.fingerprint)


def median_side(widths: np.ndarray, heights: np.ndarray) -> int:
    """Of each image's longer side."""
    return int(np.quantile(np.maximum(widths, heights), 0.5, method="higher"))


def _spool_images(
    listing: Listing, spool: IO[bytes], limit: int, compress: bool, cores: int
) -> _Survey:
    """Decode into `spool`, adding the unreadable rows to the listing's problems."""
    kept = np.ones(len(listing.ids), bool)
    kept[list(listing.problems)] = False
    sizes, grey, full_digests, digests, unreadable, start = [], [], [], [], {}, 0
    progress = Progress("Decoding", lambda: start / len(kept))
    extents, cuts = [], []
    for block in shrunk_blocks(listing, limit, 2 * _TINY_SIDE if compress else limit, cores):
        for row, reason in block.problems.items():
            unreadable[start + row], kept[start + row] = reason, False
        images, keep = block.images, kept[start : start + len(block.images)]
        if isinstance(images, np.ndarray):
            pickle.dump(images[keep], spool)
        else:
            pickle.dump([images[row] for row in np.flatnonzero(keep).tolist()], spool)
        sizes.append(block.sizes)
        extents += block.extents
        if listing.boxes is not None:
            cuts.append(np.zeros((len(images), 7)) if block.cuts is None else block.cuts)
        grey.append(block.grey)
        digests.append(block.digest)
        full_digests.append(block.pixel_digests)
        start += len(images)
        progress()
    listing.problems = unreadable | listing.problems
    fingerprint = listing.content_fingerprint(digests)
    return _Survey(
        kept,
        np.concatenate(sizes),
        np.concatenate(grey),
        np.concatenate(full_digests),
        fingerprint,
        extents,
        np.concatenate(cuts) if cuts else None,
    )


def _spooled(spool: IO[bytes]) -> Iterator[Images]:
    end = spool.seek(0, os.SEEK_END)
    spool.seek(0)
    while spool.tell() < end:
        yield pickle.load(spool)


def _write_jpegs(out: Path, blocks: Iterable[Images]) -> None:
    with arrow_writer(out / layout.PICTURES, _PICTURES, classes=[], settings={}) as writer:
        for images in blocks:
            jpegs = [x if isinstance(x, bytes) else compressed(x) for x in images]
            writer.write_batch(pa.record_batch([jpegs], _PICTURES))
        (out / layout.INDEX).unlink(missing_ok=True)  # an old index must never meet new images


def _write_images(
    out: Path, spool: IO[bytes], survey: _Survey, side: int, cores: int
) -> np.ndarray:
    """Write the store's images, and return their digests."""
    sizes = survey.sizes[survey.kept]
    channels = 1 if survey.grey[survey.kept].all() else 3
    is_slow = (sizes != side).sum() > 20 * _MIN_ROWS_FOR_PROCESSES
    mapped = ordered_map if is_slow else threaded_map
    square = partial(square_block, side=side, channels=channels)
    header = {"descr": "|u1", "fortran_order": False, "shape": (len(sizes), side, side, channels)}
    digests = []
    with atomic(out / layout.IMAGES) as scratch, scratch.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for stored, digest in mapped(square, _spooled(spool), cores):
            file.write(stored)
            digests.append(digest)
    return np.concatenate(digests)


def _index(listing: Listing, survey: _Survey, digests: np.ndarray) -> pa.Table:
    rows = len(listing.ids)
    groups = [group if group.strip() else None for group in listing.groups or ()]
    every_digest = np.zeros(rows, np.uint64)
    every_digest[survey.kept] = digests
    columns = {
        "id": listing.ids,
        "split": listing.splits,
        "index": positions_in_split(listing.splits),
        "row": np.arange(rows),
        "label": listing.labels,
        "group": groups or pa.nulls(rows, pa.string()),
        "width": survey.sizes[:, 0],
        "height": survey.sizes[:, 1],
        "digest": every_digest,
        "full_digest": survey.full_digests,
    }
    index = pa.table(columns, schema=INDEX_SCHEMA)
    if listing.together:
        values = pa.array([value.strip() or None for value in listing.together], pa.string())
        index = index.append_column("together", values)
    if listing.files:
        index = index.append_column("file", [listing.files])
    if listing.boxes is not None and survey.cuts is not None:
        views, frames, aspects = np.split(survey.cuts, (4, 6), axis=1)
        index = index.append_column("image", [listing.box_images])
        index = index.append_column("box", from_matrix(listing.boxes * np.tile(frames, 2)))
        index = index.append_column("view", from_matrix(views)).append_column(
            "aspect", [aspects[:, 0]]
        )
    if listing.unknown_tags is not None:
        index = index.append_column("unknown_tags", pa.array(listing.unknown_tags, pa.string()))
    if listing.answers is not None:
        index = index.append_column("answers", listing.answers)
    if listing.own_columns is not None:
        index = index.append_column(OWN_COLUMNS, listing.own_columns)
    return index.filter(survey.kept)
