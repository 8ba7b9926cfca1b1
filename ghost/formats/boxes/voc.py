"""Pascal VOC: an XML file for each image."""

import posixpath
from collections.abc import Iterator
from xml.etree.ElementTree import Element
from xml.parsers import expat
from xml.sax.saxutils import escape

from defusedxml.ElementTree import fromstring

from ghost.dataset.columns import split_in, split_named
from ghost.formats.boxes.base import (
    Box,
    FileEdits,
    Scene,
    find_images,
    listed_splits,
    malformed,
    rectangle,
    stem,
)
from ghost.formats.tree import Folder
from ghost.formats.walk import is_image_name

NAME = "Pascal VOC"
_EDGES = ("xmin", "ymin", "xmax", "ymax")


def annotation_files(tree: Folder, files: list[str]) -> list[str]:
    names = [file for file in files if file.lower().endswith(".xml")]
    return names if any(b"<bndbox" in tree.read(name) for name in names[:50]) else []


def _box(key: int, entry: Element, file: str) -> Box:
    try:
        if not (label := (entry.findtext("name") or "").strip()):
            raise KeyError("name")
        edges = {edge.tag: edge.text for edge in entry.findall("bndbox/*")}
        left, top, right, bottom = rectangle(*(edges[edge] for edge in _EDGES))
    except (KeyError, ValueError, TypeError) as error:
        return Box(key, problem=malformed(file, f", object {key}", error))
    is_difficult = (entry.findtext("difficult") or "").strip() == "1"
    return Box(key, label, (left, top, right - left, bottom - top), is_difficult=is_difficult)


def read(tree: Folder, images: Folder, files: list[str]) -> Iterator[Scene]:
    lists = [f for f in tree.files if "ImageSets/Main/" in f and split_named(stem(f))]
    splits, scenes, cells = listed_splits(tree, lists), [], []
    stems = {stem(file) for file in images.files if is_image_name(file)}
    for file, content in zip(files, tree.contents(files), strict=True):
        try:
            root = fromstring(content)
            width, height = (
                float(root.findtext(f"size/{side}") or 0) for side in ("width", "height")
            )
        except (SyntaxError, ValueError, LookupError) as error:
            yield Scene(file, "", file, problem=malformed(file, "", error))
            continue
        boxes = [_box(key, entry, file) for key, entry in enumerate(root.findall("object"))]
        split = splits.get(stem(file)) or split_in(posixpath.dirname(file)) or ""
        scenes.append(Scene("", split, file, boxes, (width, height)))
        # The name inside is often that of the file before it was renamed.
        named = posixpath.basename((root.findtext("filename") or "").replace("\\", "/"))
        cells.append(
            posixpath.join(
                posixpath.dirname(file),
                stem(file) if stem(file) in stems else stem(named) or stem(file),
            )
        )
    for scene, image in zip(
        scenes, find_images(images, cells, [s.file for s in scenes]), strict=True
    ):
        scene.image = image
        yield scene


def edit(tree: Folder, file: str, content: bytes, edits: FileEdits) -> bytes:
    """It was read with entities refused, so the plain parser has none to resolve."""
    parser, path = expat.ParserCreate(), list[tuple[str, int]]()
    objects, names = list[tuple[int, int]](), dict[int, tuple[int, int]]()

    def end(_: str) -> None:
        tags, start, at = [tag for tag, _ in path[1:]], path.pop()[1], parser.CurrentByteIndex
        if tags == ["object"]:
            objects.append((len(content[:start].rstrip()), content.index(b">", at) + 1))
        elif tags == ["object", "name"]:
            names.setdefault(len(objects), (content.index(b">", start) + 1, at))

    parser.StartElementHandler = lambda tag, _: path.append((tag, parser.CurrentByteIndex))
    parser.EndElementHandler = end
    parser.Parse(content, True)
    for key in sorted({*edits.labels, *edits.removed}, reverse=True):
        label = edits.labels.get(key)
        start, stop = objects[key] if label is None else names[key]
        content = (
            content[:start]
            + escape(label or "").encode("ascii", "xmlcharrefreplace")
            + content[stop:]
        )
    return content
