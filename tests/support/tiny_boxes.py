"""One small detection set, in each form."""

import io
import json
import re
from pathlib import Path
from string import ascii_lowercase
from xml.sax.saxutils import escape

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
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


def pictures(scenes, pattern):
    return {
        pattern.format(split=split, stem=stem): encoded(picture(stem))
        for stem, (split, _) in scenes.items()
    }


def yolo_lists(scenes=SCENES):
    files = yolo(scenes, "{kind}/{stem}")
    for split in ("train", "val"):
        own = [stem for stem, (its, _) in scenes.items() if its == split]
        files[f"{split}.txt"] = "".join(f"./images/{stem}.png\n" for stem in own).encode()
    return files | {"data.yaml": b"train: train.txt\nval: val.txt\nnames: [cat, no, R&D]\n"}


def labelme(scenes=SCENES):
    files = pictures(scenes, "{split}/{stem}.png")
    for stem, (split, boxes) in scenes.items():
        shapes = [
            {"label": NAMES[k], "points": [[x + w, y], [x, y + h]], "shape_type": "rectangle"}
            for k, x, y, w, h in boxes
        ]
        record = {"shapes": shapes, "imagePath": f"{stem}.png", "imageWidth": 40, "imageHeight": 30}
        files[f"{split}/{stem}.json"] = json.dumps(record, indent=2).encode()
    return files


def cvat(scenes=SCENES):
    images = "".join(
        f'\n  <image id="{i}" name="{stem}.png" subset="{split}" width="40" height="30">'
        + "".join(
            f'\n    <box label="{escape(NAMES[k])}" xtl="{x}" ytl="{y}" xbr="{x + w}" '
            f'ybr="{y + h}">\n    </box>'
            for k, x, y, w, h in boxes
        )
        + "\n  </image>"
        for i, (stem, (split, boxes)) in enumerate(scenes.items())
    )
    text = f"<annotations>\n  <version>1.1</version>{images}\n</annotations>"
    return pictures(scenes, "images/{split}/{stem}.png") | {"annotations.xml": text.encode()}


def box_rows(scenes=SCENES):
    """As Roboflow exports them for TensorFlow, but with a row for an image with no box."""
    files = pictures(scenes, "{split}/{stem}.png")
    for stem, (split, boxes) in scenes.items():
        rows = [f"{NAMES[k]},{x},{y},{x + w},{y + h}" for k, x, y, w, h in boxes] or [",,,,"]
        name = f"{split}/_annotations.csv"
        files.setdefault(name, b"filename,width,height,class,xmin,ymin,xmax,ymax\n")
        files[name] += "".join(f"{stem}.png,40,30,{row}\n" for row in rows).encode()
    return files


def objects_of(boxes):
    return {"bbox": [box for _, *box in boxes], "category": [k for k, *_ in boxes]}


def objects_lines(scenes=SCENES):
    files = pictures(scenes, "{split}/{stem}.png")
    for stem, (split, boxes) in scenes.items():
        objects = objects_of(boxes) | {"category": [NAMES[k] for k, *_ in boxes]}
        line = json.dumps({"file_name": f"{stem}.png", "objects": objects}) + "\n"
        files[f"{split}/metadata.jsonl"] = files.get(f"{split}/metadata.jsonl", b"") + line.encode()
    return files


def objects_parquet_metadata(scenes=SCENES):
    files = objects_lines(scenes)
    for name in [name for name in files if name.endswith(".jsonl")]:
        rows = map(json.loads, files.pop(name).splitlines())
        fields = {"bbox": pa.list_(pa.list_(pa.float64())), "category": pa.list_(pa.string())}
        schema = pa.schema({"file_name": pa.string(), "objects": pa.struct(fields)})
        pq.write_table(pa.Table.from_pylist(list(rows), schema), file := io.BytesIO())
        files[name.replace(".jsonl", ".parquet")] = file.getvalue()
    return files


def objects_shards(scenes=SCENES):
    """As `datasets` pushes them: numbered classes, whose names are in the file's metadata."""
    numbers = {"feature": {"dtype": "float32", "_type": "Value"}, "length": 4, "_type": "List"}
    fields = {"bbox": numbers, "category": {"names": NAMES, "_type": "ClassLabel"}}
    objects = {name: {"feature": feature, "_type": "List"} for name, feature in fields.items()}
    features = {"image": {"_type": "Image"}, "objects": objects}
    kind = pa.struct(
        {"bbox": pa.list_(pa.list_(pa.float32(), 4)), "category": pa.list_(pa.int64())}
    )
    files = {}
    for split in dict.fromkeys(split for split, _ in scenes.values()):
        own = {stem: boxes for stem, (its, boxes) in scenes.items() if its == split}
        images = [{"bytes": encoded(picture(stem)), "path": f"{stem}.png"} for stem in own]
        table = pa.table(
            {"image": images, "objects": pa.array(map(objects_of, own.values()), kind)}
        )
        about = {"huggingface": json.dumps({"info": {"features": features}})}
        pq.write_table(table.replace_schema_metadata(about), file := io.BytesIO())
        files[f"data/{split}-00000-of-00001.parquet"] = file.getvalue()
    return files


FORMS = [coco, voc, yolo, yolo_lists, darknet, roboflow, labelme, cvat, box_rows]
FORMS += [objects_lines, objects_parquet_metadata, objects_shards]


def without_splits(form, scenes=SCENES):
    """The set as it is before anyone has split it."""
    files = form({stem: ("train", boxes) for stem, (_, boxes) in scenes.items()})
    flat = {
        re.sub(r"_?train(2017)?/?|_train2017", "", name.replace("train2017/", "images/")): content
        for name, content in files.items()
        if not re.search(r"val|train\.txt", name)
    }
    if "data.yaml" in flat:
        flat["data.yaml"] = b"train: images\nval: images\nnames: [cat, no, R&D]\n"
    return {name: content.replace(b' subset="train"', b"") for name, content in flat.items()}


def held(data):
    """What a Dataset holds, by each image's pixels: its split, and its labelled boxes."""
    stems = {encoded(picture(stem)): stem for stem in ascii_lowercase}
    images, found = data.images.to_pylist(), {}
    items = data.items(np.arange(len(images)))
    names = [stems[item if isinstance(item, bytes) else Path(item).read_bytes()] for item in items]
    for name, image in zip(names, images, strict=True):
        assert name not in found and not image["problem"]
        found[name] = (image["split"], [])
    for box in data.annotations.to_pylist():
        scale = 1 if images[box["image"]]["stated_size"] else (40, 30, 40, 30)
        numbers = np.round(np.multiply(box["box"], scale), 2).tolist()
        found[names[box["image"]]][1].append((NAMES.index(box["label"]), *numbers))
    return found
