"""One small segmentation set, with its masks in each form and in each layout."""

import json
import zlib
from pathlib import Path

import numpy as np
from PIL import Image
from tiny_sources import encoded, pixels

from ghost.dataset.edits import Add, DropImage, MoveToSplit, Repaint
from ghost.dataset.regions import encode_region

NAMES = ["background", "cat", "dog"]
COLOURS = np.array([[0, 0, 0], [200, 30, 0], [0, 90, 250], [224, 224, 192]], np.uint8)
SPLITS = {stem: "val" if stem in "bdf" else "train" for stem in "abcdefgh"}
SIZE = 64, 48


def picture(stem):
    return np.ascontiguousarray(pixels(stem, 64)[:48])


def patch(x, y, width, height):
    region = np.zeros(SIZE[::-1], bool)
    region[y : y + height, x : x + width] = True
    return region


def truth(stem, has_void=False):
    """A cat on the left and a dog on the right, in places that the name decides."""
    x, y = np.random.default_rng(zlib.crc32(stem.encode())).integers(2, 9, 2)
    classes = patch(x, y, 18, 24) + 2 * patch(32 + x, y + 8, 20, 24)
    return np.where(patch(0, 44, 64, 4) & has_void, -1, classes)


def with_palette(classes, colours=COLOURS):
    image = Image.fromarray(classes.astype(np.uint8))
    image.putpalette([*colours[:3].ravel(), *[7] * 756, *colours[3]])
    return image


def blurred(array):
    return Image.fromarray(array).resize((45, 33), Image.BILINEAR).resize(SIZE, Image.BILINEAR)


def colour_table(header, line):
    rows = (
        line.format(name=n, r=r, g=g, b=b) for n, (r, g, b) in zip(NAMES, COLOURS, strict=False)
    )
    return "".join(f"{text}\n" for text in (*[header] * bool(header), *rows)).encode()


def in_colour(classes):
    return encoded(COLOURS[classes])


def white(classes):
    return (classes > 0).astype(np.uint8) * 255


BINARY = ["background", "foreground", "foreground"]
# How a mask is saved, the files beside it, what its classes are then called, and if it has void.
ENCODINGS = {
    "index": (lambda x: encoded(x.astype(np.uint8)), {}, ["0", "1", "2"], True),
    "16 bits": (lambda x: encoded(x.astype(np.uint16) * 300), {}, ["0", "300", "600"], False),
    "index in RGB": (lambda x: encoded(np.dstack([x] * 3).astype(np.uint8)), {}, [*"012"], True),
    "greys": (lambda x: encoded(np.uint8([0, 128, 255])[x]), {}, ["0", "128", "255"], False),
    "palette": (lambda x: encoded(with_palette(x)), {}, ["0", "1", "2"], True),
    "named index": (
        lambda x: encoded(x.astype(np.uint8)),
        {"_classes.csv": b"Pixel Value, Class\n0, background\n1, cat\n2, dog\n"},
        NAMES,
        True,
    ),
    "named objects": (
        lambda x: encoded(x.astype(np.uint8)),
        {"data.yaml": b"names: [cat, dog]\n"},
        NAMES,
        False,
    ),
    "named palette": (
        lambda x: encoded(with_palette(x)),
        {"labelmap.txt": colour_table("# label:color_rgb:parts:actions", "{name}:{r},{g},{b}::")},
        NAMES,
        True,
    ),
    "own palettes": (
        lambda x: encoded(Image.fromarray(COLOURS[x]).quantize(3 + x.argmax() % 2 * 200)),
        {"class_dict.csv": colour_table("name,r,g,b", "{name},{r},{g},{b}")},
        NAMES,
        False,
    ),
    "colour": (in_colour, {}, ["#000000", "#c81e00", "#005afa"], True),
    "named colour": (
        in_colour,
        {"label_colors.txt": colour_table("", "{r} {g} {b}\t{name}")},
        NAMES,
        True,
    ),
    "blue first": (
        in_colour,
        {"class_dict.csv": colour_table("name,r,g,b", "{name},{b},{g},{r}")},
        NAMES,
        False,
    ),
    "0 and 255": (lambda x: encoded(white(x)), {}, BINARY, False),
    "one bit": (lambda x: encoded(x > 0), {}, BINARY, False),
    "opacity": (lambda x: encoded(np.dstack([0 * white(x)] * 3 + [white(x)])), {}, BINARY, False),
}
SOFT_ENCODINGS = {
    "soft edges": (lambda x: encoded(blurred(white(x))), {}, BINARY, False),
    "JPEG": (lambda x: encoded(white(x), "JPEG", quality=80), {}, BINARY, False),
    "colour JPEG": (
        lambda x: encoded(COLOURS[x], "JPEG", quality=90),
        {"class_dict.csv": colour_table("name,r,g,b", "{name},{r},{g},{b}")},
        NAMES,
        False,
    ),
}
# The paths of an image and of its mask.
LAYOUTS = {
    "camvid": ("{split}/{stem}.png", "{split}annot/{stem}.png"),
    "splits first": ("data/{split}/images/{stem}.png", "data/{split}/masks/{stem}.png"),
    "splits last": ("img_dir/{split}/{stem}.png", "ann_dir/{split}/{stem}.png"),
    "beside": ("{split}/{stem}.png", "{split}/{stem}_mask.png"),
    "satellite": ("{split}/{stem}_sat.png", "{split}/{stem}_mask.png"),
    "prefixes": ("{split}_images/image_{stem}.png", "{split}_masks/mask_{stem}.png"),
    "cityscapes": (
        "leftImg8bit/{split}/{stem}1/{stem}_leftImg8bit.png",
        "gtFine/{split}/{stem}1/{stem}_gtFine_labelIds.png",
    ),
    "voc": ("VOC/JPEGImages/{stem}.png", "VOC/SegmentationClass/{stem}.png"),
    "a table": ("images/{stem}.png", "masks/{stem}.png"),
    "no splits": ("images/{stem}.png", "labels/{stem}_L.png"),
}


