"""Label Studio: tasks with predictions, and its JSON or JSON-MIN export."""

import json
from collections.abc import Iterator
from pathlib import Path
from shlex import quote
from typing import Any
from xml.etree import ElementTree

from ghost.decisions.tools.items import DROP, IMAGES, KEEP, Answer, Suspect

CHOICE = "label"


def write(folder: Path, suspects: list[Suspect], classes: list[str]) -> None:
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Text", name="remark", value="$remark")
    ElementTree.SubElement(view, "Image", name="image", value="$image", zoom="true")
    layout = {"layout": "select"} if len(classes) > 12 else {}
    choices = ElementTree.SubElement(view, "Choices", layout, name=CHOICE, toName="image")
    for name in (*classes, DROP):
        ElementTree.SubElement(choices, "Choice", value=name)
    ElementTree.indent(view)
    ElementTree.ElementTree(view).write(folder / "config.xml", "utf-8")
    (folder / "tasks.json").write_text(json.dumps([*map(_task, suspects)], indent=1))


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
