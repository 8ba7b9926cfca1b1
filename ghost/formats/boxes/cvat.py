"""CVAT for images: one XML file, with an element for each image and its shapes inside."""

import re
from collections import defaultdict
from xml.etree.ElementTree import Element, tostring

from ghost.dataset.columns import ReadOptions, split_in
from ghost.errors import GhostError
from ghost.formats.boxes.base import FAULTS, Box, Form, Scene, SceneEdits, ascii_of, malformed
from ghost.formats.boxes.moving import move_between_folders
from ghost.formats.boxes.pairing import find_images
from ghost.formats.boxes.shapes import (
    around,
    between,
    centred,
    edges_of,
    fitted,
    rectangle,
    tidy,
    turned,
)
from ghost.formats.boxes.xml_text import Document, escaped
from ghost.formats.tree import Folder, Plan
from ghost.images.crops import Rectangle

EDGES = ("xtl", "ytl", "xbr", "ybr")
_IMAGE = re.compile(rb"<image\s[^>]*name=")
_SHAPE = re.compile(rb"<(box|polygon|ellipse|mask)\s[^>]*label=")
_MANY_FILES = 500  # then they are each one image's own


class Cvat(Form):
    name, flag, suffixes = "CVAT's XML", "cvat", (".xml",)

    @classmethod
    def find(cls, tree: Folder, files: list[str], options: ReadOptions) -> list[str]:
        names = [file for file in files if file.lower().endswith(".xml")]
        if len(names) > _MANY_FILES:
            names = [name for name in names if "annotations" in name.rpartition("/")[2].lower()]
        contents = zip(names, map(ascii_of, tree.contents(names)), strict=True)
        return [name for name, text in contents if _IMAGE.search(text) and _SHAPE.search(text)]

    def read(self) -> list[Scene]:
        scenes = []
        for file in self.files:
            try:
                elements = enumerate(Document(self.tree.read(file)).root)
                file_scenes = [
                    _scene(key, image, file) for key, image in elements if image.tag == "image"
                ]
            except GhostError:
                raise
            except FAULTS as error:
                raise GhostError(malformed(str(self.tree.path / file), "", error)) from error
            cells, splits = [s.written_as for s in file_scenes], [s.split for s in file_scenes]
            found = find_images(self.images, cells, [file] * len(file_scenes), splits)
            for scene, image in zip(file_scenes, found, strict=True):
                scene.image = image
            scenes += file_scenes
        return scenes

    def place(self, edits: list[SceneEdits]) -> None:
        move_between_folders(self, edits, must_move=False)

    def write(self, edits: list[SceneEdits], plan: Plan) -> None:
        by_file = defaultdict(list)
        for edit in edits:
            if edit.changes_anything:
                by_file[edit.file].append(edit)
        for file, file_edits in by_file.items():
            document = Document(self.tree.read(file))
            for edit in file_edits:
                _edit_image(document, document.root[int(edit.scene.key)], edit)
            used = {label for e in file_edits for label in (*e.labels.values(), *dict(e.added))}
            for listed in document.root.findall("meta/*/labels"):
                new = sorted(used - {label.findtext("name") for label in listed})
                document.append(listed, [f"<label><name>{escaped(n)}</name></label>" for n in new])
            plan[file] = document.edited()


def _scene(key: int, image: Element, file: str) -> Scene:
    boxes = [_box(n, shape, f"{file}, image {key}") for n, shape in enumerate(image)]
    boxes = [box for box in boxes if image[box.key].tag != "tag"]
    size = float(image.get("width") or 0), float(image.get("height") or 0)
    split = split_in(image.get("subset") or "") or split_in(file) or ""
    return Scene("", split, file, boxes, size, key=key, written_as=image.attrib["name"])


def _points(shape: Element) -> list[float]:
    return [float(value) for value in re.split("[,;]", shape.attrib["points"])]


def rectangle_of(shape: Element) -> Rectangle | None:
    """The upright rectangle that holds a shape; None for one with no area, such as a line."""
    values = shape.attrib
    if shape.tag == "box":
        found = between(*(values[edge] for edge in EDGES))
    elif shape.tag == "polygon":
        found = around(_points(shape))
    elif shape.tag == "ellipse":
        found = centred(values["cx"], values["cy"], *(2 * float(values[r]) for r in ("rx", "ry")))
    elif shape.tag == "mask":
        found = rectangle(*(values[name] for name in ("left", "top", "width", "height")))
    else:
        return None
    return turned(found, float(values.get("rotation") or 0))


def _box(key: int, shape: Element, where: str) -> Box:
    try:
        if found := rectangle_of(shape):
            return Box(key, shape.attrib["label"], found)
    except FAULTS as error:
        return Box(key, problem=malformed(where, f", shape {key}", error))
    return Box(key, problem=f"a {shape.tag}, and not a box")


def _as_xml(label: str, box: Rectangle, inner: str = "") -> str:
    edges = " ".join(f'{e}="{v}"' for e, v in zip(EDGES, tidy(edges_of(box)), strict=True))
    return f'<box label="{escaped(label)}" occluded="0" {edges} z_order="0">{inner}</box>'


def _edit_image(document: Document, image: Element, edit: SceneEdits) -> None:
    if edit.is_dropped:
        document.remove(image)
        return
    named = {"name": edit.written_as} if edit.written_as else {}
    document.set_attributes(image, named | ({"subset": edit.split} if edit.changes_split else {}))
    for box in edit.scene.boxes:
        shape, new = image[box.key], edit.moved.get(box.key)
        values: dict[str, object] = (
            {"label": edit.labels[box.key]} if box.key in edit.labels else {}
        )
        if box.key in edit.removed:
            document.remove(shape)
            continue
        if new and shape.tag == "box":
            values |= dict(zip(EDGES, tidy(edges_of(new)), strict=True))
            values |= {"rotation": 0} if shape.get("rotation") else {}
        elif new and shape.tag == "polygon":
            points = tidy(fitted(_points(shape), box.rectangle, new))
            pairs = zip(points[::2], points[1::2], strict=True)
            values["points"] = ";".join(f"{x},{y}" for x, y in pairs)
        elif new:  # a mask or a rotated ellipse cannot be stretched to a box
            inner = "".join(tostring(attribute, "unicode") for attribute in shape)
            document.replace(shape, _as_xml(edit.labels.get(box.key, box.label), new, inner))
            continue
        document.set_attributes(shape, values)
    document.append(image, [_as_xml(label, box) for label, box in edit.added])
