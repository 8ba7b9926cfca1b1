"""COCO JSON. It is read one annotation at a time, since its polygons can fill a memory."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from ghost.dataset.columns import ReadOptions, split_in
from ghost.errors import GhostError
from ghost.formats.boxes.base import FAULTS, Box, Form, Scene, SceneEdits, ascii_of, malformed
from ghost.formats.boxes.json_text import (
    Members,
    bytes_of,
    text_of,
    value_at,
    value_of,
    walk,
    with_values,
)
from ghost.formats.boxes.moving import move_between_files
from ghost.formats.boxes.pairing import find_images, image_stems, images_tree, stem
from ghost.formats.boxes.shapes import around, fitted, outline_of, rectangle, tidy, turned
from ghost.formats.tree import Folder, Plan
from ghost.images.crops import Rectangle

CROWD = "a crowd, and not one object"
_MASK_OR_CROWD = "a mask that is marked as a crowd"
_FEW_FILES = 50
_OTHER_TASKS = ("stuff_", "panoptic_")


class Coco(Form):
    name, flag, suffixes = "COCO", "coco", (".json",)

    @classmethod
    def find(cls, tree: Folder, files: list[str], options: ReadOptions) -> list[str]:
        names = [file for file in files if file.lower().endswith(".json")]
        if len(names) > _FEW_FILES:  # most are then each one image's own
            stems = image_stems(images_tree(tree, options))
            names = [name for name in names if stem(name) not in stems]
        if not tree.named:
            names = [name for name in names if not stem(name).startswith(_OTHER_TASKS)]
        contents = zip(names, tree.contents(names), strict=True)
        return [name for name, content in contents if _is_coco(ascii_of(content))]

    def read(self) -> list[Scene]:
        self.category_ids: dict[str, Any] = {}  # by name, over all the files
        self.used_ids: dict[str, Counter[str]] = {}
        scenes = []
        for file in self.files:
            try:
                scenes += self._scenes(file)
            except GhostError:
                raise
            except FAULTS as error:
                raise GhostError(malformed(str(self.tree.path / file), "", error)) from error
        return scenes

    def _scenes(self, file: str) -> list[Scene]:
        rest, boxes, repeats_ids = _parse(text_of(self.tree.read(file)), file)
        if repeats_ids:
            self.warnings.append(
                f"annotations in {file} share their ids. All are audited, but pycocotools gives "
                "only the last with each id"
            )
        names = {_id(entry["id"]): str(entry["name"]) for entry in rest["categories"]}
        self.category_ids |= {str(entry["name"]): entry["id"] for entry in rest["categories"]}
        listed = [entry for entry in rest["images"] if "id" in entry and _file_name(entry)]
        cells, split, scenes = [*map(_file_name, listed)], split_in(file) or "", {}
        found = find_images(self.images, cells, [file] * len(cells))
        for entry, cell, image in zip(listed, cells, found, strict=True):
            size = float(entry.get("width") or 0), float(entry.get("height") or 0)
            key = _id(entry["id"])
            scenes[key] = Scene(image, split, file, size=size, key=key, written_as=cell)
        self.used_ids[file] = Counter(box.label for own in boxes.values() for box in own)
        masks = sum(box.problem == _MASK_OR_CROWD for own in boxes.values() for box in own)
        # CVAT marks every brushed mask as a crowd. In COCO itself, one annotation in 80 is one.
        mask_problem = None if 2 * masks > self.used_ids[file].total() else CROWD
        orphans = Scene(file, "", file, key="")
        while boxes:
            key, own = boxes.popitem()
            for box in own:
                problem = mask_problem if box.problem == _MASK_OR_CROWD else box.problem
                if not problem and (key not in scenes or box.label not in names):
                    unknown = f"category {box.label}" if key in scenes else f"image {key}"
                    problem = malformed(file, f", annotation {box.key}", KeyError(unknown))
                label = names.get(box.label, "?")
                scenes.get(key, orphans).boxes.append(Box(box.key, label, box.rectangle, problem))
        orphans.boxes.sort()
        return [*scenes.values(), *[orphans] * bool(orphans.boxes)]

    def place(self, edits: list[SceneEdits]) -> None:
        move_between_files(self, edits)

    def write(self, edits: list[SceneEdits], plan: Plan) -> None:
        changed = [edit for edit in edits if edit.changes_anything]
        sources = {
            file: Members(text_of(self.tree.read(file)))
            for file in {name for e in changed for name in (e.scene.file, e.file)} & {*self.files}
        }
        for file in dict.fromkeys(name for e in changed for name in (e.scene.file, e.file)):
            own = [edit for edit in changed if edit.scene.file == file]
            arriving = [edit for edit in changed if edit.scene.file != file == edit.file]
            like = file if file in sources else arriving[0].scene.file
            draft = _Draft(sources[like], file in sources, self.category_ids, self.used_ids[like])
            for edit in own:
                if edit.is_dropped or edit.file != file:
                    draft.take_out(edit.scene)
                else:
                    draft.change(edit)
            for edit in arriving:
                draft.bring_in(edit, sources[edit.scene.file])
            if draft.images or split_in(file):
                plan[file] = draft.content()
            else:
                plan.pop(file, None)


def _is_coco(content: bytes) -> bool:
    """A file that was cut short may lack its categories, and must not be passed over."""
    return (
        b'"images"' in content
        and b'"annotations"' in content
        and (b'"category_id"' in content or b'"categories"' in content)
    )


def _id(value: Any) -> str:
    """The same for 7, 7.0 and '7'."""
    return str(int(value) if type(value) is float and value.is_integer() else value)


def _file_name(entry: dict[str, Any]) -> str:
    """LVIS has only the address, which ends in the folder and the name."""
    return str(entry.get("file_name") or "/".join(str(entry.get("coco_url", "")).split("/")[-2:]))


def _parse(text: str, file: str) -> tuple[dict[str, Any], dict[str, list[Box]], bool]:
    """All but the annotations; their boxes by image id; and whether their own ids repeat."""
    rest: dict[str, Any] = {}
    boxes, ids, categories = defaultdict(list), [], dict[str, str]()

    def annotation(key: int, start: int) -> int:
        entry, end = value_at(text, start)
        entry = entry if isinstance(entry, dict) else {}
        image, category = _id(entry.get("image_id")), _id(entry.get("category_id"))
        if not (image + category).isascii():  # then the text's Latin-1 has garbled them
            entry = value_of(text[start:end])
            image, category = _id(entry.get("image_id")), _id(entry.get("category_id"))
        box = _box(key, entry, categories.setdefault(category, category), file)
        boxes[image].append(box)
        if type(entry.get("id")) in (int, str):
            ids.append(entry["id"])
        return end

    def member(key: str, start: int) -> int:
        if key == "annotations":
            return walk(text, start, "[]", annotation)
        end = value_at(text, start)[1]
        if key in ("images", "categories"):
            rest[key] = value_of(text[start:end])
        return end

    walk(text, 0, "{}", member)
    return rest, boxes, len(set(ids)) < len(ids)


def _box(key: int, entry: dict[str, Any], category: str, file: str) -> Box:
    try:
        attributes = entry.get("attributes")
        attributes = attributes if isinstance(attributes, dict) else {}
        problem = None
        if (crowd := entry.get("iscrowd")) and str(crowd).strip().lower() not in ("0", "false"):
            if not isinstance(entry.get("segmentation"), dict) or not entry.get("bbox"):
                return Box(key, category, problem=CROWD)
            problem = None if "occluded" in attributes else _MASK_OR_CROWD  # CVAT's attribute
        if entry.get("bbox"):
            found = turned(rectangle(*entry["bbox"]), float(attributes.get("rotation") or 0))
        else:
            found = around([value for polygon in entry["segmentation"] for value in polygon])
    except FAULTS as error:
        return Box(key, category, problem=malformed(file, f", annotation {key}", error))
    return Box(key, category, found, problem)


class _Ids:
    """The ids that a file's images, annotations or categories have taken."""

    def __init__(self, taken: Iterable[Any]) -> None:
        self.taken = set(map(_id, taken))
        self.highest = max((int(n) for n in self.taken if n.isdecimal() and len(n) < 19), default=0)

    def claim(self, wanted: Any = None) -> Any:
        """That id if it is free, and else a new one."""
        while wanted is None or _id(wanted) in self.taken:
            wanted = self.highest = self.highest + 1
        self.taken.add(_id(wanted))
        return wanted