def mask_set(encoding="index", layout="camvid"):
    """Returns the files, and what `held` should find in them."""
    save, files, names, has_void = (ENCODINGS | SOFT_ENCODINGS)[encoding]
    files, model = dict(files), {}
    for stem, split in SPLITS.items():
        image, mask = (path.format(split=split, stem=stem) for path in LAYOUTS[layout])
        files |= {image: encoded(picture(stem)), mask: save(truth(stem, has_void))}
        listed = {
            "voc": (f"VOC/ImageSets/Segmentation/{split}.txt", "", f"{stem}\n"),
            "a table": ("metadata.csv", "split,image,mask\r\n", f"{split},{image},{mask}\r\n"),
        }
        if layout in listed:
            name, header, line = listed[layout]
            files[name] = files.get(name, header.encode()) + line.encode()
        classes = np.array([*names, "void"], object)[truth(stem, has_void)]
        model[stem] = "train" if layout == "no splits" else split, classes
    return files, model


def stems_of(data):
    stems = {encoded(picture(stem)): stem for stem in SPLITS}
    items = data.items(np.arange(len(data.images)))
    return [stems[item if isinstance(item, bytes) else Path(item).read_bytes()] for item in items]


def held(data):
    """By each image's pixels: its split, and the name of each pixel's class."""
    names = np.array([*data.masks.reading().classes, "void"], object)
    masks = list(data.masks.read(np.arange(len(data.images))))
    assert not any(mask.problem for mask in masks), masks
    found = zip(stems_of(data), data.images["split"].to_pylist(), masks, strict=True)
    return {stem: (split, names[mask.pixels]) for stem, split, mask in found}


def assert_alike(found, model, share=1.0):
    assert {s: x[0] for s, x in found.items()} == {s: x[0] for s, x in model.items()}
    for stem, (_, classes) in model.items():
        assert (found[stem][1] == classes).mean() >= share, stem


def objects(stem):
    """Each object's class and polygon, which is its rectangle with one more corner."""
    for number in (1, 2):
        ys, xs = np.nonzero(truth(stem) == number)
        left, top, right, bottom = map(int, (xs.min(), ys.min(), xs.max() + 1, ys.max() + 1))
        yield number, [left, top, left + 5, top, right, top, right, bottom, left, bottom]


def coco_outlines(as_runs=None):
    """`as_runs` turns an object's pixels into the counts of its run lengths."""
    files = {f"{split}/{stem}.png": encoded(picture(stem)) for stem, split in SPLITS.items()}
    for split in ("train", "val"):
        stems = [stem for stem in SPLITS if SPLITS[stem] == split]
        annotations = [
            {
                "id": 3 * i + k,
                "image_id": i,
                "category_id": k,
                "bbox": [*p[:2], p[6] - p[0], p[7] - p[1]],
                "area": int((truth(stem) == k).sum()),
                "iscrowd": 0,
                "segmentation": {"size": [48, 64], "counts": as_runs(truth(stem) == k)}
                if as_runs
                else [p],
            }
            for i, stem in enumerate(stems)
            for k, p in objects(stem)
        ]
        images = [
            {"id": i, "file_name": f"{stem}.png", "width": 64, "height": 48}
            for i, stem in enumerate(stems)
        ]
        categories = [{"id": k, "name": NAMES[k]} for k in (1, 2)]
        content = {"images": images, "annotations": annotations, "categories": categories}
        files[f"{split}/_annotations.coco.json"] = json.dumps(content).encode()
    return files


