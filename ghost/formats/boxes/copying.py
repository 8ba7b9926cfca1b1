"""The plan of a corrected detection set: its images, its annotations, and what must not stay."""

import os
import posixpath
import re
from collections import Counter

from ghost.dataset.edits import RowEdits
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.formats.boxes.base import Form, SceneEdits
from ghost.formats.boxes.mask_files import settle_masks
from ghost.formats.boxes.objects_lines import ObjectsLines
from ghost.formats.boxes.pairing import without_suffix
from ghost.formats.boxes.reading import Reading
from ghost.formats.boxes.rows import scene_edits
from ghost.formats.card import Holding
from ghost.formats.companions import Companions
from ghost.formats.masks.files import MaskFiles
from ghost.formats.request import WriteRequest
from ghost.formats.tree import Plan
from ghost.log import log

# Trainers keep the labels that they have parsed, and do not always notice that these are old.
_CACHES = re.compile(r"\.cache(\.npy|3)?$|(^|/)(\w*_)?cache/.*\.(pkl|pickle|npy)$|annots\.pkl$")
_PACKED = (".record", ".tfrecord", ".tfrecords")


def placed_edits(reading: Reading, rows: RowEdits) -> dict[int, SceneEdits]:
    """The edits of each image by its row, with the places that its files are to have."""
    edits = dict(enumerate(scene_edits(reading.scenes, rows)))
    by_scene = {edit.scene: edit for edit in edits.values()}
    splits = {e.scene: rows.splits.get(row, reading.splits[row]) for row, e in edits.items()}
    is_resplit = bool(rows.splits)
    for repeat, scene in reading.repeats.items():
        if by_scene[repeat].is_dropped and not by_scene[scene].is_dropped:  # it leaves one list
            scene.split = repeat.split if splits[scene] == scene.split else scene.split
            is_resplit = True
    edits = {row: edit for row, edit in edits.items() if edit.scene not in reading.repeats}
    if is_resplit:
        for edit in edits.values():
            if edit.scene.image != edit.scene.file:
                edit.split = splits[edit.scene]
        reading.form.place(list(edits.values()))
    return edits


def plan_copy(reading: Reading, request: WriteRequest) -> Plan:
    by_row, masks = placed_edits(reading, request.edits), request.data.masks
    form, edits = reading.form, list(by_row.values())
    plan = _files_as_they_are(reading, request)
    form.warnings.clear()
    _name_images(form, edits, plan)
    _write(form, edits, plan)
    if isinstance(form, ObjectsLines):
        rows = Counter((edit.file, edit.split or "train") for edit in edits if not edit.is_dropped)
        after = {file: Holding(count, split) for (file, split), count in rows.items()}
        plan |= request.corrected_card(Counter(edit.scene.file for edit in edits), after)
    if any(edit.changes_boxes or edit.changes_split or edit.is_dropped for edit in edits):
        _settle_other_forms(reading, edits, plan)
    if isinstance(masks, MaskFiles):
        settle_masks(reading, by_row, request.edits.repainted, masks, plan)
    else:
        settle_masks(reading, by_row, {}, None, plan)
    for warning in form.warnings:
        log.warning(warning)
    return _under_its_own_name(reading, request, plan)


def _files_as_they_are(reading: Reading, request: WriteRequest) -> Plan:
    """A set's images come along even if they lie beside the folder or the file that was named."""
    tree, images = reading.tree, reading.images
    plan: Plan = {file: file for file in tree.offered() if not _CACHES.search(file)}
    if request.stands_alone and not request.options.image_root:
        start = os.path.relpath(images.path, tree.path)
        for image in (scene.image for scene in reading.scenes):
            if image not in plan and not image.startswith(("/", "../")) and images.has(image):
                plan[image] = posixpath.normpath(posixpath.join(start, image))
    return plan


