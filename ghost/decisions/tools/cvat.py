"""CVAT: tags or boxes in its own format, "CVAT for images 1.1"."""

import json
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from ghost.decisions.tools.items import (
    BOX_NAME,
    DROP,
    IMAGES,
    KEEP,
    STAMP,
    Answer,
    ReturnedBox,
    ReturnedImage,
    SentImage,
    Suspect,
)
from ghost.formats.boxes.cvat import EDGES, rectangle_of
from ghost.formats.boxes.shapes import edges_of, rectangle

ANNOTATIONS = "annotations.xml"
REMARK = "audit"
_TEXT = {"input_type": "text", "mutable": False, "default_value": ""}


def _start(folder: Path, images: int, labels: dict[str, tuple[str, list[str]]]) -> Element:
    """Write labels.json, and begin the annotations. Each label has a type and its attributes."""
    raw = [
        {
            "name": name,
            "type": kind,
            "attributes": [{"name": a, **_TEXT, "values": [""]} for a in fields],
        }
        for name, (kind, fields) in labels.items()
    ]
    (folder / "labels.json").write_text(json.dumps(raw, indent=1))
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    task = SubElement(SubElement(root, "meta"), "task")
    SubElement(task, "size").text, SubElement(task, "mode").text = str(images), "annotation"
    listed = SubElement(task, "labels")
    for name, (_, fields) in labels.items():
        SubElement(label := SubElement(listed, "label"), "name").text = name
        attributes = SubElement(label, "attributes")
        for called in fields:
            attribute = SubElement(attributes, "attribute")
            for key, value in {"name": called, **_TEXT, "values": ""}.items():
                SubElement(attribute, key).text = str(value)
    return root


def _finish(folder: Path, root: Element) -> None:
    indent(root)
    ElementTree(root).write(folder / ANNOTATIONS, "utf-8", xml_declaration=True)


def write(folder: Path, suspects: list[Suspect], classes: list[str]) -> None:
    root = _start(
        folder, len(suspects), {name: ("tag", [REMARK]) for name in (*classes, KEEP, DROP)}
    )
    for number, suspect in enumerate(suspects):
        size = {"width": str(suspect.width), "height": str(suspect.height)}
        image = SubElement(root, "image", size, id=str(number), name=suspect.file)
        tag = SubElement(image, "tag", label=suspect.label, source="file")
        SubElement(tag, "attribute", name=REMARK).text = suspect.remark
    _finish(folder, root)


def instructions(folder: Path) -> list[str]:
    return [
        f"Make a task from {folder / IMAGES}, with labels.json as its raw labels, and upload "
        f"{ANNOTATIONS} as CVAT 1.1.",
        f"Tag each image with its right class, {KEEP} or {DROP}. Then export as CVAT for images.",
    ]


def read(root: Element) -> Iterator[Answer]:
    for image in root.iter("image"):
        yield Answer(image.attrib["name"], {tag.attrib["label"] for tag in image.iter("tag")})


def write_boxes(folder: Path, images: list[SentImage], classes: list[str]) -> None:
    labels = {name: ("rectangle", [REMARK, BOX_NAME]) for name in classes}
    labels |= {KEEP: ("tag", []), DROP: ("tag", []), STAMP: ("tag", [STAMP])}
    root = _start(folder, len(images), labels)
    for number, sent in enumerate(images):
        size = {"width": str(sent.width), "height": str(sent.height)}
        image = SubElement(root, "image", size, id=str(number), name=sent.file)
        for box in sent.boxes:
            pixels = zip(EDGES, edges_of(box.view), (sent.width, sent.height) * 2, strict=True)
            edges = {edge: f"{share * side:.2f}" for edge, share, side in pixels}
            shape = SubElement(image, "box", edges, label=box.label, source="file", occluded="0")
            SubElement(shape, "attribute", name=REMARK).text = (
                box.suspect.remark if box.suspect else ""
            )
            SubElement(shape, "attribute", name=BOX_NAME).text = box.name
        tag = SubElement(image, "tag", label=STAMP, source="file")
        SubElement(tag, "attribute", name=STAMP).text = sent.stamp
    _finish(folder, root)


def box_instructions(folder: Path) -> list[str]:
    return [
        instructions(folder)[0],
        f"A suspect box has a remark in its attribute {REMARK}. Relabel, move, add or delete "
        f"boxes. Tag an image {KEEP} if its suspects are right, or {DROP}. Then export as CVAT for "
        "images.",
    ]


def read_boxes(root: Element) -> Iterator[ReturnedImage]:
    def attribute(element: Element, name: str) -> str:
        return (element.findtext(f"attribute[@name='{name}']") or "").strip()

    if root.find("track") is not None:
        raise ValueError("it has tracks; draw shapes, and export as CVAT for images")
    for image in root.iter("image"):
        tags = {tag.attrib["label"]: tag for tag in image.findall("tag")}
        shapes, boxes = [shape for shape in image if shape.tag != "tag"], []
        size = [float(image.attrib[side]) for side in ("width", "height")] if shapes else [1, 1]
        for shape in shapes:
            if not (found := rectangle_of(shape)):
                raise ValueError(f"{image.get('name')} has a {shape.tag}, which is not a box")
            view = rectangle(*(value / side for value, side in zip(found, size * 2, strict=True)))
            is_kept = KEEP in tags and bool(attribute(shape, REMARK))
            boxes.append(
                ReturnedBox(attribute(shape, BOX_NAME), shape.attrib["label"], view, is_kept)
            )
        stamp = attribute(tags[STAMP], STAMP) if STAMP in tags else ""
        yield ReturnedImage(image.attrib["name"], stamp, boxes, DROP in tags, 0.02 / min(size))