def yolo_outlines():
    files = {"data.yaml": b"train: images/train\nval: images/val\nnames: [cat, dog]\n"}
    for stem, split in SPLITS.items():
        lines = (
            f"{k - 1} {' '.join(f'{v / SIZE[at % 2]:f}' for at, v in enumerate(p))}\n"
            for k, p in objects(stem)
        )
        files[f"labels/{split}/{stem}.txt"] = "".join(lines).encode()
        files[f"images/{split}/{stem}.png"] = encoded(picture(stem))
    return files


def labelme_outlines():
    files = {f"{split}/{stem}.png": encoded(picture(stem)) for stem, split in SPLITS.items()}
    for stem, split in SPLITS.items():
        shapes = [
            {"label": NAMES[k], "points": np.reshape(p, (-1, 2)).tolist(), "shape_type": "polygon"}
            for k, p in objects(stem)
        ]
        record = {"shapes": shapes, "imagePath": f"{stem}.png", "imageWidth": 64, "imageHeight": 48}
        files[f"{split}/{stem}.json"] = json.dumps(record).encode()
    return files


def outline_model():
    return {stem: (split, np.array(NAMES, object)[truth(stem)]) for stem, split in SPLITS.items()}


def random_outline_edits(rng, data, model):
    """One kind of edit for each image, made in `model` too; and how many objects each has then."""
    edits, counts = [], {}
    kinds = ["relabel", "erase", "trim", "extend", "missed", "added", "hole", "dropped"]
    rng.shuffle(kinds)
    for image, stem, kind in zip(data.images["id"].to_pylist(), stems_of(data), kinds, strict=True):
        cat, (y, x) = truth(stem) == 1, np.argwhere(truth(stem) == 1)[0]
        label, region, counts[stem] = {
            "relabel": ("dog", cat, 2),
            "erase": ("background", cat, 1),
            "trim": ("background", patch(x, y, 18, 8), 2),
            "extend": ("cat", patch(x, y + 24, 18, 6), 2),
            "hole": ("dog", patch(x + 5, y + 6, 8, 9), 3),
        }.get(kind, ("cat", patch(2, 40, 20, 7) | patch(40, 42, 12, 5), 3))
        model[stem][1][region] = label
        if kind == "dropped":
            edits.append(DropImage(image))
            del model[stem], counts[stem]
        elif kind == "added":
            edits.append(Add(image, label, (2, 40, 50, 7), encode_region(region), is_upright=True))
        else:
            edits.append(Repaint(image, label, encode_region(region)))
        if stem in "cd" and stem in model:
            edits.append(MoveToSplit(image, split := rng.choice(["train", "val"])))
            model[stem] = split, model[stem][1]
    return edits, counts


def voc_with_masks(names=("background", "cat", "dog"), values=(0, 8, 12)):
    """Boxes, masks of classes and masks of objects, with no table."""
    files = {}
    for stem, split in SPLITS.items():
        boxes = "".join(
            f"<object><name>{names[k]}</name><bndbox><xmin>{p[0]}</xmin><ymin>{p[1]}</ymin>"
            f"<xmax>{p[6]}</xmax><ymax>{p[7]}</ymax></bndbox></object>"
            for k, p in objects(stem)
        )
        numbers = truth(stem, has_void=True)
        files |= {
            f"Annotations/{stem}.xml": f"<annotation>{boxes}</annotation>".encode(),
            f"JPEGImages/{stem}.png": encoded(picture(stem)),
            f"SegmentationClass/{stem}.png": encoded(np.uint8([*values, 255])[numbers]),
            f"SegmentationObject/{stem}.png": encoded(with_palette(numbers)),
        }
        for task, own in (("Main", "train"), ("Segmentation", split)):
            listed = f"ImageSets/{task}/{own}.txt"
            files[listed] = files.get(listed, b"") + f"{stem}\n".encode()
    return files
