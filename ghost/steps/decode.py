"""Decodes a source once, into the store that every later stage reads."""

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
import pyarrow as pa

from ghost.dataset.classes import lookalike_warnings, usable_classes
from ghost.dataset.columns import ReadOptions
from ghost.dataset.listing import Listing, image_listing, listing_of
from ghost.dataset.model import positions_in_split
from ghost.dataset.tags import JOINER
from ghost.errors import GhostError
from ghost.files.arrow import write_arrow
from ghost.files.csv_out import write_csv
from ghost.files.keys import key_of
from ghost.formats.source import find_source
from ghost.log import log
from ghost.presentation.source_summary import decoded, skip_warnings, understood
from ghost.results import layout
from ghost.results.masks import write_masks
from ghost.results.store import WHOLE_IMAGES, SourceNotes, Store, StoreNotes
from ghost.results.store_writing import (
    write_pictures,
)


def decode(
    source: str,
    out: Path,
    *,
    label_column: str | None = None,
    image_column: str | None = None,
    split_column: str | None = None,
    group_column: str | None = None,
    together_column: str | None = None,
    image_root: str | None = None,
    subset: str | None = None,
    class_level: int | None = None,
    annotator_column: str | None = None,
    answer_columns: str | None = None,
    vote_columns: str | None = None,
    task: str = "auto",
    void: str | None = None,
    mask_values: str = "auto",
    image_size: int = 128,
    cores: int = 1,
    quiet: bool = False,
) -> Store:
    """Write the store and skipped.csv under `out`, and print a summary and any warnings."""
    if image_size < 1 or cores < 1:
        raise GhostError("the image size and the number of cores must be at least 1")
    roles = label_column, image_column, split_column, group_column, together_column
    answers = annotator_column, answer_columns, vote_columns
    options = ReadOptions(
        *roles, image_root, subset, class_level, *answers, task, void, mask_values
    )
    found = find_source(source, options)
    for folder in (out, out / layout.WORK, out / layout.RUNS, out / layout.LOGS):
        found.refuse_inside(folder)
    listing = listing_of(data := found.read())
    classes_of = partial(usable_classes, source, order=data.class_order)
    classes = classes_of(listing)  # refuse before the long work
    reading = data.masks.reading(cores) if data.masks else None
    if not quiet:
        log.info(understood(data, listing, classes, reading))
    stored = write_pictures(listing, out, image_size, cores, classes_of)
    classes, index = classes_of(listing), stored.index
    if data.masks and reading and data.is_by_masks:
        names = pa.array([name or None for name in data.masks.names()], pa.string())
        classes, index = reading.classes, index.append_column("mask", names.take(index["row"]))

    left_out = sorted(listing.problems)
    skipped = {
        "id": [listing.ids[row] for row in left_out],
        "reason": [listing.problems[row] for row in left_out],
    }
    write_csv(out / layout.SKIPPED_CSV, pa.table(skipped))
    notes = StoreNotes(
        name=found.name,
        classes=classes,
        numbered_classes=data.tagging.names if data.tagging else data.numbered_classes,
        holds_two_labels=data.holds_two_labels and JOINER not in "".join(classes),
        settings={"image_size": image_size},
        source=SourceNotes(
            location=found.location, options=asdict(found.options), fingerprint=stored.fingerprint
        ),
        skipped=len(left_out),
        warnings=[*data.warnings, *lookalike_warnings(classes), *skip_warnings(listing)],
        picture_side=stored.side,
        has_full_digests=True,
        intensity_ranges=listing.intensity_ranges,
        unlabelled=None,
        whole_images=None,
    )
    notes["warnings"] += reading.warnings if reading else []
    if listing.boxes is not None:
        whole = replace(image_listing(data), intensity_ranges=listing.intensity_ranges)
        key = _write_beside(whole, out / WHOLE_IMAGES, notes, cores)
        # Nothing is proposed inside a box that is left out, such as a crowd's.
        notes["whole_images"] = key and key_of(key, listing.boxes[left_out])
    if rows := listing.unlabelled_rows:
        places = {"row": rows, "index": np.array(positions_in_split(listing.splits))[rows]}
        notes["unlabelled"] = _write_beside(
            listing.unlabelled(), out / layout.UNLABELLED, notes, cores, places
        )
    images = Store.open(out / WHOLE_IMAGES).index if notes["whole_images"] else index
    write_masks(out, data.masks, images["row"].to_numpy(), cores)
    write_arrow(out / layout.INDEX, index, **notes)
    store = Store.open(out)
    if not quiet:
        log.info(decoded(found.name, store))
    return store


def decode_unlabelled(listing: Listing, out: Path, image_size: int, cores: int) -> Store:
    """A store for the checks that need no labels. Its index is not written."""
    stored = write_pictures(listing, out, image_size, cores, _require_images)
    notes = {"picture_side": stored.side, "has_full_digests": True, "intensity_ranges": {}}
    return Store(out, stored.index, cast(StoreNotes, notes))


def _write_beside(
    listing: Listing, out: Path, notes: StoreNotes, cores: int, places: dict[str, Any] | None = None
) -> str | None:
    """A second store, with no labels, and its key; None if no image can be read.

    `places` has the columns that say where in the source each of its rows lies.
    """
    try:
        stored = write_pictures(
            listing, out, notes["settings"]["image_size"], cores, _require_images
        )
    except NothingReadable:
        return None
    index, kept = stored.index, stored.index["row"].to_numpy()
    for name, values in (places or {}).items():
        index = index.set_column(index.column_names.index(name), name, [np.asarray(values)[kept]])
    notes = notes.copy()
    notes["classes"], notes["whole_images"] = [], None
    notes["picture_side"], notes["skipped"] = stored.side, len(listing.problems)
    write_arrow(out / layout.INDEX, index, **notes)
    return key_of(
        index["full_digest"].to_numpy(), *index.select(["id", "split"]).to_pydict().values()
    )


class NothingReadable(GhostError):
    pass


def _require_images(listing: Listing) -> None:
    if len(listing.problems) == len(listing.ids):
        raise NothingReadable(f"no image can be read; {listing.ids[0]}: {listing.problems[0]}")
