"""Writes corrected Parquet and Arrow files."""

import json
import posixpath
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ghost.dataset.cells import is_list, value_of
from ghost.dataset.columns import NO_SPLIT, split_in, split_in_cell
from ghost.dataset.restatements import restated_cells
from ghost.errors import GhostError
from ghost.formats.request import WriteRequest
from ghost.formats.shard import Shard
from ghost.formats.sharding import Sharding
from ghost.formats.tree import Plan

_WRITERS = {"parquet": pq.ParquetWriter, "file": pa.ipc.new_file, "stream": pa.ipc.new_stream}
_SAVED_STATE, _SAVED_INFO, _SAVED_SPLITS = "state.json", "dataset_info.json", "dataset_dict.json"


def write_shards(
    request: WriteRequest, named: dict[str, str], shards: dict[str, Shard], split_column: str | None
) -> None:
    """`named` has the name that each shard's split is read from."""
    tree, image = request.match.tree, str(request.data.columns.image)
    linked = set() if request.options.image_root else _linked_beside(request, shards)
    if linked and not request.stands_alone and request.home != tree.path:
        raise GhostError(
            f"{request.match.path} names its images by relative paths, so --out must be a folder, "
            "or lie beside it"
        )
    # A lone file stays one file, and one that names its images stays beside them.
    gains_column = bool(request.edits.splits) and not split_column
    gains_column &= bool(request.match.single_file or (linked and not any(map(split_in, named))))
    sizes = {file: shard.rows for file, shard in shards.items()}
    sharding = Sharding(request, named, sizes, bool(split_column) or gains_column)
    cells = _new_cells(request, shards, split_column)
    tag_columns = {column for changed in request.tag_cells.values() for column in changed}
    tag_columns -= set(request.data.own_names)

    def schema_of(file: str) -> pa.Schema:
        schema = shards[file].schema
        return schema.append(pa.field("split", pa.string())) if gains_column else schema

    def create(path: Path, model: str) -> Any:
        return _WRITERS[shards[model].container](str(path), schema_of(model))

    with sharding.writers(create) as each:
        for file, first, writers in each:
            shard, targets, start = shards[file], sharding.targets[file], first
            for name in writers:
                if shards[sharding.origins[name]].meanings != shard.meanings:
                    raise GhostError(
                        f"rows cannot move from {file!r} to {name!r}, whose columns differ"
                    )
            values = {
                c: _stored_values(shard, c, set(new.values()), c in tag_columns)
                for c, new in cells.items()
            }
            for batch in shard.batches():
                rows = range(start, start := start + len(batch))
                for column, new in cells.items():
                    changed = {row - rows.start: new[row] for row in rows if row in new}
                    at = shard.schema.get_field_index(column)
                    edited = _with_values(batch[column], changed, values[column])
                    batch = batch.set_column(at, shard.schema.field(at), edited)
                if linked and request.stands_alone:
                    at = shard.schema.get_field_index(image)
                    paths = _pointed(
                        batch[image], f"{shard.root}/", request.home / Path(file).parent
                    )
                    batch = batch.set_column(at, shard.schema.field(at), paths)
                if gains_column:
                    splits = [
                        s if s != NO_SPLIT else "" for s in request.splits[rows.start : start]
                    ]
                    batch = batch.append_column("split", pa.array(splits, pa.string()))
                for name, writer in writers.items():
                    goes = pa.array([targets[row - first] == name for row in rows], pa.bool_())
                    if len(part := batch.filter(goes)):
                        writer.write_batch(part)
    if request.stands_alone:
        request.carry_out(_other_files(request, sharding, linked))


def _other_files(request: WriteRequest, sharding: Sharding, linked: set[str]) -> Plan:
    tree, ids = request.match.tree, request.data.images["id"]
    # The cache-*.arrow of `datasets` would hold the old labels.
    others = {
        file
        for file in tree.offered()
        if file not in sharding.sizes and not posixpath.basename(file).startswith("cache-")
    }
    dropped = {ids[row].as_py() for row in request.edits.dropped}
    plan: Plan = {file: file for file in (others | linked) - (linked & dropped)}
    plan |= request.corrected_card(sharding.sizes, sharding.holdings)
    return _with_saved_states(request, sharding, plan)


def _with_saved_states(request: WriteRequest, sharding: Sharding, plan: Plan) -> Plan:
    """What `load_from_disk` finds each split's files by."""
    tree, by_folder = request.match.tree, defaultdict(list)
    for name in sharding.written:
        by_folder[posixpath.dirname(name)].append(name)
    new: Plan = {}
    for folder, names in by_folder.items():
        model = posixpath.dirname(sharding.origins[names[0]])
        state_file, info_file = (posixpath.join(model, n) for n in (_SAVED_STATE, _SAVED_INFO))
        if state_file not in plan or info_file not in plan or sharding.written == [*sharding.sizes]:
            return plan
        with suppress(ValueError, TypeError):
            state = json.loads(tree.read(state_file))
            state["_data_files"] = [{"filename": posixpath.basename(name)} for name in names]
            new[posixpath.join(folder, _SAVED_STATE)] = json.dumps(state, indent=2).encode()
            new[posixpath.join(folder, _SAVED_INFO)] = plan[info_file]
    if "" not in by_folder:
        home = posixpath.dirname(next(iter(by_folder)))
        splits = [posixpath.basename(folder) for folder in by_folder]
        new[posixpath.join(home, _SAVED_SPLITS)] = json.dumps({"splits": splits}).encode()
    old_folders = set(map(posixpath.dirname, sharding.sizes))
    old = {posixpath.join(f, name) for f in old_folders for name in (_SAVED_STATE, _SAVED_INFO)}
    return {name: origin for name, origin in plan.items() if name not in old} | new