def _name_images(form: Form, edits: list[SceneEdits], plan: Plan) -> None:
    """Mend the paths in the annotations that would no longer lead to the copy's own images."""
    for edit in edits:
        scene, written = edit.scene, edit.scene.written_as.replace("\\", "/")
        if not written or edit.is_dropped or scene.image not in plan:
            continue
        new = posixpath.relpath(f"/{edit.image}", posixpath.dirname(f"/{edit.file}"))
        was_beside = posixpath.join(posixpath.dirname(scene.file), written)
        leads_out = written.startswith("/") or (
            written.startswith("../") and form.images is not form.tree
        )
        if not leads_out and (edit.image, edit.file) == (scene.image, scene.file):
            continue
        if not leads_out and posixpath.normpath(was_beside) != scene.image:
            # It starts in a folder that the trainer is told, so it keeps its number of parts.
            new = "/".join(edit.image.split("/")[-len(written.split("/")) :])
            new = new if written.endswith(posixpath.splitext(new)[1]) else without_suffix(new)
        edit.written_as = new if new != written else None


def _write(form: Form, edits: list[SceneEdits], plan: Plan) -> None:
    if not form.suffixes:  # in one pass, since an archive is slow to open
        changing = {e.scene.file for e in edits if e.changes_anything and not e.is_dropped}
        files = list(filter(form.tree.has, sorted(changing)))
        files = [files[at] for at in form.tree.fastest_order(files)]
        form.originals = dict(zip(files, form.tree.contents(files), strict=True))
    _place_files(form, edits, plan)
    form.write(edits, plan)


def _place_files(form: Form, edits: list[SceneEdits], plan: Plan) -> None:
    """Move or drop each image with its own files. One that is listed twice may stay."""
    leaving = [
        e for e in edits if e.is_dropped or (e.image, e.file) != (e.scene.image, e.scene.file)
    ]
    if not leaving:
        return
    companions, old = Companions(list(plan)), dict(plan)
    annotations = {edit.scene.file for edit in edits}
    gone = {edit.scene.image for edit in leaving} - {e.image for e in edits if not e.is_dropped}
    gone |= companions.only_of(gone) - annotations
    if not form.suffixes:
        gone |= annotations - {edit.file for edit in edits if not edit.is_dropped}
    for name in gone:
        plan.pop(name, None)
    for edit in (edit for edit in leaving if not edit.is_dropped):
        scene, start = edit.scene, len(without_suffix(edit.scene.image))
        beside_image = [name for name in companions.of(scene.image) if name not in annotations]
        names = {
            name: without_suffix(edit.image) + name[start:] for name in (scene.image, *beside_image)
        }
        names |= {} if form.suffixes else {scene.file: edit.file}
        plan |= {new: old[name] for name, new in names.items() if name in old}


def _settle_other_forms(reading: Reading, edits: list[SceneEdits], plan: Plan) -> None:
    """Every other file with these boxes is corrected too, or is left out."""
    by_scene, moves = {edit.scene: edit for edit in edits}, any(e.changes_split for e in edits)
    stale = [*reading.unread, *(file for file in plan if file.endswith(_PACKED))]
    for second in reading.second_forms:
        if not (moves and second.partners) and not second.is_touched_by(by_scene):
            continue
        if not moves and not second.difference:
            draft, mirrored = dict(plan), second.mirrored(by_scene)
            try:
                _write(second.form, mirrored, draft)
            except GhostError:  # such as a class that it has no number for
                pass
            else:
                plan.clear()
                plan |= draft
                continue
        stale += [*second.files, *second.form.describing_files()]
    # A file that lies beside its image has moved with it.
    stale_files = set(stale) - {edit.file for edit in edits} - {*reading.form.describing_files()}
    for name in [name for name, origin in plan.items() if {name, origin} & stale_files]:
        del plan[name]
    if stale_files:
        reading.form.warnings.append(
            f"left out of the copy, since it would still hold the old boxes or splits: "
            f"{quoted(sorted(stale_files), 3)}"
        )


def _under_its_own_name(reading: Reading, request: WriteRequest, plan: Plan) -> Plan:
    """A set that is one file may be written under another name, beside other files."""
    if not (name := reading.match.single_file):
        return plan
    if not request.stands_alone and plan.keys() != {name}:
        raise GhostError(f"{name} becomes a file for each split, so --out must be a folder")
    return {str(request.file) if file == name else file: origin for file, origin in plan.items()}
