"""CVAT: tags in its own format, "CVAT for images 1.1"."""

import json
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from ghost.decisions.tools.items import DROP, IMAGES, KEEP, Answer, Suspect

ANNOTATIONS = "annotations.xml"
REMARK = {"name": "audit", "input_type": "text", "mutable": False, "default_value": ""}


def write(folder: Path, suspects: list[Suspect], classes: list[str]) -> None:
    names, attributes = [*classes, KEEP, DROP], [REMARK | {"values": [""]}]
    labels = [{"name": name, "type": "tag", "attributes": attributes} for name in names]
    (folder / "labels.json").write_text(json.dumps(labels, indent=1))

    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    task = SubElement(SubElement(root, "meta"), "task")
    SubElement(task, "size").text, SubElement(task, "mode").text = str(len(suspects)), "annotation"
    listed = SubElement(task, "labels")
    for name in names:
        SubElement(label := SubElement(listed, "label"), "name").text = name
        attribute = SubElement(SubElement(label, "attributes"), "attribute")
        for key, value in (REMARK | {"values": ""}).items():
            SubElement(attribute, key).text = str(value)
    for number, suspect in enumerate(suspects):
        size = {"width": str(suspect.width), "height": str(suspect.height)}
        image = SubElement(root, "image", size, id=str(number), name=suspect.file)
        tag = SubElement(image, "tag", label=suspect.label, source="file")
        SubElement(tag, "attribute", name="audit").text = suspect.remark
    indent(root)
    ElementTree(root).write(folder / ANNOTATIONS, "utf-8", xml_declaration=True)


def instructions(folder: Path) -> list[str]:
    return [
        f"Make a task from {folder / IMAGES}, with labels.json as its raw labels, and upload "
        f"{ANNOTATIONS} as CVAT 1.1.",
        f"Tag each image with its right class, {KEEP} or {DROP}. Then export as CVAT for images.",
    ]


def read(root: Element) -> Iterator[Answer]:
    for image in root.iter("image"):
        yield Answer(image.attrib["name"], {tag.attrib["label"] for tag in image.iter("tag")})
