"""One small detection set, in each form."""

import json

import numpy as np
from tiny_sources import encoded, pixels

NAMES = ["cat", "no", "R&D"]
# Each image is 40 x 30: its split, and its boxes as class, x, y, width and height.
SCENES = {
    "a": ("train", [(0, 2, 4, 10, 12), (1, 8, 8, 20, 10), (2, 30, 20, 8, 8)]),
    "b": ("val", [(1, 0, 0, 40, 30)]),
    "c": ("train", []),
}


def picture(stem):
    return np.ascontiguousarray(pixels(stem, 40)[:30])


def coco(scenes=SCENES):
    files = {
        f"{split}2017/{stem}.png": encoded(picture(stem)) for stem, (split, _) in scenes.items()
    }
    for split in ("train", "val"):
        own = {stem: boxes for stem, (its, boxes) in scenes.items() if its == split}
        content = {
            "annotations": [
                {
                    "id": 9 * i + n,
                    "extra": {"category_id": 0},
                    "image_id": i,
                    "category_id": 7 * k + 1,
                    "bbox": box,
                }
                for i, boxes in enumerate(own.values())
                for n, (k, *box) in enumerate(boxes)
            ],
            "images": [
                {"id": i, "file_name": f"{s}.png", "width": 40, "height": 30}
                for i, s in enumerate(own)
            ],
            "categories": [{"id": 7 * k + 1, "name": name} for k, name in enumerate(NAMES)],
        }
        files[f"annotations/instances_{split}2017.json"] = json.dumps(content, indent=3).encode()
    return files


def voc(scenes=SCENES):
    files = {}
    for stem, (split, boxes) in scenes.items():
        objects = "".join(
            "\r\n "
            f"<object><part><name>paw</name></part><name>{NAMES[k].replace('&', '&amp;')}</name>"
            f"<bndbox><xmin>{x}</xmin><ymin>{y}</ymin><xmax>{x + w}</xmax><ymax>{y + h}.0</ymax>"
            "</bndbox></object>"
            for k, x, y, w, h in boxes
        )
        text = f"<annotation><!-- é --><filename>old.jpg</filename>{objects}\r\n</annotation>"
        files[f"VOCdevkit/VOC2012/Annotations/{stem}.xml"] = text.encode()
        files[f"VOCdevkit/VOC2012/JPEGImages/{stem}.jpg"] = encoded(picture(stem))
        listed = f"VOCdevkit/VOC2012/ImageSets/Main/{split}.txt"
        files[listed] = files.get(listed, b"") + f"{stem}\n".encode()
    return files


def yolo(scenes=SCENES, pattern="{kind}/{split}/{stem}"):
    files = {"data.yaml": b"train: images/train\nval: images/val\nnames: [cat, no, R&D]\n"}
    for stem, (split, boxes) in scenes.items():
        lines = (
            f"{k} {(x + w / 2) / 40:f} {(y + h / 2) / 30:f} {w / 40:f} {h / 30:f}\r\n"
            for k, x, y, w, h in boxes
        )
        files[pattern.format(kind="labels", split=split, stem=stem) + ".txt"] = "".join(
            lines
        ).encode()
        files[pattern.format(kind="images", split=split, stem=stem) + ".png"] = encoded(
            picture(stem)
        )
    return files


def darknet(scenes=SCENES):
    files = yolo(scenes, "obj_{split}_data/{stem}") | {"obj.names": "\n".join(NAMES).encode()}
    return {name: content for name, content in files.items() if name != "data.yaml"}


def roboflow(scenes=SCENES):
    return yolo(scenes, "{split}/{kind}/{stem}")
