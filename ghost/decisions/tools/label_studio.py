"""Label Studio: tasks with predictions, and its JSON or JSON-MIN export."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from shlex import quote
from typing import Any
from urllib.parse import quote as quote_url
from urllib.parse import unquote
from xml.etree import ElementTree

from ghost.decisions.tools.items import (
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
from ghost.formats.boxes.shapes import around, rectangle

CHOICE = "label"
_WHOLE_IMAGE = "whole_image"
_SIDES = ("x", "y", "width", "height")  # in per cent of the image


def _view() -> ElementTree.Element:
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Text", name="remark", value="$remark")
    ElementTree.SubElement(view, "Image", name="image", value="$image", zoom="true")
    return view


def _write_project(folder: Path, view: ElementTree.Element, tasks: list[dict[str, Any]]) -> None:
    ElementTree.indent(view)
    ElementTree.ElementTree(view).write(folder / "config.xml", "utf-8")
    (folder / "tasks.json").write_text(json.dumps(tasks, indent=1))


def write(folder: Path, suspects: list[Suspect], classes: list[str]) -> None:
    view, layout = _view(), {"layout": "select"} if len(classes) > 12 else {}
    choices = ElementTree.SubElement(view, "Choices", layout, name=CHOICE, toName="image")
    for name in (*classes, DROP):
        ElementTree.SubElement(choices, "Choice", value=name)
    _write_project(folder, view, list(map(_task, suspects)))


def _task(suspect: Suspect) -> dict[str, Any]:
    names = {"from_name": CHOICE, "to_name": "image", "type": "choices"}
    result = [names | {"value": {"choices": [suspect.suggested]}}]
    return {
        "data": {
            "image": f"/data/local-files/?d={IMAGES}/{suspect.file}",
            "remark": suspect.remark,
            "given_label": suspect.label,
            "p_wrong": suspect.p_wrong,
        },
        "predictions": [{"model_version": "ghost-loss", "result": result}],
    }


def instructions(folder: Path) -> list[str]:
    return [
        "Start: LABEL_STUDIO_LOCAL_FILES_SERVING_ENABLED=true "
        f"LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT={quote(str(folder))} label-studio",
        f"Make a project with config.xml, add {folder / IMAGES} as local storage (do not sync "
        "it), and import tasks.json.",
        f"Submit the right class for each image, or {DROP}. Then export as JSON.",
    ]


def read(tasks: list[dict[str, Any]]) -> Iterator[Answer]:
    """One answer for each annotator. Predictions and skipped tasks are nobody's decision."""
    for task in tasks:
        if "data" not in task:  # JSON-MIN
            if choice := task.get(CHOICE):
                chosen = [choice] if isinstance(choice, str) else choice["choices"]
                yield Answer(task["image"], {*chosen, KEEP})
            continue
        for annotation in task.get("annotations", ()):
            values = (result["value"] for result in annotation["result"])
            chosen = [name for value in values for name in value.get("choices", ())]
            if chosen and not annotation.get("was_cancelled"):
                yield Answer(task["data"]["image"], {*chosen, KEEP})


def write_boxes(folder: Path, images: list[SentImage], classes: list[str]) -> None:
    view = _view()
    labels = ElementTree.SubElement(view, "RectangleLabels", name=CHOICE, toName="image")
    for name in classes:
        ElementTree.SubElement(labels, "Label", value=name)
    choices = ElementTree.SubElement(view, "Choices", name=_WHOLE_IMAGE, toName="image")
    ElementTree.SubElement(choices, "Choice", value=DROP)
    _write_project(folder, view, list(map(_box_task, images)))


def _box_task(image: SentImage) -> dict[str, Any]:
    """The prediction is the boxes as they are, so that submitting it changes nothing."""
    names = {"from_name": CHOICE, "to_name": "image", "type": "rectanglelabels"}
    size = {"original_width": image.width, "original_height": image.height, "image_rotation": 0}
    result = []
    for box in image.boxes:
        value: dict[str, Any] = dict(zip(_SIDES, (100 * share for share in box.view), strict=True))
        value |= {"rotation": 0, "rectanglelabels": [box.label]}
        remark = {"meta": {"text": [box.suspect.remark]}} if box.suspect else {}
        result.append({"id": box.name, **names, **size, "value": value, **remark})
    suspects = [box for box in image.boxes if box.suspect]
    return {
        "data": {
            "image": f"/data/local-files/?d={IMAGES}/{quote_url(image.file)}",
            "remark": "\n".join(box.suspect.remark for box in image.boxes if box.suspect),
            "suspects": " ".join(box.name for box in suspects),
            STAMP: image.stamp,
        },
        "predictions": [{"model_version": "ghost-loss", "result": result}],
    }


def box_instructions(folder: Path) -> list[str]:
    return [
        *instructions(folder)[:2],
        f"Relabel, move, add or delete boxes, or choose {DROP} for the image, and submit. A "
        "suspect that you leave counts as right. Then export as JSON.",
    ]


def read_boxes(tasks: list[dict[str, Any]]) -> Iterator[ReturnedImage]:
    """One answer for each annotator."""
    for task in tasks:
        data = task.get("data", task)
        answers = [a["result"] for a in task.get("annotations", ()) if not a.get("was_cancelled")]
        if "data" not in task and (task.get("annotation_id") or task.get(CHOICE)):  # JSON-MIN
            regions = task[CHOICE] if isinstance(task.get(CHOICE), list) else []
            answers = [[region | {"value": region} for region in regions]]
            answers[0] += [{"value": {"choices": [task.get(_WHOLE_IMAGE)]}}]
        for results in answers:
            suspects = str(data.get("suspects", "")).split()
            boxes = [_box(result, suspects) for result in results if "x" in result.get("value", ())]
            is_dropped = any(DROP in r.get("value", {}).get("choices", ()) for r in results)
            yield ReturnedImage(unquote(data["image"]), data.get(STAMP, ""), boxes, is_dropped)


def _box(result: dict[str, Any], suspects: list[str]) -> ReturnedBox:
    value, name = result["value"], str(result.get("id", ""))
    x, y, width, height = view = rectangle(*(value[side] / 100 for side in _SIDES))
    if angle := math.radians(value.get("rotation") or 0):  # about the first corner, in pixels
        aspect = result["original_width"] / result["original_height"]
        cos, sin = math.cos(angle), math.sin(angle)
        corners = (
            (x + w * cos - h * sin / aspect, y + w * sin * aspect + h * cos)
            for w in (0, width)
            for h in (0, height)
        )
        view = around([number for corner in corners for number in corner])
    [label] = value["rectanglelabels"]
    return ReturnedBox(name, label, view, name in suspects)
