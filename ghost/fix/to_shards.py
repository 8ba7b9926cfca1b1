"""Writes corrected Parquet or Arrow files, with every other column and the metadata kept."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ghost.data.shards import Shard
from ghost.data.sources import CHANGE_LOG
from ghost.errors import GhostError
from ghost.fix.job import Job

_WRITERS = {"parquet": pq.ParquetWriter, "file": pa.ipc.new_file, "stream": pa.ipc.new_stream}


def write_shards(job: Job) -> None:
    root, files = job.source.shards()
    start = 0
    for file in files:
        start = _write_shard(job, Shard(root / file), job.scratch / (job.file or file), start)
    for file in set(job.source.files) - {*files, CHANGE_LOG}:
        if not Path(file).name.startswith("cache-"):  # these would hold the old labels
            job.copy(root / file, file)


def _write_shard(job: Job, shard: Shard, target: Path, start: int) -> int:
    """Write the shard that begins at row `start` of the source; return where the next begins."""
    column = str(job.listing.columns.label)
    field, position = shard.schema.field(column), shard.schema.get_field_index(column)
    values = _stored_values(shard, field, sorted(set(filter(None, job.edits.values()))))
    target.parent.mkdir(parents=True, exist_ok=True)
    with _WRITERS[shard.container](str(target), shard.schema) as writer:
        for batch in shard.batches():
            labels, stays = job.edits_in(start, len(batch))
            start += len(batch)
            cells = _relabelled(batch[column], labels, values)
            edited = batch.set_column(position, field, cells)
            writer.write_batch(edited.filter(pa.array(stays, pa.bool_())))
    return start


def _stored_values(shard: Shard, field: pa.Field, labels: list[str]) -> dict[str, Any]:
    """Each label as this shard's column would hold it."""
    try:
        if names := shard.class_names(field.name):
            return {label: names.index(label) for label in labels}
        kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
        return dict(zip(labels, pa.array(labels, pa.string()).cast(kind).to_pylist(), strict=True))
    except ValueError as error:
        raise GhostError(
            f"column {field.name!r} of {shard.path} cannot hold the new labels: {error}"
        ) from error


def _relabelled(cells: pa.Array, labels: dict[int, str], values: dict[str, Any]) -> pa.Array:
    if pa.types.is_dictionary(cells.type):
        # Every batch gains the same entries: an Arrow file has one dictionary for them all.
        known = dict.fromkeys([*cells.dictionary.to_pylist(), *values.values()])
        number = {value: i for i, value in enumerate(known)}
        indices = _relabelled(cells.indices, labels, {k: number[v] for k, v in values.items()})
        dictionary = pa.array(list(known), cells.type.value_type)
        return pa.DictionaryArray.from_arrays(indices, dictionary, ordered=cells.type.ordered)
    edited = cells.to_pylist()
    for row, label in labels.items():
        edited[row] = values[label]
    return pa.array(edited, cells.type)
