"""What the user is told of a source: how it was understood, and then what was decoded."""

from collections import Counter

from ghost.dataset.columns import SPLITS
from ghost.dataset.listing import Listing
from ghost.dataset.masks import MaskReading
from ghost.dataset.model import Dataset
from ghost.files.csv_in import quoted
from ghost.progress import counted
from ghost.results import layout
from ghost.results.store import Store

CLASSES_SHOWN = 12


def understood(
    data: Dataset, listing: Listing, classes: list[str], masks: MaskReading | None = None
) -> str:
    rows = [row for row in range(len(listing.ids)) if row not in listing.problems]
    sizes = Counter(name for row in rows for name in listing.labels_of(row))
    noun = "boxes" if listing.boxes is not None else "images"
    shown = [f"{name} ({sizes[name]:,})" for name in classes[:CLASSES_SHOWN]]
    more = f" and {len(classes) - len(shown):,} more" * (len(classes) > len(shown))
    lines = [f"Reading {data.description}."]
    for split in SPLITS:
        if members := [row for row in rows if listing.splits[row] == split]:
            lines.append(f"  {split}: {len(members):,} {noun}, such as {listing.ids[members[0]]}")
    named = f"{_kinds(len(classes), bool(data.tagging))}: {', '.join(shown)}{more}"
    if not data.is_by_masks:
        lines.append(f"  {named if classes else 'no labels'}")
    if masks:
        lines.append(f"  masks: {masks.description}")
        lines.append(f"  {_kinds(len(masks.classes), False)} of pixels: {quoted(masks.classes)}")
    return "\n".join([*lines, *(f"  left out: {kinds}" for kinds in _reasons(listing))])


def _kinds(count: int, are_tags: bool) -> str:
    return counted(count, "tag") if are_tags else f"{count:,} class{'es' * (count != 1)}"


def _reasons(listing: Listing) -> list[str]:
    kinds = Counter(reason.partition(":")[0] for reason in listing.problems.values())
    return [f"{kind} ({count:,})" for kind, count in kinds.most_common(4)]


def skip_warnings(listing: Listing) -> list[str]:
    reasons = "; ".join(_reasons(listing))
    warning = f"{len(listing.problems):,} left out, listed in {layout.SKIPPED_CSV}: {reasons}"
    return [warning] if reasons else []


def decoded(name: str, store: Store) -> str:
    counts = Counter(store.index["split"].to_pylist())
    splits = ", ".join(f"{counts[split]:,} {split}" for split in SPLITS if counts[split])
    side, channels = store.notes["picture_side"], store.images.shape[3]
    summary = (
        f"{name}: {len(store):,} {store.task.noun} ({splits}) "
        f"{'with' if store.has_tags else 'in'} {_kinds(len(store.classes), store.has_tags)}, "
        f"{store.notes['skipped']:,} skipped; stored as {side} x {side} "
        f"{'grey' if channels == 1 else 'colour'}"
    )
    scales = [
        f"In {kind} images, {black:g} is black and {white:g} is white"
        for kind, (black, white) in store.intensity_ranges.items()
    ]
    return "\n".join([summary, *scales, *(f"Warning: {text}" for text in store.notes["warnings"])])
