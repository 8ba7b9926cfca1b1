"""The mask files of a detection set, such as VOC's. They follow the changes to its boxes."""

import posixpath
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache, partial

import numpy as np

from ghost.dataset.edits import Repaint
from ghost.dataset.masks import BACKGROUND, VOID
from ghost.dataset.regions import box_around, encode_region
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.formats.boxes.base import Box, Scene, SceneEdits, spread
from ghost.formats.boxes.pairing import is_derived, stem
from ghost.formats.boxes.reading import Reading
from ghost.formats.masks.class_table import class_tables, table_files
from ghost.formats.masks.files import MaskFiles
from ghost.formats.masks.inference import FOREGROUND, OBJECT
from ghost.formats.masks.layout import expected_masks
from ghost.formats.masks.legend import Legend
from ghost.formats.masks.names import split_within
from ghost.formats.masks.other_series import other_series, with_other_series
from ghost.formats.masks.placing import SplitFolders
from ghost.formats.tree import Plan
from ghost.images.mask_files import Frame, painted, read_mask, resampled, upright

VOC_CLASSES = (
    *(BACKGROUND, "aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair"),
    *("cow", "diningtable", "dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa"),
    *("train", "tvmonitor"),
)
_IMAGES_A_CLASS = 20  # that are asked which value the class has
_MARGIN = 0.1  # of a box's side, by which its object may stick out
_LEAST_OVERLAP = 0.5  # of a box with that around an object's pixels


def mask_files_of(reading: Reading) -> MaskFiles | None:
    """Return the masks of the scenes' images, or None if they have none."""
    if (chosen := reading.chosen_masks) is None:
        return None
    tree, images = reading.tree, [scene.image for scene in reading.scenes]
    if chosen.masks.keys().isdisjoint(images):
        return None
    tables = cache(partial(class_tables, tree, table_files(tree)))
    expected = expected_masks(images, reading.splits, chosen)
    masks = MaskFiles(tree, chosen, images, tree.picker(images), tables, reading.options, expected)
    masks.rename = partial(_named_by_boxes, masks, reading.scenes)
    return masks


def _named_by_boxes(masks: MaskFiles, scenes: list[Scene], legend: Legend) -> Legend:
    """Where no table names a value, it has the name of the boxes that its pixels fill."""
    is_binary = legend.classes[1:] == [FOREGROUND]
    is_plain = legend.numbers_objects or (
        is_binary and not 1 < legend.value_of(1) < len(VOC_CLASSES)
    )
    if legend.is_named or is_plain or 0 not in legend.meanings:
        return legend
    by_label = defaultdict(list)
    for row, scene in enumerate(scenes):
        for label in {box.label for box in scene.boxes if not box.problem and masks.files[row]}:
            by_label[label].append(row)
    rows = np.unique([row for x in by_label.values() for row in spread(x, _IMAGES_A_CLASS)])
    votes, empty = Counter[tuple[int, str]](), legend.meanings[0]
    found = zip(rows.tolist(), masks.read(rows), masks.frames(rows), strict=True)
    for row, mask, frame in found:
        for box in scenes[row].boxes:
            if mask.pixels is not None and frame and not box.problem:
                inside = mask.pixels[_inside(box, scenes[row], frame, 0)]
                if len(inside := inside[(inside != empty) & (inside != VOID)]):
                    votes[int(np.bincount(inside).argmax()), box.label] += 1
    names = {empty: BACKGROUND}
    for (number, label), count in votes.most_common():
        is_most = 2 * count > sum(n for (_, other), n in votes.items() if other == label)
        if is_most and label not in names.values():
            names.setdefault(number, label)
    values = {legend.value_of(number): name for number, name in names.items() if number != VOID}
    if len(values) > 1 and values.items() <= dict(enumerate(VOC_CLASSES)).items():
        known = dict(enumerate(VOC_CLASSES))
        known |= {v: legend.classes[x] for v, x in legend.meanings.items() if v > 20 and x != VOID}
        meanings = {value: number for number, value in enumerate(known)}
        meanings |= {value: VOID for value, x in legend.meanings.items() if x == VOID}
        legend = replace(legend, classes=[*known.values()], meanings=meanings)
    elif is_binary or len(names) < 2:
        return legend
    else:
        legend = replace(legend, classes=[names.get(*x) for x in enumerate(legend.classes)])
    return replace(legend, how=["the values are named by the boxes around them", *legend.how[1:]])


