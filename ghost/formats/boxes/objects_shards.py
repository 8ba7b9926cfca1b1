"""Parquet and Arrow files with Hugging Face's column `objects`, a row for each image."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ghost.dataset.columns import NO_LABEL, ReadOptions
from ghost.dataset.edits import RowEdits
from ghost.dataset.model import Dataset
from ghost.errors import GhostError
from ghost.formats.boxes.base import BOX_EDITS, FAULTS, Scene, SceneEdits
from ghost.formats.boxes.meanings import interpret
from ghost.formats.boxes.objects import BOX_FIELDS, COLUMN, Objects, card_classes, class_names
from ghost.formats.boxes.objects_lines import METADATA_PARQUET
from ghost.formats.boxes.pairing import upright_size
from ghost.formats.boxes.rows import annotations_of, described, scene_edits
from ghost.formats.card import card_of
from ghost.formats.match import Match, Sureness
from ghost.formats.request import WriteRequest
from ghost.formats.shard import Shard
from ghost.formats.shard_writing import write_shards
from ghost.formats.shards import Shards
from ghost.formats.tree import Archive, Folder


class ObjectsShards(Shards):
    """The images, ids and splits are read as those of any other shards are."""

    name = "Hugging Face's objects in Parquet or Arrow"
    tasks = ("classes", "boxes")
    edits = BOX_EDITS

    def detect(self, tree: Folder, options: ReadOptions) -> Match | None:
        if (
            isinstance(tree, Archive)
            or options.class_level
            or options.label not in (None, NO_LABEL)
        ):
            return None
        files = [
            file
            for file in tree.offered()
            if file.lower().endswith(self.suffixes) and "/cache-" not in f"/{file}"
            if not file.endswith(METADATA_PARQUET) and _has_objects(Shard(tree.path / file))
        ]
        if not files:
            return None
        return Match(Sureness.CERTAIN, tree, files, tree.offered(), single_file=tree.named)

    def read(self, match: Match, options: ReadOptions) -> Dataset:
        data = super().read(match, replace(options, label=NO_LABEL))
        objects, scenes = _scenes(match, _named(match, options), data)
        sizes = pa.array([scene.size for scene in scenes], pa.list_(pa.float64(), 2))
        return replace(
            data,
            images=data.images.append_column("stated_size", sizes),
            annotations=annotations_of(scenes),
            description=described(f"{self.name}, with {objects.meaning.words}", scenes),
        )

    def write(self, request: WriteRequest) -> None:
        match, named = request.match, _named(request.match, request.options)
        objects, scenes = _scenes(match, named, request.data)
        edits, shards = iter(scene_edits(scenes, request.edits)), dict[str, Shard]()
        for file in named:
            shards[file] = shard = _EditedShard(match.tree.path / file)
            shard.objects, shard.edits = objects, [next(edits) for _ in range(shard.rows)]
        of_images = RowEdits(dropped=request.edits.dropped, splits=request.edits.splits)
        write_shards(replace(request, edits=of_images), named, shards, request.data.columns.split)


class _EditedShard(Shard):
    objects: Objects
    edits: list[SceneEdits]

    def batches(self, columns: list[str] | None = None) -> Iterator[pa.RecordBatch]:
        start = 0
        for batch in super().batches(columns):
            batch_edits = [] if columns else self.edits[start : (start := start + len(batch))]
            if any(edit.changes_boxes for edit in batch_edits):
                at, pairs = (
                    batch.schema.get_field_index(COLUMN),
                    zip(batch[COLUMN].to_pylist(), batch_edits, strict=True),
                )
                cells = [self.objects.edited(x, e) if e.changes_boxes else x for x, e in pairs]
                try:
                    edited = pa.array(cells, batch[COLUMN].type)
                except pa.ArrowException as error:
                    raise GhostError(f"{self.path} cannot hold the new boxes: {error}") from error
                batch = batch.set_column(at, batch.schema.field(at), edited)
            yield batch


def _has_objects(shard: Shard) -> bool:
    with suppress(GhostError, KeyError):
        kind = shard.schema.field(COLUMN).type
        kind = getattr(kind, "value_type", kind)
        return pa.types.is_struct(kind) and any(field.name in BOX_FIELDS for field in kind)
    return False


def _named(match: Match, options: ReadOptions) -> dict[str, str]:
    """The shards of one configuration, each with the name that its split is read from."""
    if match.single_file:
        return {match.single_file: match.single_file}
    return card_of(match.tree).chosen(match.files, options.subset)[1]


def _scenes(match: Match, named: dict[str, str], data: Dataset) -> tuple[Objects, list[Scene]]:
    shards = [Shard(match.tree.path / file) for file in named]
    names = None if match.single_file else card_classes(match.tree)
    with suppress(*FAULTS):
        names = names or class_names(json.loads(shards[0].schema.metadata[b"huggingface"]))
    objects, ids, scenes = Objects(names), data.images["id"].to_pylist(), list[Scene]()
    for file, shard in zip(named, shards, strict=True):
        for cell in (x for batch in shard.batches([COLUMN]) for x in batch[COLUMN].to_pylist()):
            boxes = objects.boxes(cell, f"{file}, {ids[len(scenes)]}")
            scenes.append(Scene(ids[len(scenes)], "", file, boxes, key=len(scenes)))

    def size_of(scene: Scene) -> tuple[int, int]:
        return upright_size(next(data.items(np.array([scene.key]))), scene.image)

    objects.meaning = interpret(scenes, None, size_of)
    return objects, scenes
