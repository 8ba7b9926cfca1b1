"""COCO JSON. It is read one annotation at a time, since its polygons can fill a memory."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from ghost.dataset.columns import ReadOptions, split_in
from ghost.dataset.regions import box_around
from ghost.errors import GhostError
from ghost.formats.boxes.base import (
    FAULTS,
    Box,
    Form,
    Scene,
    SceneEdits,
    Shape,
    ascii_of,
    malformed,
)
from ghost.formats.boxes.coco_draft import Draft, id_key
from ghost.formats.boxes.coco_shapes import detail_in, shape_of
from ghost.formats.boxes.json_text import (
    Array,
    Members,
    text_of,
    value_at,
    value_of,
    walk,
)
from ghost.formats.boxes.moving import move_between_files
from ghost.formats.boxes.pairing import find_images, image_stems, images_tree, stem
from ghost.formats.boxes.shapes import around, rectangle, turned
from ghost.formats.tree import Folder, Plan
from ghost.images.limits import Unreadable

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
        self._annotations: dict[str, Array] = {}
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
        names = {id_key(entry["id"]): str(entry["name"]) for entry in rest["categories"]}
        self.category_ids |= {str(entry["name"]): entry["id"] for entry in rest["categories"]}
        listed = [entry for entry in rest["images"] if "id" in entry and _file_name(entry)]
        cells, split, scenes = [*map(_file_name, listed)], split_in(file) or "", {}
        found = find_images(self.images, cells, [file] * len(cells))
        for entry, cell, image in zip(listed, cells, found, strict=True):
            size = float(entry.get("width") or 0), float(entry.get("height") or 0)
            key = id_key(entry["id"])
            scenes[key] = Scene(image, split, file, size=size, key=key, written_as=cell)
        self.used_ids[file] = Counter(
            box.label for image_boxes in boxes.values() for box in image_boxes
        )
        masks = sum(
            box.problem == _MASK_OR_CROWD for image_boxes in boxes.values() for box in image_boxes
        )
        # CVAT marks every brushed mask as a crowd. In COCO itself, one annotation in 80 is one.
        mask_problem = None if 2 * masks > self.used_ids[file].total() else CROWD
        orphans = Scene(file, "", file, key="")
        while boxes:
            key, image_boxes = boxes.popitem()
            for box in image_boxes:
                problem = mask_problem if box.problem == _MASK_OR_CROWD else box.problem
                if not problem and (key not in scenes or box.label not in names):
                    unknown = f"category {box.label}" if key in scenes else f"image {key}"
                    problem = malformed(file, f", annotation {box.key}", KeyError(unknown))
                label = names.get(box.label, "?")
                scenes.get(key, orphans).boxes.append(box._replace(label=label, problem=problem))
        orphans.boxes.sort()
        return [*scenes.values(), *[orphans] * bool(orphans.boxes)]

    def shapes(self, scenes: list[Scene]) -> Iterator[dict[int, Shape]]:
        for scene in scenes:
            if scene.boxes and scene.file not in self._annotations:
                text = text_of(self.tree.read(scene.file))
                self._annotations[scene.file] = Members(text).arrays["annotations"]
            entries = {x.key: value_of(self._annotations[scene.file][x.key]) for x in scene.boxes}
            yield {
                key: shape
                for key, entry in entries.items()
                if isinstance(entry, dict) and (shape := shape_of(entry.get("segmentation")))
            }

    def place(self, edits: list[SceneEdits]) -> None:
        move_between_files(self, edits)

    def write(self, edits: list[SceneEdits], plan: Plan) -> None:
        changed = [edit for edit in edits if edit.changes_anything]
        sources = {
            file: Members(text_of(self.tree.read(file)))
            for file in {name for e in changed for name in (e.scene.file, e.file)} & {*self.files}
        }
        for file in dict.fromkeys(name for e in changed for name in (e.scene.file, e.file)):
            file_edits = [edit for edit in changed if edit.scene.file == file]
            arriving = [edit for edit in changed if edit.scene.file != file == edit.file]
            like = file if file in sources else arriving[0].scene.file
            draft = Draft(sources[like], file in sources, self.category_ids, self.used_ids[like])
            for edit in file_edits:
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
        image, category = id_key(entry.get("image_id")), id_key(entry.get("category_id"))
        if not (image + category).isascii():  # then the text's Latin-1 has garbled them
            entry = value_of(text[start:end])
            image, category = id_key(entry.get("image_id")), id_key(entry.get("category_id"))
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
                return Box(key, category, rectangle(*entry.get("bbox") or (0, 0, 0, 0)), CROWD)
            problem = None if "occluded" in attributes else _MASK_OR_CROWD  # CVAT's attribute
        if entry.get("bbox"):
            found = turned(rectangle(*entry["bbox"]), float(attributes.get("rotation") or 0))
        elif callable(shape := shape_of(entry["segmentation"])):
            found = box_around(shape((0, 0)))
        else:
            found = around([value for polygon in entry["segmentation"] for value in polygon])
    except (*FAULTS, GhostError, Unreadable) as error:
        return Box(key, category, problem=malformed(file, f", annotation {key}", error))
    return Box(key, category, found, problem, detail=detail_in(entry.get("segmentation")))
