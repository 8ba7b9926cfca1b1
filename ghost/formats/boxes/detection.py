"""Detection sets as formats: from the scenes of any form to a Dataset, and back."""

from collections import Counter
from functools import partial

from ghost.dataset.columns import ReadOptions
from ghost.dataset.edits import Add, DropImage, MoveBox, MoveToSplit, Relabel, Remove
from ghost.dataset.model import Dataset, annotation_table, image_table
from ghost.formats.base import Format
from ghost.formats.boxes.base import Form
from ghost.formats.boxes.copying import plan_copy, rows_of, scene_edits
from ghost.formats.boxes.pairing import images_tree
from ghost.formats.boxes.reading import Reading
from ghost.formats.boxes.recognition import FORMS, recognise
from ghost.formats.boxes.unread import UnreadBoxes
from ghost.formats.boxes.voc import Voc
from ghost.formats.match import Match
from ghost.formats.request import WriteRequest
from ghost.formats.tree import Folder
from ghost.formats.walk import is_image_name, printable
from ghost.progress import counted


class BoxFormat(Format):
    edits = (Relabel, Remove, Add, MoveBox, DropImage, MoveToSplit)

    def __init__(self, form: type[Form]) -> None:
        self.form, self.name, self.suffixes = form, form.name, form.suffixes
        self.options = ("image_root", "subset", *form.columns)

    def detect(self, tree: Folder, options: ReadOptions) -> Match | None:
        found = recognise(tree, options)
        return found[1] if found and found[0] is self.form else None

    def read(self, match: Match, options: ReadOptions) -> Dataset:
        return _dataset(Reading(self.form, match, options))

    def write(self, request: WriteRequest) -> None:
        request.carry_out(plan_copy(Reading(self.form, request.match, request.options), request))

    def new_ids(self, request: WriteRequest) -> dict[int, str]:
        if not request.edits.splits:
            return {}
        edits = scene_edits(Reading(self.form, request.match, request.options), request.edits)
        moved = {row: e.image for row, e in enumerate(edits) if e.image != e.scene.image}
        return {row: printable(image) for row, image in moved.items()}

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


BOX_FORMATS: tuple[Format, ...] = (*map(BoxFormat, FORMS), UnreadBoxes())


def _dataset(reading: Reading) -> Dataset:
    form, images, scenes = reading.form, reading.images, reading.scenes
    warnings = [*form.warnings, *reading.check_nothing_is_passed_over()]
    listed, counts, image_ids, ids = Counter[str](), Counter[str](), [], []
    problems = {}
    for row, (scene, split) in enumerate(zip(scenes, reading.splits, strict=True)):
        name = printable(scene.image)
        listed[name] += 1  # two files of annotations may name one image
        image_ids.append(name + f" ({listed[name]})" * (listed[name] > 1))
        for _ in rows_of(scene):
            ids.append(name + f"#{counts[name]}" * (not scene.problem))
            counts[name] += 1
        if scene.image == scene.file:
            problems[row] = scene.problem or "no image"
        elif scene.left_out and split != "train":
            problems[row] = scene.left_out
    boxes, files = [box for s in scenes for box in rows_of(s)], [scene.image for scene in scenes]
    empty = sum(not rows_of(scene) for scene in scenes)
    is_voc = isinstance(form, Voc)
    return Dataset(
        image_table(
            image_ids,
            reading.splits,
            problems,
            file=images.printable_paths(files),
            stated_size=[scene.size for scene in scenes],
        ),
        annotation_table(
            ids,
            [row for row, scene in enumerate(scenes) for _ in rows_of(scene)],
            [box.label for box in boxes],
            {row: box.problem for row, box in enumerate(boxes) if box.problem},
            {"difficult": [str(int(box.is_difficult)) for box in boxes]} if is_voc else {},
            box=[box.rectangle for box in boxes],
        ),
        partial(images.blocks, files),
        images.picker(files),
        warnings=warnings,
        description=f"boxes as {form.name}{f', {form.how}' * bool(form.how)}, on "
        f"{counted(len(counts), 'image')}{f' ({empty:,} more have none)' * bool(empty)}. "
        "Each box counts as an image",
    )
