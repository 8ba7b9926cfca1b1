"""Random edits of any source, and a plain model of what its copy must then hold."""

import random
from hashlib import sha256

import numpy as np

from ghost.dataset.columns import ReadOptions
from ghost.dataset.edits import Add, DropImage, MoveBox, MoveToSplit, Relabel, Remove
from ghost.formats.source import find_source
from ghost.formats.writing import write_source
from ghost.images.items import content_of
from ghost.images.pixels import whole_image


def model_of(data):
    """By each image's id: its content, its split, and its annotations' labels and boxes by id."""
    model, items = {}, [item for block in (data.stored or data.read)() for item in block]
    for image, item in zip(data.images.to_pylist(), items, strict=True):
        content = item.tobytes() if isinstance(item, np.ndarray) else content_of(item)[0]
        is_in_shares = data.has_boxes and not image["stated_size"]
        scale = whole_image(item, {}).size * 2 if is_in_shares else (1,) * 4
        entry = {"content": sha256(content).hexdigest(), "split": image["split"], "scale": scale}
        model[image["id"]] = entry | {"annotations": {}}
    images = list(model.values())
    for row in data.annotations.to_pylist():
        image = images[row["image"]]
        box = row.get("box") and tuple(np.multiply(row["box"], image["scale"]).round().tolist())
        image["annotations"][row["id"]] = row["label"], box
    return model


def contents_of(model):
    """What a copy must have too, whatever its ids and its order."""
    return sorted(
        (x["content"], x["split"], sorted(x["annotations"].values())) for x in model.values()
    )


def random_edits(model, kinds, has_boxes, seed):
    """Some edits of these kinds, which are also made in `model`.

    The first training image of each class is spared, since most formats cannot hold a set that has
    lost its training split or all its classes but one.
    """
    rng, edits = random.Random(seed), []
    firsts = {
        label: name
        for name, image in reversed(model.items())
        for label, _ in image["annotations"].values()
        if image["split"] == "train"
    }
    classes, spared = sorted(firsts), set(firsts.values()) or {next(iter(model))}

    def happens(kind, chance):
        return kind in kinds and rng.random() < chance

    def any_box():
        return tuple(float(rng.randint(*span)) for span in ((0, 9), (0, 9), (4, 9), (4, 9)))

    for name, image in list(model.items()):
        annotations = image["annotations"]
        if name not in spared and happens(DropImage, 0.2):
            edits.append(DropImage(name))
            del model[name]
            continue
        if name not in spared and seed % 3 and happens(MoveToSplit, 0.6):
            image["split"] = rng.choice(["train", "val", "test"])
            edits.append(MoveToSplit(name, image["split"]))
        if name in spared and not has_boxes:
            continue
        for key, (label, box) in list(annotations.items()):
            if happens(Remove, 0.2):
                edits.append(Remove(key))
                del annotations[key]
                continue
            if happens(Relabel, 0.5):
                edits.append(Relabel(key, label := rng.choice(classes)))
            if happens(MoveBox, 0.3):
                edits.append(MoveBox(key, box := any_box()))
            annotations[key] = label, box
        if classes and (has_boxes or not annotations) and happens(Add, 0.5):
            edits.append(Add(name, rng.choice(classes), any_box() if has_boxes else None))
            annotations["new"] = edits[-1].label, edits[-1].box
    return edits


def random_tag_edits(model, seed):
    """Tags come and go, beside drops and moves. Each split's first image keeps its own."""
    rng, firsts = random.Random(seed), {x["split"]: n for n, x in reversed(model.items())}
    tags = sorted({tag for image in model.values() for tag, _ in image["annotations"].values()})
    edits = random_edits(model, (DropImage, MoveToSplit), False, seed)
    for name, image in model.items():
        annotations = image["annotations"]
        for tag in tags if name not in firsts.values() else ():
            had = [key for key, (label, _) in annotations.items() if label == tag]
            if rng.random() < 0.4:
                edits.append(Remove(had[0]) if had else Add(name, tag))
                annotations.pop(had[0]) if had else annotations.update({tag: (tag, None)})
    return edits


def edited_copy(path, out, seed, **options):
    """Write a copy with random edits. Returns the model of what it should hold, and the edits."""
    source = find_source(str(path), ReadOptions(**options))
    model = model_of(data := source.read())
    if data.tagging:
        edits = random_tag_edits(model, seed)
    else:
        edits = random_edits(model, source.format.edits, data.has_boxes, seed)
    write_source(source, data, edits, out)
    return model, edits


def read_copy(path, **options):
    return contents_of(model_of(find_source(str(path), ReadOptions(**options)).read()))
