"""Paints regions into a set's mask files, each in its own form."""

import posixpath

import numpy as np

from ghost.dataset.edits import Repaint
from ghost.dataset.masks import VOID
from ghost.dataset.regions import decode_region
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.formats.masks.files import MaskFiles
from ghost.formats.masks.legend import Legend
from ghost.images.codecs import Unreadable, own_limits
from ghost.images.items import content_of
from ghost.images.mask_files import Frame, Raw, frame_of, painted, read_mask, resampled, upright


def repainted_files(
    masks: MaskFiles, repaints: dict[int, list[Repaint]]
) -> dict[str, dict[str, bytes]]:
    """Return the new content of each mask that changes, by its image and its name in the source.

    Where each class has files of its own, an image may gain one.
    """
    rows, changed = np.array(sorted(repaints), np.intp), dict[str, dict[str, bytes]]()
    if not len(rows):
        return changed
    found = zip(
        rows.tolist(), masks.items(rows), masks.contents(rows), masks.read(rows), strict=True
    )
    with own_limits():
        for row, image, items, mask in found:
            name, frame = repaints[row][0].image, frame_of(image)
            if mask.pixels is None or frame is None:
                raise GhostError(f"cannot repaint {name}. {mask.remark or 'It has no mask.'}")
            old = {file: content_of(x)[0] for file, x in zip(masks.files[row], items, strict=True)}
            files = dict(old)
            for edit in repaints[row]:
                region = region_of(edit, mask.pixels)
                try:
                    _repaint(masks, row, files, frame, region, edit.label)
                except Unreadable as reason:
                    raise GhostError(f"cannot repaint the mask of {name}: {reason}") from None
            changed[masks.images[row]] = {f: x for f, x in files.items() if x != old.get(f)}
    return changed


def region_of(edit: Repaint, pixels: np.ndarray) -> np.ndarray:
    """Return the pixels that an edit paints, in an image whose mask has these classes."""
    region = decode_region(edit.region, (pixels.shape[1], pixels.shape[0]))
    return region if edit.over_void else region & (pixels != VOID)


def class_number(classes: list[str], edit_label: str) -> int:
    if edit_label not in classes:
        raise GhostError(
            f"the masks have no class {edit_label!r} to paint with, only {quoted(classes)}"
        )
    return classes.index(edit_label)


def stored_region(region: np.ndarray, raw: Raw, turn: int | None) -> np.ndarray:
    """Return a region of the upright image at the mask file's own size and turn."""
    stored = np.zeros(raw.values.shape, bool)
    view = upright(stored, turn)
    view[:] = resampled(region, (view.shape[1], view.shape[0]))
    return stored


def _repaint(
    masks: MaskFiles,
    row: int,
    files: dict[str, bytes],
    frame: Frame,
    region: np.ndarray,
    label: str,
) -> None:
    """The region goes into one of the image's files, and is cleared from the others."""
    legend, number = masks.habits().legend, class_number(masks.reading().classes, label)
    empty = legend.meanings.get(0, VOID)
    if masks.own_classes:
        home = _own_file(masks, row, files, label) if number else None
        number = next(x for x in legend.meanings.values() if x not in (empty, VOID))
    else:
        home = None if number == empty and len(files) > 1 else next(iter(files))
    for file, content in files.items():
        raw = read_mask(content)
        wanted = number if file == home else empty
        now = legend.classify(raw)
        where = stored_region(region, raw, masks.turn_of(raw, frame))
        # A soft edge inside the region becomes solid, but an object keeps its own number.
        where &= (now != wanted) | legend.is_soft
        if (where & (now != wanted)).any():
            value = _value(legend, raw, now, wanted, where)
            files[file] = painted(content, where, value, legend.in_colours)


def _value(legend: Legend, raw: Raw, now: np.ndarray, number: int, where: np.ndarray) -> int:
    """The value to paint with: the one that this file already has for the class, if it has one."""
    values = legend.values_in(raw, raw.values)
    if not legend.numbers_objects or not number:
        own = values[now == number]
        return int(own.min()) if len(own) and not legend.reach else legend.value_of(number)
    from scipy.ndimage import binary_dilation

    if len(touching := np.unique(values[binary_dilation(where) & (now == number)])) == 1:
        return int(touching[0])  # the rest of an object
    taken = {*np.unique(values).tolist(), *(v for v, x in legend.meanings.items() if x != number)}
    if legend.in_colours:
        return next(x for n in range(1, 1 << 24) if (x := n * 0x9E3779 & 0xFFFFFF) not in taken)
    return min(set(range(1, len(taken) + 2)) - taken)


def _own_file(masks: MaskFiles, row: int, files: dict[str, bytes], label: str) -> str:
    """The image's file for this class. An empty one is added to `files` if it has none."""
    classes = masks.chosen.classes
    first = masks.files[row][0]
    before, _, after = first.rpartition(classes[first])
    name = next((file for file in files if classes.get(file) == label), before + label + after)
    if name not in files:
        if classes[first] not in first or posixpath.basename(name).startswith("."):
            raise Unreadable(f"it has no file for {label!r}")
        everywhere = np.ones(read_mask(files[first]).values.shape, bool)
        files[name] = painted(files[first], everywhere, 0, masks.habits().legend.in_colours)
    return name