def _linked_beside(request: WriteRequest, shards: dict[str, Shard]) -> set[str]:
    """The images in the set's folder that a copy elsewhere would no longer find."""
    found = set()
    for file, shard in shards.items():
        shard.find_files(str(request.data.columns.image), None)
        found |= {
            posixpath.join(posixpath.dirname(file), name)
            for cell, name in shard.located.items()
            if name and not name.startswith(("/", "../")) and Path(shard.root, name).is_file()
            if request.stands_alone or not (cell.startswith("/") and Path(cell).is_file())
        }
    return found


def _pointed(cells: pa.Array, old_home: str, new_home: Path) -> pa.Array:
    """With the absolute paths that led into the source leading into the copy."""

    def pointed(cell: Any) -> Any:
        if isinstance(cell, dict):
            return cell | {"path": pointed(cell.get("path"))}
        is_inside = isinstance(cell, str) and cell.startswith(old_home)
        return f"{new_home}/{cell.removeprefix(old_home)}" if is_inside else cell

    return pa.array(map(pointed, cells.to_pylist()), cells.type)


def _new_cells(
    request: WriteRequest, shards: dict[str, Shard], split_column: str | None
) -> dict[str, dict[int, str]]:
    """By column and row, as text."""
    cells: dict[str, dict[int, str]] = defaultdict(dict)
    for row, label in request.new_labels.items():
        for column, cell in ({request.data.columns.label: label} | request.restated(label)).items():
            cells[str(column)][row] = cell
    for row, changed in [*request.tag_cells.items(), *_restated_lists(request, shards).items()]:
        for column, cell in changed.items():
            cells[column][row] = cell
    if split_column and request.edits.splits:
        old = [cell for shard in shards.values() for cell in shard.text(split_column)]
        meanings = {cell: split_in_cell(cell) for cell in dict.fromkeys(old)}
        spellings = {split: cell for cell, split in meanings.items()}
        for row, (cell, split) in enumerate(zip(old, request.splits, strict=True)):
            if split not in (meanings[cell], NO_SPLIT):
                cells[split_column][row] = spellings.get(split, split)
    return cells


def _restated_lists(request: WriteRequest, shards: dict[str, Shard]) -> dict[int, dict[str, str]]:
    """The new cells of list columns that repeat the labels. `request.data` has no such columns."""

    def holds_words_or_numbers(shard: Shard, name: str) -> bool:
        if name not in shard.schema.names or not shard.holds_lists(name):
            return False
        kind = shard.schema.field(name).type.value_type
        if pa.types.is_floating(kind):  # a multi-hot row, but not a long vector of features
            first = next((batch[name].flatten() for batch in shard.batches([name])), None)
            return first is None or set(first.unique().to_pylist()) <= {0, 1, -1}
        return not pa.types.is_nested(kind)

    names = [
        name
        for name in next(iter(shards.values())).schema.names
        if name != request.data.columns.label
        if all(holds_words_or_numbers(shard, name) for shard in shards.values())
    ]

    def cells(name: str) -> list[str]:
        return [cell for shard in shards.values() for cell in shard.labels(name)]

    return restated_cells(request.data, request.edits, names, cells)


def _stored_values(shard: Shard, column: str, cells: set[str], are_tags: bool) -> dict[str, Any]:
    """Each cell as this shard's column would hold it."""
    texts, kind = sorted(cells), shard.schema.field(column).type
    is_coded = pa.types.is_dictionary(kind)
    try:
        if are_tags or is_list(kind):
            return {text: value_of(text, kind.value_type if is_coded else kind) for text in texts}
        if names := shard.class_names(column):
            return {text: names.index(text) for text in texts}
        kind = kind.value_type if is_coded else kind
        return dict(zip(texts, pa.array(texts, pa.string()).cast(kind).to_pylist(), strict=True))
    except (ValueError, pa.ArrowException) as error:
        raise GhostError(
            f"column {column!r} of {shard.path} cannot hold the new values: {error}"
        ) from error


def _with_values(cells: pa.Array, changed: dict[int, str], values: dict[str, Any]) -> pa.Array:
    if pa.types.is_dictionary(cells.type):
        # Every batch gains the same entries: an Arrow file has one dictionary for them all.
        known = dict.fromkeys([*cells.dictionary.to_pylist(), *values.values()])
        number = {value: i for i, value in enumerate(known)}
        indices = _with_values(cells.indices, changed, {k: number[v] for k, v in values.items()})
        dictionary = pa.array(list(known), cells.type.value_type)
        return pa.DictionaryArray.from_arrays(indices, dictionary, ordered=cells.type.ordered)
    edited = cells.to_pylist()
    for row, text in changed.items():
        edited[row] = values[text]
    return pa.array(edited, cells.type)
