"""An image that the lists of two splits have. It is two rows, so that the leak is counted."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ghost.dataset.edits import RowEdits
from ghost.dataset.model import Dataset
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.formats.walk import printable
from ghost.log import log

Pairs = Sequence[tuple[int, int]]  # each such image's held-out row, and its other row


def numbered_ids(files: Iterable[str]) -> list[str]:
    """Return the images' ids. One that is listed again has a number after its name."""
    listed, ids = Counter[str](), []
    for name in map(printable, files):
        listed[name] += 1
        ids.append(name + f" ({listed[name]})" * (listed[name] > 1))
    return ids


def with_one_split_each(data: Dataset, pairs: Pairs, edits: RowEdits) -> RowEdits:
    """Return the edits as they are made where two lists share an image.

    Dropping one of the rows takes the image out of that list alone. Lists that are written anew
    have each image once: in the split that it was moved to, or else in the held-out one.
    """
    if not edits.splits and all((a in edits.dropped) == (b in edits.dropped) for a, b in pairs):
        return edits
    dropped, splits = set(edits.dropped), dict(edits.splits)
    if shared := [a for a, b in pairs if {a, b}.isdisjoint({*dropped, *splits})]:
        names = quoted(data.images["id"].take(shared).to_pylist(), 3)
        log.warning(f"two lists had {names}; in the copy, only the held-out one does")
    for first, second in pairs:
        if first in dropped and second in dropped:
            continue
        if first in dropped or (second in splits and first not in splits):
            splits[first] = splits.get(second, data.images["split"][second].as_py())
        splits.pop(second, None)
        dropped.discard(first)
        dropped.add(second)
    return replace(edits, dropped=dropped, splits=splits)


def with_shared_labels(data: Dataset, pairs: Pairs, edits: RowEdits) -> RowEdits:
    """Return the edits with a new class or a repaint of either row made on each that stays."""
    repainted, relabelled = dict(edits.repainted), dict(edits.relabelled)
    annotations = {image: row for row, image in enumerate(data.annotated_rows.tolist())}
    for pair in pairs:
        repaints = [edit for row in pair for edit in repainted.pop(row, ())]
        labels = {relabelled.pop(annotations.get(row, -1), "") for row in pair} - {""}
        if len(labels) > 1:
            names = quoted(data.images["id"].take(list(pair)).to_pylist())
            raise GhostError(f"{names} are one file, so it cannot get {quoted(sorted(labels))}")
        for row in set(pair) - edits.dropped:
            repainted |= {row: repaints} if repaints else {}
            relabelled |= {annotations[row]: min(labels)} if labels else {}
    return replace(edits, repainted=repainted, relabelled=relabelled)
