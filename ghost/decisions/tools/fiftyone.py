"""FiftyOne: a folder in its own type, FiftyOneDataset."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ghost.decisions.tools.items import (
    BOX_NAME,
    DROP,
    IMAGES,
    KEEP,
    STAMP,
    Answer,
    ReturnedBox,
    ReturnedImage,
    SentBox,
    SentImage,
    Suspect,
)
from ghost.formats.boxes.shapes import rectangle

SAMPLES = "samples.json"
ACCEPT, SUSPECT = "ghost-accept", "suspect"


def write(folder: Path, suspects: list[Suspect], classes: list[str]) -> None:
    def label(name: str) -> dict[str, Any]:
        return {"_cls": "Classification", "label": name, "tags": []}

    samples = [
        {
            "filepath": f"{IMAGES}/{suspect.file}",
            "tags": [],
            "_media_type": "image",
            "ground_truth": label(suspect.label),
            "suggested": label(suspect.suggested),
            "source_id": suspect.id,
            "verdict": suspect.verdict,
            "p_wrong": suspect.p_wrong,
        }
        for suspect in suspects
    ]
    _write_samples(folder, samples, classes)


def _write_samples(folder: Path, samples: list[dict[str, Any]], classes: list[str]) -> None:
    about = {"name": "suspects", "media_type": "image", "default_classes": classes}
    (folder / "metadata.json").write_text(json.dumps(about, indent=1))
    (folder / SAMPLES).write_text(json.dumps({"samples": samples}, indent=1))


def instructions(folder: Path) -> list[str]:
    return [
        f"dataset = fo.Dataset.from_dir({str(folder)!r}, fo.types.FiftyOneDataset)",
        f"Correct ground_truth, or tag samples {ACCEPT}, {KEEP} or {DROP}.",
        f"dataset.export('back', fo.types.FiftyOneDataset, export_media=False) writes {SAMPLES}.",
    ]


def read(exported: dict[str, Any]) -> Iterator[Answer]:
    for sample in exported["samples"]:
        tags = set(sample.get("tags") or ())
        fields = ["ground_truth", *["suggested"] * (ACCEPT in tags)]
        labels = {sample[field]["label"] for field in fields if sample.get(field)}
        yield Answer(
            sample["filepath"],
            labels | ({KEEP} if ACCEPT in tags else tags & {KEEP}) | tags & {DROP},
        )


def write_boxes(folder: Path, images: list[SentImage], classes: list[str]) -> None:
    def detection(box: SentBox) -> dict[str, Any]:
        found = {"_cls": "Detection", "label": box.label, "bounding_box": list(box.view)}
        found |= {"tags": [SUSPECT] * bool(box.suspect), BOX_NAME: box.name}
        facts = ("suggested", "verdict", "p_wrong") if box.suspect else ()
        return found | {name: getattr(box.suspect, name) for name in facts}

    samples = [
        {
            "filepath": f"{IMAGES}/{image.file}",
            "tags": [],
            "_media_type": "image",
            "ground_truth": {"_cls": "Detections", "detections": [*map(detection, image.boxes)]},
            "source_id": image.id,
            STAMP: image.stamp,
        }
        for image in images
    ]
    _write_samples(folder, samples, classes)


def box_instructions(folder: Path) -> list[str]:
    load, _, export = instructions(folder)
    return [
        load,
        f"Suspect boxes are tagged {SUSPECT}. Relabel, move, add or delete boxes in ground_truth, "
        f"or tag them {ACCEPT}, {KEEP} or {DROP}. On a sample, {DROP} drops the image.",
        f"{export} Export whole samples: a box that a view hides counts as deleted.",
    ]


def read_boxes(exported: dict[str, Any]) -> Iterator[ReturnedImage]:
    for sample in exported["samples"]:
        of_sample, boxes = set(sample.get("tags") or ()), []
        for box in (sample.get("ground_truth") or {}).get("detections") or ():
            tags = set(box.get("tags") or ())
            tags |= of_sample - {DROP} if box.get("verdict") else set()
            label = box.get("suggested") or box["label"] if ACCEPT in tags else box["label"]
            view, is_kept = rectangle(*box["bounding_box"]), bool(tags & {ACCEPT, KEEP})
            if DROP not in tags:
                boxes.append(ReturnedBox(box.get(BOX_NAME) or "", label, view, is_kept))
        yield ReturnedImage(sample["filepath"], sample.get(STAMP) or "", boxes, DROP in of_sample)