class _Draft:
    """A file as it is being edited. A new one has only the header of the file that it is like."""

    def __init__(
        self, like: Members, keeps_all: bool, category_ids: dict[str, Any], used: Counter[str]
    ) -> None:
        self.like, self.usual_ids = like, category_ids
        self.images = dict(_by_id(like)) if keeps_all else {}
        self.annotations: list[str | None] = list(like.arrays["annotations"]) if keeps_all else []
        self.categories = list(like.arrays["categories"])
        # Roboflow lists a parent category, which no box has, and which may share a class's name.
        entries = sorted(map(value_of, self.categories), key=lambda entry: used[_id(entry["id"])])
        self.numbers = {str(entry["name"]): entry["id"] for entry in entries}
        self.category_ids = _Ids(entry["id"] for entry in entries)
        self.image_ids = _Ids(self.images)
        self._annotation_ids: _Ids | None = None
        self._arrivals: dict[int, dict[str, str]] = {}

    @property
    def annotation_ids(self) -> _Ids:
        """Only a file that gains annotations needs this pass over them."""
        if self._annotation_ids is None:
            entries = (value_of(text) for text in self.annotations if text)
            self._annotation_ids = _Ids(e.get("id") for e in entries if isinstance(e, dict))
        return self._annotation_ids

    def take_out(self, scene: Scene) -> None:
        self.images.pop(str(scene.key), None)
        for box in scene.boxes:
            self.annotations[box.key] = None

    def change(self, edit: SceneEdits) -> None:
        key = str(edit.scene.key)
        for box in edit.scene.boxes:
            text = str(self.annotations[box.key])
            is_removed = box.key in edit.removed
            self.annotations[box.key] = None if is_removed else self._edited(text, box, edit, {})
        if edit.written_as:
            self.images[key] = with_values(self.images[key], {"file_name": edit.written_as})
        if edit.added:
            self._add_boxes(edit, value_of(self.images[key])["id"])

    def bring_in(self, edit: SceneEdits, source: Members) -> None:
        if id(source) not in self._arrivals:
            self._arrivals[id(source)] = dict(_by_id(source))
        text = self._arrivals[id(source)][str(edit.scene.key)]
        image = self.image_ids.claim(value_of(text)["id"])
        name = {"file_name": edit.written_as} if edit.written_as else {}
        self.images[_id(image)] = with_values(text, {"id": image} | name)
        for box in edit.staying_boxes():
            text = source.arrays["annotations"][box.key]
            values = {"image_id": image, "id": self.annotation_ids.claim(value_of(text).get("id"))}
            if box.label != "?":
                values["category_id"] = self._category(box.label)
            self.annotations.append(self._edited(text, box, edit, values))
        self._add_boxes(edit, image)

    def _edited(self, text: str, box: Box, edit: SceneEdits, values: dict[str, Any]) -> str:
        if box.key in edit.labels:
            values["category_id"] = self._category(edit.labels[box.key])
        if box.key in edit.moved:
            values |= _moved(value_of(text), box.rectangle, edit.moved[box.key])
        return with_values(text, values)

    def _add_boxes(self, edit: SceneEdits, image: Any) -> None:
        first = next(iter(self.like.arrays["annotations"]), "{}")
        has_outlines = bool(edit.added and value_of(first).get("segmentation"))
        for label, box in edit.added:
            entry = {"id": self.annotation_ids.claim(), "image_id": image}
            entry |= {"category_id": self._category(label), "bbox": tidy(box)}
            entry |= {"area": tidy([box[2] * box[3]])[0], "iscrowd": 0}
            entry["segmentation"] = [tidy(outline_of(box))] * has_outlines
            self.annotations.append(json.dumps(entry))

    def _category(self, label: str) -> Any:
        if label not in self.numbers:
            self.numbers[label] = self.category_ids.claim(self.usual_ids.get(label))
            self.categories.append(json.dumps({"id": self.numbers[label], "name": label}))
        return self.numbers[label]

    def content(self) -> bytes:
        items = {
            "images": list(self.images.values()),
            "annotations": [text for text in self.annotations if text],
            "categories": self.categories,
        }
        arrays = {key: self.like.arrays[key].holding(texts) for key, texts in items.items()}
        return bytes_of(self.like.replaced(arrays))


def _by_id(file: Members) -> Iterable[tuple[str, str]]:
    for place, text in enumerate(file.arrays["images"]):
        yield _id(value_of(text).get("id", f"no id at {place}")), text


def _moved(entry: dict[str, Any], old: Rectangle, new: Rectangle) -> dict[str, Any]:
    """The values of an annotation that follow its box. A mask of run lengths stays as it is."""
    values: dict[str, Any] = {"bbox": tidy(new)}
    outlines, area = entry.get("segmentation"), new[2] * new[3]
    if outlines and isinstance(outlines, list) and isinstance(outlines[0], list):
        values["segmentation"] = [tidy(fitted(polygon, old, new)) for polygon in outlines]
        area *= float(entry.get("area") or 0) / (old[2] * old[3] or 1) or 1
    if "area" in entry and not isinstance(outlines, dict):
        values["area"] = tidy([area])[0]
    if isinstance(entry.get("attributes"), dict) and entry["attributes"].get("rotation"):
        values["attributes"] = entry["attributes"] | {"rotation": 0}
    return values
