"""The classes of a source: their order, and what makes a set of them unusable or suspect."""

import re
import unicodedata
from collections import defaultdict

from ghost.dataset.listing import Listing
from ghost.errors import GhostError
from ghost.files.csv_in import quoted

MAX_CLASSES = 10_000


def natural_key(name: str) -> tuple[list[str | tuple[int, str]], str]:
    """Sorts 'cat' before 'Dog', and '2' before '10'."""
    parts = re.split(r"([0-9]+)", name.casefold())
    numbers = [part.lstrip("0") for part in parts]
    return [(len(numbers[i]), numbers[i]) if i % 2 else p for i, p in enumerate(parts)], name


def loose_name(name: str) -> str:
    """The same for names that a reader would take for one."""
    return unicodedata.normalize("NFC", " ".join(name.split()).casefold())


def usable_classes(source: str, listing: Listing, order: list[str] | None = None) -> list[str]:
    """The classes of the rows that have no problem. There may be one, or none."""
    rows = [row for row in range(len(listing.ids)) if row not in listing.problems]
    names = {name for row in rows for name in listing.labels_of(row)}
    if not rows:
        raise GhostError(f"{source} holds no usable images{_left_out(listing)}")
    if len(names) > MAX_CLASSES:
        raise GhostError(
            f"{source} has {len(names):,} classes, over the limit of {MAX_CLASSES:,}; "
            "check that the labels are class names and not ids"
        )
    if names != {""} and not any(listing.splits[row] == "train" for row in rows):
        raise GhostError(
            f"{source} has no usable training images, and val and test images are never "
            f"trained on{_left_out(listing)}"
        )
    return order or sorted(names - {""}, key=natural_key)


def lookalike_warnings(classes: list[str]) -> list[str]:
    spellings = defaultdict(list)
    for name in classes:
        spellings[loose_name(name)].append(name)
    return [
        f"the classes {quoted(names)} differ only in case, spaces or how an accent is "
        "encoded; they are audited as separate classes (`ghost apply --merge` can join them)"
        for names in spellings.values()
        if len(names) > 1
    ]


def _left_out(listing: Listing) -> str:
    if not listing.problems:
        return ""
    row = min(listing.problems)
    return (
        f" ({len(listing.problems):,} left out, such as {listing.ids[row]!r}: "
        f"{listing.problems[row]})"
    )
