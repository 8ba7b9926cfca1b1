"""Small sources in every form, and what the store made of them."""

import csv
import io
import json
import zlib

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

PETS = ["cat/a.png", "cat/b.png", "dog/a.png", "dog/c.png"]


def pixels(name, side=8):
    """Noise that the name decides, so that an image can be recognised wherever it ends up."""
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    return rng.integers(0, 256, (side, side, 3), np.uint8)


def encoded(image, format="PNG", **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(
        file, format, **options
    )
    return file.getvalue()


def write_files(root, files):
    """`files` is a list of image names, or a mapping of names to contents."""
    for name in files:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(files[name] if isinstance(files, dict) else encoded(pixels(name)))
    return root


def image_table(names, class_names=None, **columns):
    images = [{"bytes": encoded(pixels(name)), "path": name} for name in names]
    table = pa.table({"image": images, **columns})
    if class_names is None:
        return table
    features = {"image": {"_type": "Image"}, "label": {"names": class_names, "_type": "ClassLabel"}}
    return table.replace_schema_metadata(
        {"huggingface": json.dumps({"info": {"features": features}})}
    )


def write_shard(path, table, container="parquet"):
    path.parent.mkdir(parents=True, exist_ok=True)
    if container == "parquet":
        pq.write_table(table, path, row_group_size=2)
    else:
        new = pa.ipc.new_file if container == "file" else pa.ipc.new_stream
        with new(str(path), table.schema) as writer:
            writer.write_table(table, max_chunksize=2)
    return path


def column(store, name):
    return store.index[name].to_pylist()


def labels_by_id(store):
    return dict(zip(column(store, "id"), column(store, "label"), strict=True))


def csv_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))[1:]


def skipped(store):
    return dict(csv_rows(store.folder / "skipped.csv"))


def contents(root):
    files = (path for path in root.rglob("*") if path.is_file())
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in files}