def _inside(box: Box, scene: Scene, frame: Frame, margin: float) -> np.ndarray:
    """The pixels of the upright image that lie in the box, with this margin."""
    turn = frame.turn_from(scene.size)
    size = frame.size[::-1] if turn else frame.size
    corner, sides = np.reshape(box.rectangle, (2, 2)) * (1 if scene.size else size)
    reach = np.abs(sides) * (0.5 + margin) + 2 * bool(margin)
    (left, top), (right, bottom) = (
        np.rint(corner + sides / 2 + sign * reach).clip(0).astype(int) for sign in (-1, 1)
    )
    pixels = np.zeros(size[::-1], bool)
    pixels[top:bottom, left:right] = True
    return upright(pixels, turn)


def settle_masks(
    reading: Reading,
    edits: dict[int, SceneEdits],
    repaints: dict[int, list[Repaint]],
    audited: MaskFiles | None,
    plan: Plan,
) -> None:
    """Put the masks into the plan: repainted, and where their images now are."""
    contents, warnings = dict[str, str | bytes](), reading.form.warnings
    if masks := audited or mask_files_of(reading):
        try:
            contents |= _repainted(masks, edits, repaints, warnings)
        except GhostError as error:
            if audited:
                raise
            warnings.append(f"the masks do not follow the corrected boxes: {error}")
    chosen, folders = reading.chosen_masks, None
    staying = {stem(edit.image) for edit in edits.values() if not edit.is_dropped}
    gone = {stem(edit.image) for edit in edits.values() if edit.is_dropped} - staying
    for name in [name for name in plan if stem(name) in gone and is_derived(name)]:
        del plan[name]
    if not (chosen and masks):
        return
    plan |= {name: content for name, content in contents.items() if name in plan}
    kept = {edit.scene.image for edit in edits.values() if not edit.is_dropped}
    arriving: Plan = {}
    for edit in edits.values():
        image = edit.scene.image
        if image in kept and (edit.image == image or edit.is_dropped):
            continue
        for name in (*chosen.masks.get(image, ()), *chosen.others.get(image, ())):
            plan.pop(name, None)
            if edit.is_dropped:
                continue
            home, base = posixpath.split(name)
            if home == posixpath.dirname(image):
                home = posixpath.dirname(edit.image)
            elif split_within(name) or not split_within(image):
                folders = folders or SplitFolders(
                    reading.tree.files, [*masks.images, *chosen.files]
                )
                home = posixpath.dirname(folders.moved(name, edit.split))
            new = posixpath.join(home, base.replace(stem(image), stem(edit.image), 1))
            arriving[new] = contents.get(name, name)
    plan |= arriving


