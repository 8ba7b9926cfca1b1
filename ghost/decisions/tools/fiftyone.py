"""FiftyOne: a folder in its own type, FiftyOneDataset."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ghost.decisions.tools.items import DROP, IMAGES, KEEP, Answer, Suspect

SAMPLES = "samples.json"
ACCEPT = "ghost-accept"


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
