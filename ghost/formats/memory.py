"""Data sets that live in Python, saved as one Parquet file so that every step can read them."""

import filecmp
import io
import json
import os
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from ghost.dataset.columns import split_named
from ghost.errors import GhostError
from ghost.files.atomic import atomic
from ghost.files.matrix import blocks
from ghost.formats.shard import IMAGE_ROOT
from ghost.images.intensity import to_8_bits, value_range

ROWS_AT_ONCE = 256
CHANNELS = (1, 3, 4)


def save_source(source: Any, folder: Path) -> Path:
    """A file that already has the same content is left untouched, and so stays current."""
    path = folder / f"{type(source).__name__}.parquet"
    try:
        tables = _tables(source)
        if (first := next(tables, None)) is None or not len(first):
            raise GhostError(f"the {path.stem} is empty")
        root = {IMAGE_ROOT: os.fsencode(Path.cwd())}
        schema = first.schema.with_metadata((first.schema.metadata or {}) | root)
        fresh = path.with_suffix(".new")
        with atomic(fresh) as scratch, pq.ParquetWriter(scratch, schema) as writer:
            for table in chain([first], tables):
                writer.write_table(table.cast(schema), ROWS_AT_ONCE)
    except pa.ArrowException as error:
        raise GhostError(f"cannot read the {path.stem} as a table: {error}") from error
    if path.exists() and filecmp.cmp(fresh, path, shallow=False):
        fresh.unlink()
    else:
        fresh.replace(path)
    return path


def _tables(source: Any) -> Iterator[pa.Table]:
    """Told apart by what they can do, so that none of their libraries is imported."""
    if isinstance(source, pa.Table):
        yield source
    elif isinstance(source, Mapping) and all(hasattr(s, "with_format") for s in source.values()):
        for name, part in source.items():
            if not split_named(str(name)):
                raise GhostError(f"the split {name!r} is not train, val or test; rename or omit it")
            for table in _tables(part):
                has_split = "split" in table.column_names
                yield table if has_split else table.append_column("split", [[name] * len(table)])
    elif hasattr(source, "with_format"):  # Hugging Face, whose schema names the classes
        metadata = source.features.arrow_schema.metadata if source.features else None
        for table in source.with_format("arrow").iter(ROWS_AT_ONCE):
            yield table.replace_schema_metadata(metadata)
    elif hasattr(source, "iloc") and hasattr(source, "columns"):
        yield pa.table({str(name): _column(cells) for name, cells in source.items()})
    elif hasattr(source, "__arrow_c_stream__"):
        yield pa.table(source)
    elif hasattr(source, "samples") and not getattr(source, "target_transform", True):
        paths, numbers = zip(*source.samples, strict=True)  # torchvision's ImageFolder
        yield _with_classes(pa.table({"path": [*map(str, paths)], "label": numbers}), source)
    elif hasattr(source, "__iter__") or hasattr(source, "__getitem__"):
        yield from _pairs(source)
    else:
        raise GhostError(
            f"cannot audit a {type(source).__name__}: give a path, a DataFrame, a pyarrow Table, a "
            "Hugging Face Dataset, or a torch Dataset of (image, label)"
        )


def _column(cells: Any) -> pa.Array | pa.ChunkedArray:
    """Of a pandas Series, which may hold pictures and paths as objects."""
    present = cells.dropna()
    first = present.iloc[0] if len(present) else None
    if isinstance(first, Image.Image) or getattr(first, "ndim", 0) >= 2:
        intensity_range = _intensity_range(list(present[:ROWS_AT_ONCE]))
        parts = (cells.iloc[block] for block in blocks(len(cells), ROWS_AT_ONCE))
        encoded = (
            [None if g else _encoded(x, intensity_range) for x, g in zip(p, p.isna(), strict=True)]
            for p in parts
        )
        return pa.chunked_array(list(encoded), pa.binary())
    try:
        return pa.array(cells, from_pandas=True)
    except pa.ArrowException:  # paths, or numbers among words
        return pa.array(cells.map(str, na_action="ignore"), pa.string(), from_pandas=True)


def _pairs(source: Any) -> Iterator[pa.Table]:
    is_indexed = hasattr(source, "__len__") and not hasattr(source, "__iter__")
    items = (source[i] for i in range(len(source))) if is_indexed else iter(source)
    intensity_range = None
    while batch := list(islice(items, ROWS_AT_ONCE)):
        if odd := [item for item in batch if not isinstance(item, tuple | list) or len(item) < 2]:
            raise GhostError(
                f"each item of the {type(source).__name__} must be (image, label), "
                f"not {type(odd[0]).__name__}"
            )
        images = [item[0] for item in batch]
        intensity_range = intensity_range or _intensity_range(images)
        labels = [item[1].tolist() if hasattr(item[1], "tolist") else item[1] for item in batch]
        table = pa.table(
            {"image": [_encoded(image, intensity_range) for image in images], "label": labels}
        )
        yield _with_classes(table, source)


def _with_classes(table: pa.Table, source: Any) -> pa.Table:
    """Name the label numbers as Hugging Face does, if the data set says what they stand for."""
    while not hasattr(source, "classes") and hasattr(source, "dataset"):  # a Subset
        source = source.dataset
    # torchvision's sets that offer several kinds of target keep `classes` for the first kind.
    kinds = getattr(source, "_target_types", None) or getattr(source, "target_type", ["category"])
    attribute = {"category": "classes", "binary-category": "bin_classes"}.get("".join(kinds), "")
    if not hasattr(source, attribute) or getattr(source, "target_transform", None):
        return table
    label = {"names": [*map(str, getattr(source, attribute))], "_type": "ClassLabel"}
    return table.replace_schema_metadata(
        {"huggingface": json.dumps({"info": {"features": {"label": label}}})}
    )


def _array(image: Any) -> np.ndarray:
    """[height, width, channels]."""
    is_tensor = hasattr(image, "detach")
    pixels = np.asarray(image.detach().cpu() if is_tensor else image)
    if (
        pixels.ndim == 3
        and pixels.shape[0] in CHANNELS
        and (is_tensor or pixels.shape[2] not in CHANNELS)
    ):
        pixels = pixels.transpose(1, 2, 0)
    if pixels.ndim not in (2, 3) or np.atleast_3d(pixels).shape[2] not in CHANNELS:
        raise GhostError(
            f"an image has the shape {pixels.shape}, not that of a picture with 1, 3 or 4 "
            "channels; for labels with features, use ghost.check_labels"
        )
    return np.atleast_3d(pixels)


def _intensity_range(images: list[Any]) -> tuple[float, float]:
    """Black and white, from the first images: a normalised set must not be stretched one by one."""
    arrays = [_array(image) for image in images if hasattr(image, "ndim")]
    if not arrays:
        return 0, 255
    low, high = min(map(np.nanmin, arrays)), max(map(np.nanmax, arrays))
    return value_range(float(low), float(high), arrays[0].dtype)


def _encoded(image: Any, intensity_range: tuple[float, float]) -> bytes | str:
    if isinstance(image, bytes):
        return image
    if isinstance(image, str | os.PathLike):
        return str(image)
    if not isinstance(image, Image.Image):
        pixels = to_8_bits(_array(image), *intensity_range)
        image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    file = io.BytesIO()
    if image.mode in ("F", "I", "CMYK", "YCbCr", "LAB"):  # which PNG cannot hold
        image.save(file, "TIFF")
    else:
        image.save(file, "PNG", compress_level=1, exif=image.info.get("exif", b""))
    return file.getvalue()
