"""YOLO, as Darknet and Ultralytics have it: a text file for each image, and a line for each box."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from ghost.dataset.columns import ReadOptions, split_in, split_named
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.formats.boxes import yolo_yaml
from ghost.formats.boxes.base import (
    FAULTS,
    Box,
    Form,
    Scene,
    SceneEdits,
    Shape,
    ascii_of,
    malformed,
    spread,
)
from ghost.formats.boxes.moving import move_between_folders
from ghost.formats.boxes.pairing import (
    backgrounds,
    files_for,
    image_stems,
    images_tree,
    pair_by_name,
    stem,
    without_suffix,
)
from ghost.formats.boxes.shapes import (
    Detail,
    around,
    centre_of,
    centred,
    detail_of,
    fitted,
    outline_of,
)
from ghost.formats.boxes.tracing import Traced
from ghost.formats.boxes.yolo_classes import CLASS_LISTS, ClassNames
from ghost.formats.boxes.yolo_splits import YoloSplits
from ghost.formats.boxes.yolo_yaml import Description, label_path
from ghost.formats.tree import Folder, Plan
from ghost.formats.walk import is_image_name
from ghost.images.crops import Rectangle
from ghost.progress import counted

DARKNET_SUFFIXES = (".names", ".data")
_BYTE_ORDER_MARKS = b"\xef\xbb\xbf\xff\xfe"
_CLASS = re.compile(rb"[-+.\deE]+")
_PREDICTIONS = re.compile(r"(^|/)runs/(detect|segment|pose|obb|track|val|train)/")
_MOST_SHARE = 10  # of an image's side; beyond it, the numbers are pixels
_TRAINERS_SLACK = 0.01  # by how much Ultralytics lets a number leave 0 to 1
_FILES_TO_RECOGNISE, _LINES_TO_RECOGNISE = 50, 20


class Yolo(Form):
    name, flag = "YOLO", "yolo"

    @classmethod
    def find(cls, tree: Folder, files: list[str], options: ReadOptions) -> list[str]:
        names = [file for file in files if file.endswith(".txt") and not file.endswith(CLASS_LISTS)]
        names = [name for name in names if not _PREDICTIONS.search(name)] or names
        stems = image_stems(images_tree(tree, options)) if names else set()
        paired = [name for name in names if stem(name) in stems and not split_named(stem(name))]
        tried = paired or names
        filled = filter(bytes.strip, tree.contents([*spread(tried), *tried]))
        if not any(map(_has_boxes, islice(filled, 2 * _FILES_TO_RECOGNISE))):
            return []
        found = set(paired)
        rest = [name for name in names if name not in found]
        contents = zip(rest, tree.contents(rest), strict=True)
        found.update(name for name, content in contents if _has_boxes(content))
        return [name for name in names if name in found]

    def read(self) -> list[Scene]:
        description = self._description()
        self.splits = YoloSplits(self, description)
        self.classes = ClassNames(self.tree, description)
        self.keypoints = _numbers_for_keypoints(description)
        by_split = self.splits.images_by_split()
        listed = set().union(*by_split.values())
        self.has_outlines, self.skipped_by_trainer = False, list[str]()
        scenes = self._labelled_scenes(listed)
        taken = {scene.image for scene in scenes}
        bare = listed if self.splits.is_described and not self.options.image_root else set()
        if not (self.named_by and self.splits.is_described):
            bare = bare.union(backgrounds(self.images, scenes, self.options))
        images = [image for image in self.images.files if image in bare and image not in taken]
        follows_rule = all(
            scene.file == label_path(scene.image) for scene in scenes if is_image_name(scene.image)
        )
        files = map(label_path, images) if follows_rule else files_for(images, scenes, ".txt")
        scenes += [
            Scene(image, split_in(posixpath.dirname(image)) or "", file)
            for image, file in zip(images, files, strict=True)
        ]
        self.splits.assign(scenes, by_split)
        self._warn(description, {scene.file for scene in scenes if not scene.left_out})
        return scenes

    def _description(self) -> Description | None:
        if self.named_by:
            return yolo_yaml.named_description(self.named_by)
        found = yolo_yaml.descriptions_in(self.tree, self.tree.files)
        homes = {posixpath.dirname(f"{self.tree.path}/{file}") + "/" for file in self.files}
        # A folder that --subset picks, or a second copy of the set, may have its own.
        around_all = [
            one
            for one in found
            if all(h.startswith(posixpath.dirname(one.path) + "/") for h in homes)
        ]
        is_a_part = any(one.entries or self.options.subset for one in around_all)
        return yolo_yaml.chosen_description(self.tree, around_all if is_a_part else found)

    def _labelled_scenes(self, listed: set[str]) -> list[Scene]:
        by_label = defaultdict(list)
        for image in filter(is_image_name, self.images.files):
            by_label[label_path(image)].append(image)
        files = self.files
        if self.named_by and self.splits.is_described:  # then nothing else is part of the set
            folders = {posixpath.dirname(label_path(image)) for image in listed}
            label_files = [file for file in files if posixpath.dirname(file) in folders]
            files = [
                f for f in label_files if not by_label[f] or listed.intersection(by_label[f])
            ] or files
        cells = [re.sub(r"(^|/)labels/(?!.*/labels/)", r"\1images/", file[:-4]) for file in files]
        beside = {without_suffix(x) for x in self.images.files if is_image_name(x)}
        cells = [
            file[:-4] if cell not in beside and file[:-4] in beside else cell
            for file, cell in zip(files, cells, strict=True)
        ]
        scenes = []
        for file, paired, content in zip(
            files, pair_by_name(self.images, cells, files), self.tree.contents(files), strict=True
        ):
            split, boxes = split_in(posixpath.dirname(file)) or "", self._boxes(file, content)
            # x.png and x.jpg share x.txt, and a trainer takes both.
            images = by_label.get(file) or [paired]
            images = [image for image in images if image in listed] or images
            scenes += [Scene(image, split, file, boxes) for image in images]
        return scenes

    def _boxes(self, file: str, content: bytes) -> list[Box]:
        names, boxes, shapes = self.classes.of(file), [], set()
        for key, line in enumerate(content.splitlines()):
            if not line.removeprefix(b"\xef\xbb\xbf").strip():
                continue
            try:
                first, *values = map(float, line.decode("utf-8-sig").split())
                number = f"{first:.15g}"
                if not number.isdigit() or (names and number not in names):
                    raise KeyError(f"class {number}")
                is_outline, label = self._is_outline(values), names.get(number, number)
                detail = detail_of(values) if is_outline else Detail.BOX
                boxes.append(Box(key, label, self._rectangle(values), detail=detail))
            except FAULTS as error:
                boxes.append(Box(key, problem=malformed(file, f", line {key + 1}", error)))
                shapes.add("unfit")
                continue
            checked = centre_of(boxes[-1].rectangle) if is_outline else values[:4]
            fits = min(checked) >= -_TRAINERS_SLACK and max(checked) <= 1 + _TRAINERS_SLACK
            shapes.add("outline" if is_outline else "box")
            shapes.update(["unfit"] * (not fits or len(values) == 5))
        self.has_outlines |= "outline" in shapes
        if "unfit" in shapes or len(shapes) > 1:
            self.skipped_by_trainer.append(file)
        return boxes

    def _is_outline(self, values: list[float]) -> bool:
        return len(values) > 5 and len(values) % 2 == 0 and not self.keypoints

    def _rectangle(self, values: list[float]) -> Rectangle:
        if self._is_outline(values):
            found = around(values)
        elif len(values) in (4, 5) or self.keypoints:  # a fifth is a confidence or a track
            found = centred(*values[:4])
        else:
            raise ValueError(f"{len(values)} numbers are neither a box nor a polygon")
        if max(map(abs, found)) > _MOST_SHARE:
            raise ValueError("its numbers are not shares of the image's sides")
        return found

    def _warn(self, description: Description | None, files: set[str]) -> None:
        if not description:
            return
        name = posixpath.basename(description.path)
        if not self.splits.is_described and "train" in description.settings:
            self.warnings.append(
                f"the paths in {name} lead to no images here, so the splits are the folders' or "
                "the lists'"
            )
        if unfit := [file for file in self.skipped_by_trainer if file in files]:
            self.warnings.append(
                f"Ultralytics skips the whole image for {counted(len(unfit), 'label file')}, such "
                f"as {unfit[0]!r}: a line is malformed or out of bounds, or polygons and boxes mix"
            )

    def shapes(self, scenes: list[Scene]) -> Iterator[dict[int, Shape]]:
        for scene, content in zip(scenes, self.own_contents(scenes), strict=True):
            lines = content.splitlines()
            found = {x.key: lines[x.key].split()[1:] for x in scene.boxes if not x.problem}
            numbers = {key: [*map(float, values)] for key, values in found.items()}
            yield {key: [values] for key, values in numbers.items() if self._is_outline(values)}

    def place(self, edits: list[SceneEdits]) -> None:
        move_between_folders(self, edits, must_move=False)
        for edit in edits:
            if edit.scene.file == label_path(edit.scene.image):
                edit.file = label_path(edit.image)

    def write(self, edits: list[SceneEdits], plan: Plan) -> None:
        by_file = defaultdict(list)
        for edit in edits:
            if not edit.is_dropped:
                by_file[edit.file].append(edit)
        for file, edited in by_file.items():
            old = edited[0].scene.file
            is_renumbered = file != old and self.classes.of(file) != self.classes.of(old)
            if changing := [edit for edit in edited if edit.changes_boxes or is_renumbered]:
                if len(edited) > 1 and len({repr(self._lines(e, False)) for e in edited}) > 1:
                    raise GhostError(
                        f"{quoted([e.scene.image for e in edited])} share {old}, so their boxes "
                        "cannot differ; drop one of the images, or decide alike for both"
                    )
                plan[file] = b"".join(self._lines(changing[0], is_renumbered))
        self.classes.write(plan)
        self.splits.write(edits, plan, self.classes.shared_names())

    def _lines(self, edit: SceneEdits, is_renumbered: bool) -> list[bytes]:
        old = edit.scene.file
        lines = self.originals.get(old, b"").splitlines(keepends=True)
        end = b"\r\n" if lines and lines[0].endswith(b"\r\n") else b"\n"
        has_outlines = self.has_outlines
        for box in edit.scene.boxes:
            line = lines[box.key]
            if box.problem:
                continue
            first, *values = line.split()
            has_outlines = self._is_outline([*map(float, values)])
            if new := edit.moved.get(box.key):
                if has_outlines and (traced := edit.outlines.get(box.key)):
                    values = _written(_in_shares(traced))
                elif has_outlines:
                    values = _written(fitted([*map(float, values)], box.rectangle, new))
                else:
                    values[:4] = _written(centre_of(new))
                line = b" ".join([first, *values]) + line[len(line.rstrip()) :]
            if box.key in edit.labels or is_renumbered:
                number = self.classes.number(edit.labels.get(box.key, box.label), edit.file)
                line = _CLASS.sub(number, line, count=1)
            lines[box.key] = line
        lines = [line for key, line in enumerate(lines) if key not in edit.removed]
        if edit.added and lines and not lines[-1].endswith((b"\n", b"\r")):
            lines[-1] += end
        for at, (label, added) in enumerate(edit.added):
            # Ultralytics skips an image whose lines are not all of one kind.
            values = _written(outline_of(added) if has_outlines else centre_of(added))
            if has_outlines and (traced := edit.added_outlines.get(at)):
                values = _written(_in_shares(traced))
            number = self.classes.number(label, edit.file)
            lines.append(b" ".join([number, *values, *[b"0"] * self.keypoints]) + end)
        return lines

    def describing_files(self) -> list[str]:
        description = self.splits.description
        return [str(yolo_yaml.inside(self.tree, description.path))] if description else []


def _has_boxes(content: bytes) -> bool:
    """Other forms have lines of numbers too, but those are pixels."""
    for line in ascii_of(content).lstrip(_BYTE_ORDER_MARKS).splitlines()[:_LINES_TO_RECOGNISE]:
        with suppress(ValueError):
            number, *values = map(float, line.split())
            are_shares = len(values) >= 4 and all(abs(v) <= _MOST_SHARE for v in values[:4])
            if number.is_integer() and are_shares and b"." in line:
                return True
    return False


def _in_shares(traced: Traced) -> list[float]:
    return [value / traced.size[at % 2] for at, value in enumerate(traced.polygon)]


def _written(values: Rectangle | list[float]) -> list[bytes]:
    return [b"%.6f" % value for value in values]


def _numbers_for_keypoints(description: Description | None) -> int:
    """How many follow the box on each line of a set for poses."""
    if not description or not (shape := description.settings.get("kpt_shape")):
        return 0
    try:
        points, each = map(int, shape)
    except FAULTS:
        raise GhostError(f"{description.path}: kpt_shape must be two whole numbers") from None
    return points * each
