"""Pascal VOC: an XML file for each image."""

import posixpath
import re
from xml.etree.ElementTree import Element

from ghost.dataset.columns import ReadOptions, split_in
from ghost.formats.boxes.base import (
    FAULTS,
    Box,
    Form,
    Scene,
    SceneEdits,
    any_file_has,
    ascii_of,
    malformed,
    spread,
)
from ghost.formats.boxes.moving import move_between_folders
from ghost.formats.boxes.pairing import (
    backgrounds,
    files_for,
    image_size,
    image_stems,
    pair_by_name,
    stem,
)
from ghost.formats.boxes.shapes import between, edges_of, tidy
from ghost.formats.boxes.voc_lists import ImageSets
from ghost.formats.boxes.xml_text import Document, escaped
from ghost.formats.tree import Folder, Plan
from ghost.images.crops import Rectangle

_EDGES = ("xmin", "ymin", "xmax", "ymax")
_ROOT = re.compile(rb"<annotation[\s>]")


class Voc(Form):
    name, flag = "Pascal VOC", "voc"

    @classmethod
    def find(cls, tree: Folder, files: list[str], options: ReadOptions) -> list[str]:
        names = [file for file in files if file.lower().endswith(".xml")]
        return names if any_file_has(tree, [*spread(names), *names], b"<bndbox") else []

    def read(self) -> list[Scene]:
        scenes, cells, broken = [], [], []
        stems = image_stems(self.images)
        for file, content in zip(self.files, self.tree.contents(self.files), strict=True):
            if stem(file) not in stems and not _is_voc(ascii_of(content)):
                continue  # such as a program's settings
            try:
                root = Document(content).root
                width, height = (_side(root, side) for side in ("width", "height"))
            except FAULTS as error:
                broken.append(Scene(file, "", file, problem=malformed(file, "", error)))
                continue
            boxes = [_box(key, entry, file) for key, entry in enumerate(root.findall("object"))]
            split = split_in(posixpath.dirname(file)) or ""
            scenes.append(Scene("", split, file, boxes, (width, height)))
            # The name inside is often that of the file before it was renamed.
            inside = stem((root.findtext("filename") or "").strip().replace("\\", "/"))
            name = stem(file) if stem(file) in stems else inside or stem(file)
            cells.append(posixpath.join(posixpath.dirname(file), name))
        images = pair_by_name(self.images, cells, [scene.file for scene in scenes])
        for scene, image in zip(scenes, images, strict=True):
            scene.image = image
        # An image whose file is broken is not a background.
        unread = {stem(scene.file) for scene in broken}
        bare = [x for x in backgrounds(self.images, scenes, self.options) if stem(x) not in unread]
        scenes += [
            Scene(image, split_in(posixpath.dirname(image)) or "", file, size=(0, 0))
            for image, file in zip(bare, files_for(bare, scenes, ".xml"), strict=True)
        ]
        self.lists = ImageSets(self, scenes)
        self.files = [scene.file for scene in (*broken, *scenes) if self.tree.has(scene.file)]
        return broken + scenes

    def place(self, edits: list[SceneEdits]) -> None:
        if not self.lists.are_needed(edits):
            move_between_folders(self, edits, must_move=True)

    def write(self, edits: list[SceneEdits], plan: Plan) -> None:
        listed = self.lists.write(edits, plan)
        for edit in edits:
            is_renamed = stem(edit.image) != stem(edit.scene.image)
            # A trainer opens the annotation file of every image that a list names.
            lacks_file = edit.scene in listed and edit.changes_split and edit.file not in plan
            if not edit.is_dropped and (edit.changes_boxes or is_renamed or lacks_file):
                plan[edit.file] = self._edited(edit)

    def _edited(self, edit: SceneEdits) -> bytes:
        name = posixpath.basename(edit.image)
        if edit.scene.file in self.originals:
            document = Document(self.originals[edit.scene.file])
        else:
            document = Document(_empty_file(name, *image_size(self.images, edit.scene.image)))
        objects = document.root.findall("object")
        for key in edit.removed:
            document.remove(objects[key])
        for key, label in edit.labels.items():
            document.set_text(objects[key].findall("name")[0], label)
        for key, box in edit.moved.items():
            edges = {edge.tag: edge for edge in objects[key].findall("bndbox/*")}
            for edge, value in zip(_EDGES, tidy(edges_of(box)), strict=True):
                document.set_text(edges[edge], value)
        if stem(edit.image) != stem(edit.scene.image):
            for element in document.root.findall("filename"):
                document.set_text(element, name)
        document.append(document.root, [_object(label, box) for label, box in edit.added])
        return document.edited()


def _is_voc(content: bytes) -> bool:
    return b"<bndbox" in content or bool(_ROOT.search(content))


def _side(root: Element, side: str) -> float:
    """The size only settles how a turned photograph is read, so a bad one counts as none."""
    try:
        return float(root.findtext(f"size/{side}") or 0)
    except ValueError:
        return 0


def _box(key: int, entry: Element, file: str) -> Box:
    try:
        if not (label := (entry.findtext("name") or "").strip()):
            raise KeyError("name")
        edges = {edge.tag: edge.text for edge in entry.findall("bndbox/*")}
        found = between(*(edges[edge] for edge in _EDGES))
    except FAULTS as error:
        return Box(key, problem=malformed(file, f", object {key}", error))
    return Box(key, label, found, is_difficult=(entry.findtext("difficult") or "").strip() == "1")


def _object(label: str, box: Rectangle) -> str:
    edges = zip(_EDGES, tidy(edges_of(box)), strict=True)
    return (
        f"<object><name>{escaped(label)}</name><pose>Unspecified</pose><truncated>0</truncated>"
        f"<difficult>0</difficult><bndbox>{''.join(f'<{e}>{v}</{e}>' for e, v in edges)}</bndbox>"
        "</object>"
    )


def _empty_file(image: str, width: int, height: int) -> bytes:
    return (
        f"<annotation>\n\t<filename>{escaped(image)}</filename>\n\t<size><width>{width}</width>"
        f"<height>{height}</height><depth>3</depth></size>\n</annotation>\n"
    ).encode(errors="replace")