def _repainted(
    masks: MaskFiles,
    edits: dict[int, SceneEdits],
    repaints: dict[int, list[Repaint]],
    warnings: list[str],
) -> dict[str, bytes]:
    """The masks that change: a relabelled box's pixels get its class, and a removed one's go."""
    masked = {row: e for row, e in edits.items() if masks.files[row] and not e.is_dropped}
    if stale := [masks.files[row][0] for row, e in masked.items() if e.added or e.moved]:
        warnings.append(f"a mask cannot follow a box that is added or moved: {quoted(stale, 3)}")
    rows = np.array([row for row, e in masked.items() if e.labels or e.removed], np.intp)
    if not len(rows) and not repaints:
        return {}
    reading, wanted, lost = masks.reading(), defaultdict(list), []
    has_classes = reading.classes[1:] not in ([FOREGROUND], [OBJECT])
    numbered = [x for x in (masks, *other_series(masks)) if x.chosen.is_named_for_objects]
    numbers = numbered[0] if numbered else masks if masks.habits().legend.numbers_objects else None
    erased: dict[int, list[int]] = defaultdict(list)
    for row, mask, frame in zip(rows.tolist(), masks.read(rows), masks.frames(rows), strict=True):
        edit, scene = edits[row], edits[row].scene
        objects = _object_numbers(numbers, row, frame) if numbers and frame else None
        for place, box in enumerate(scene.boxes, 1):
            label = edit.labels.get(box.key)
            if box.key not in edit.removed and (not label or not has_classes):
                continue
            new = label or (reading.background is not None and reading.classes[reading.background])
            if mask.pixels is None or frame is None or new not in reading.classes:
                lost.append(masks.files[row][0])
                continue
            is_own = mask.pixels > 0
            if has_classes:
                is_own = np.isin(mask.pixels, np.flatnonzero(np.equal(reading.classes, box.label)))
            region, number = _pixels_of(box, scene, frame, is_own, objects)
            wanted[row].append(Repaint(scene.image, str(new), encode_region(region)))
            erased[row] += [number] * (number == place and not label)
    if lost:
        warnings.append(
            f"these masks still show an old class, since the new one has no value in them or they "
            f"are unusable: {quoted(dict.fromkeys(lost), 3)}"
        )
    for row, own in repaints.items():
        wanted[row] += own
    contents = {
        f: x for files in with_other_series(masks, wanted).values() for f, x in files.items()
    }
    for row, gone in erased.items():
        if numbers and gone and (name := numbers.files[row][0]) in contents:
            contents[name] = _closed_up(contents[name], gone, len(edits[row].scene.boxes))
    return contents


def _object_numbers(masks: MaskFiles, row: int, frame: Frame) -> np.ndarray | None:
    if len(masks.files[row]) != 1:
        return None
    if next(masks.read(np.array([row]))).pixels is None:
        return None
    raw = read_mask(masks.tree.read(masks.files[row][0]))
    return resampled(upright(raw.values, masks.turn_of(raw, frame)), frame.size)


def _pixels_of(
    box: Box, scene: Scene, frame: Frame, is_own: np.ndarray, objects: np.ndarray | None
) -> tuple[np.ndarray, int]:
    """The pixels of a box's object among those of its class, and its number, or else 0."""
    inside = _inside(box, scene, frame, 0)
    others = [x for x in scene.boxes if x is not box and x.label == box.label and not x.problem]
    rivals = [_inside(other, scene, frame, 0) for other in others]
    if objects is not None:
        best, best_overlap = 0, _LEAST_OVERLAP
        for number in np.unique(objects[is_own & inside]).tolist():
            x, y, width, height = map(int, box_around(objects == number))
            window = slice(y, y + height), slice(x, x + width)
            shared = [(pixels[window].sum(), pixels.sum()) for pixels in (inside, *rivals)]
            own, *theirs = (both / (area + width * height - both) for both, area in shared)
            if own > max([best_overlap, *theirs]):
                best, best_overlap = number, own
        if best:
            return is_own & (objects == best), best
    from scipy.ndimage import label

    # A patch is the box's if it lies in it. One that several boxes share is cut along their edges.
    region, near = np.zeros_like(is_own), _inside(box, scene, frame, _MARGIN)
    patches = label(is_own)[0]
    for number in np.unique(patches[is_own & inside]):
        patch = patches == number
        holders = [x.sum() for x in rivals if (patch & x).sum() >= 0.9 * patch.sum()]
        if not (patch & ~near).any() and inside.sum() < min(holders, default=np.inf):
            region |= patch
        else:
            region |= patch & inside & ~np.any([np.zeros_like(patch), *rivals], axis=0)
    return region, 0


def _closed_up(content: bytes, gone: list[int], count: int) -> bytes:
    """VOC numbers the objects of a mask as its XML file lists them, so later ones move up."""
    raw = read_mask(content)
    for number in range(min(gone) + 1, 0 if raw.is_colour else count + 1):
        if (where := raw.values == number).any():
            content = painted(content, where, number - sum(x < number for x in gone), False)
    return content
