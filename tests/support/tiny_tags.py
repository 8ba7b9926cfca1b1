"""One small set of tags, in each of the spellings that people save such sets in."""

import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image
from tiny_layouts import as_npz, tarred
from tiny_sources import encoded, pixels, write_files

from ghost.dataset.tags import label_of

NAMES = ["sea", "sky", "tree"]
TAGS = [["sea", "sky"], ["tree"], ["sky", "tree"], [], ["sea"], ["sea", "sky", "tree"], ["sky"]]
TAGS += [["sea", "tree"], ["sea", "sky"], ["sky", "tree"]]
FILES = [f"im{row}.png" for row in range(len(TAGS))]
IMAGES = {file: encoded(pixels(file)) for file in FILES}
MARKS = np.array([[name in tags for name in NAMES] for tags in TAGS], int)


def table(header, lines, name="a.csv"):
    return IMAGES | {name: "\n".join([*filter(None, [header]), *lines, ""]).encode()}, name


def cells(spell):
    quoted = (spell(tags).replace('"', '""') for tags in TAGS)
    return table("path,labels", (f'{file},"{x}"' for file, x in zip(FILES, quoted, strict=True)))


def marks(no, yes):
    rows = (",".join(yes if mark else no for mark in row) for row in MARKS)
    return table("path,sea,sky,tree", map(",".join, zip(FILES, rows, strict=True)))


def parquet(features=None, name="a.parquet", **columns):
    images = {"file_name": FILES} if name.startswith("meta") else {"image": [*IMAGES.values()]}
    metadata = features and {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(pa.table(images | columns, metadata=metadata), file := io.BytesIO())
    return (IMAGES if name.startswith("meta") else {}) | {name: file.getvalue()}, "."


def choices(tags):
    return json.dumps({"choices": tags}) if len(tags) > 1 else "".join(tags)


PAIRS = list(zip(FILES, TAGS, strict=True))
NUMBERS = [[NAMES.index(tag) for tag in tags] for tags in TAGS]
CLASS_LABEL = {"feature": {"names": NAMES, "_type": "ClassLabel"}, "_type": "Sequence"}
STACK = np.stack([np.asarray(pixels(file)) for file in FILES])
SAMPLES = {
    name: content
    for file, tags in PAIRS
    for name, content in {
        file: IMAGES[file],
        file.replace("png", "json"): json.dumps({"tags": tags}).encode(),
    }.items()
}
# The files, and the source among them.
TAG_LAYOUTS = {
    **{f"joined by {x!r}": cells(x.join) for x in (",", ", ", ";", "|", " ")},
    "JSON": cells(json.dumps),
    "Python": cells(repr),
    "Python tuples": cells(lambda tags: repr(tuple(tags))),
    "NumPy's print": cells(lambda tags: str(np.array(tags))),
    "bare list": cells(lambda tags: f"[{', '.join(tags)}]"),
    "Label Studio's choices": cells(choices),
    "no header": table("", (" ".join([file, *tags]) for file, tags in PAIRS), "a.txt"),
    "0/1 columns": marks("0", "1"),
    "true and false": marks("False", "True"),
    "ticks": marks("", "1"),
    "CelebA's signs": marks("-1", "1"),
    "a row for each": table(
        "path,tag,note", (f"{file},{tag},{tag[:1]}" for file, tags in PAIRS for tag in tags or [""])
    ),
    "JSON lines": table(
        "", (json.dumps({"file_name": f, "tags": tags}) for f, tags in PAIRS), "metadata.jsonl"
    ),
    "metadata.parquet": parquet(name="metadata.parquet", tags=TAGS),
    "lists of words": parquet(labels=TAGS),
    "joined in Parquet": parquet(labels=[*map(";".join, TAGS)]),
    "list of ClassLabel": parquet({"things": CLASS_LABEL}, things=NUMBERS),
    "flags in Parquet": parquet(**dict(zip(NAMES, MARKS.T == 1, strict=True))),
    "WebDataset": ({"a.tar": tarred(SAMPLES)}, "a.tar"),
    "words in npz": ({"a.npz": as_npz(x=STACK, y=np.array([*map(" ".join, TAGS)]))}, "a.npz"),
}
# Their tags are called 0, 1 and 2.
NUMBERED_TAG_LAYOUTS = {
    "numbers": cells(lambda tags: " ".join(str(NAMES.index(tag)) for tag in tags)),
    "multi-hot cells": cells(lambda tags: str([float(name in tags) for name in NAMES])),
    "multi-hot lists": parquet(labels=MARKS.tolist()),
    "multi-hot npz": ({"a.npz": as_npz(x=STACK, y=MARKS.astype(np.float32))}, "a.npz"),
}


def planted(rows=400, tags=3, wrong=20, seed=0):
    """Features, the true tags that they show, and tags with a flip in each of the first rows."""
    random = np.random.default_rng(seed)
    truth = random.random((rows, tags)) < 0.4
    features = truth @ random.normal(size=(tags, 24)) + 0.5 * random.normal(size=(rows, 24))
    given = truth.copy()
    given[np.arange(wrong), np.arange(wrong) % tags] ^= True
    return features, truth, given


def tagged_source(folder, **options):
    """A table of noise images with `planted` tags, its features' path, and the true labels."""
    features, truth, given = planted(**options)
    random, names = np.random.default_rng(0), np.array(NAMES)
    files = {
        f"im{row}.png": encoded(Image.fromarray(random.integers(0, 256, (8, 8), np.uint8)))
        for row in range(len(given))
    }
    lines = (f"{file},{';'.join(names[row])}\n" for file, row in zip(files, given, strict=True))
    write_files(folder, files | {"a.csv": "".join(["path,tags\n", *lines]).encode()})
    np.save(folder.parent / "features.npy", features)
    return (
        folder / "a.csv",
        folder.parent / "features.npy",
        [label_of(names[row].tolist()) for row in truth],
    )
