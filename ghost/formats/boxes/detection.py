"""Detection sets as formats: from the scenes of any form to a Dataset, and back."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from ghost.dataset.columns import ReadOptions
from ghost.dataset.edits import Repaint, RowEdits
from ghost.dataset.masks import MaskSet
from ghost.dataset.model import Dataset, image_table
from ghost.errors import GhostError
from ghost.formats.base import MASK_OPTIONS, Format
from ghost.formats.boxes.base import BOX_EDITS, Form
from ghost.formats.boxes.copying import placed_edits, plan_copy
from ghost.formats.boxes.mask_files import mask_files_of
from ghost.formats.boxes.objects_shards import ObjectsShards
from ghost.formats.boxes.outlines import Outlines, outlined_share
from ghost.formats.boxes.pairing import images_tree
from ghost.formats.boxes.reading import Reading
from ghost.formats.boxes.recognition import FORMS, recognise
from ghost.formats.boxes.redrawing import with_outline_edits
from ghost.formats.boxes.rows import annotations_of, described
from ghost.formats.boxes.shapes import Detail
from ghost.formats.boxes.unread import UnreadBoxes
from ghost.formats.boxes.voc import Voc
from ghost.formats.match import Match
from ghost.formats.nesting import folder_labels
from ghost.formats.repeats import numbered_ids, with_one_split_each
from ghost.formats.request import WriteRequest
from ghost.formats.tree import Folder
from ghost.formats.walk import is_image_name, printable
from ghost.progress import counted


class BoxFormat(Format):
    edits = (*BOX_EDITS, Repaint)
    tasks = ("classes", "boxes", "masks")

    def __init__(self, form: type[Form]) -> None:
        self.form, self.name = form, form.name
        self.suffixes = tuple(dict.fromkeys(f".{s.rpartition('.')[2]}" for s in form.suffixes))
        self.options = ("image_root", "subset", *form.columns, *MASK_OPTIONS)

    def detect(self, tree: Folder, options: ReadOptions) -> Match | None:
        found = recognise(tree, options)
        return found[1] if found and found[0] is self.form else None

    def read(self, match: Match, options: ReadOptions) -> Dataset:
        with _collector_paused():
            return _dataset(Reading(self.form, match, options))

    def write(self, request: WriteRequest) -> None:
        request.carry_out(plan_copy(Reading(self.form, request.match, request.options), request))

    def own_edits(self, request: WriteRequest) -> RowEdits:
        data, edits = request.data, request.edits
        if isinstance(data.masks, Outlines):
            edits = with_outline_edits(data, data.masks, edits)
        ids = set(data.images["id"].to_pylist())
        if (edits.splits or edits.dropped) and any(f"{name} (2)" in ids for name in ids):
            reading = Reading(self.form, request.match, request.options)
            rows = {scene: row for row, scene in enumerate(reading.scenes)}
            pairs = [(rows[scene], rows[repeat]) for repeat, scene in reading.repeats.items()]
            edits = with_one_split_each(data, pairs, edits)
        return edits

    def new_ids(self, request: WriteRequest) -> dict[int, str]:
        if not request.edits.splits:
            return {}
        edits = placed_edits(Reading(self.form, request.match, request.options), request.edits)
        moved = {row: e.image for row, e in edits.items() if e.image != e.scene.image}
        return {row: printable(image) for row, image in moved.items()}

    def copy_to_read(self, request: WriteRequest) -> tuple[Path, ReadOptions] | None:
        match = request.match
        if (copy := super().copy_to_read(request)) is None:
            return None
        path, options = copy
        if not (options.subset or match.named_by or self.form.suffixes) and folder_labels(
            match.tree
        ):
            options = replace(options, subset=self.form.flag)  # they may now agree with the folders
        return path, options

    def files_read(self, match: Match, options: ReadOptions) -> list[str]:
        tree, images = match.tree, images_tree(match.tree, options)
        return [
            *(
                tree.paths([f for f in tree.offered() if not f.endswith(".cache")])
                or [str(tree.path)]
            ),
            *(images.paths(list(filter(is_image_name, images.files))) or ()),
            *([str(match.named_by)] if match.named_by else ()),
        ]


BOX_FORMATS: tuple[Format, ...] = (*map(BoxFormat, FORMS), ObjectsShards(), UnreadBoxes())


@contextmanager
def _collector_paused() -> Iterator[None]:
    """It would go over a million boxes again and again, and none of them is garbage."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _dataset(reading: Reading) -> Dataset:
    form, images, scenes = reading.form, reading.images, reading.scenes
    warnings = [*form.warnings, *reading.check_nothing_is_passed_over()]
    files, problems = [scene.image for scene in scenes], {}
    for row, (scene, split) in enumerate(zip(scenes, reading.splits, strict=True)):
        if scene.image == scene.file:
            problems[row] = scene.problem or "no image"
        elif scene.left_out and split != "train":
            problems[row] = scene.left_out
    masks, is_by_masks = _audited_masks(reading), reading.options.task == "masks"
    description = described(form.name + f", {form.how}" * bool(form.how), scenes)
    if masks and is_by_masks:
        kind = "outlines" if masks.are_outlines else "masks"
        description = (
            f"the {kind} of {counted(len(scenes), 'image')} that have boxes as {form.name}"
        )
    elif not masks and reading.options.task in (None, "auto") and mask_files_of(reading):
        description += ". It has masks too, which --task masks audits"
    return Dataset(
        image_table(
            numbered_ids(files),
            reading.splits,
            problems,
            file=images.printable_paths(files),
            stated_size=[scene.size for scene in scenes],
        ),
        annotations_of(scenes, marks_difficult=isinstance(form, Voc)),
        partial(images.blocks, files),
        images.picker(files),
        warnings=warnings,
        description=description,
        masks=masks,
        is_by_masks=is_by_masks,
    )


def _audited_masks(reading: Reading) -> MaskSet | None:
    """Outlines are audited beside their boxes, and mask files only instead of them."""
    task = reading.options.task
    if task not in ("boxes", "classes") and outlined_share(reading.scenes, Detail.OUTLINE) >= 0.5:
        return Outlines(reading)
    if task != "masks":
        return None
    if (files := mask_files_of(reading)) is None:
        if outlined_share(reading.scenes, Detail.CORNERS):
            return Outlines(reading)
        raise GhostError(
            f"--task masks does not fit {reading.match.path}, which has boxes as "
            f"{reading.form.name}, but neither masks nor outlines that can be read"
        )
    return files
