"""Writes corrected WebDataset shards."""

import io
from contextlib import suppress
from pathlib import Path
from typing import Any

from ghost.dataset.columns import (
    NO_SPLIT,
    ReadOptions,
    split_in_cell,
)
from ghost.errors import GhostError
from ghost.formats.request import WriteRequest
from ghost.formats.shard_counts import corrected_counts
from ghost.formats.sharding import Sharding
from ghost.formats.tar_samples import TarShard, header_of
from ghost.formats.tree import (
    Archive,
    Plan,
    add_member,
    archive_suffix,
    copy_member,
    new_archive,
)


def write_samples(
    request: WriteRequest, named: dict[str, str], shards: dict[str, TarShard]
) -> None:
    """`named` has the name that each shard's split is read from."""
    tree = request.match.tree
    samples = [(shard, sample) for shard in shards.values() for sample in shard.samples]
    model: dict[str, Any] = {}
    for record in (shard.value(s, "json") for shard, s in samples if "json" in s.members):
        if isinstance(record, dict):
            model |= {key: value for key, value in record.items() if value not in (None, "")}
    header = header_of(tree.path, [shard.fields(sample) for shard, sample in samples])
    split_column = request.data.columns.split
    if request.options.split == "none":
        with suppress(GhostError):
            split_column = header.split_column(ReadOptions(request.data.columns.label), "")
    old_splits = list(header.cells(split_column)) if split_column and request.edits.splits else []
    spellings = {split_in_cell(cell): cell for cell in old_splits}

    def new_cells(row: int) -> dict[str, str]:
        cells, split = dict(request.tag_cells.get(row, {})), request.splits[row]
        if label := request.new_labels.get(row):
            cells = {str(request.data.columns.label): label} | request.restated(label)
        if old_splits and split not in (split_in_cell(old_splits[row]), NO_SPLIT):
            cells[str(split_column)] = spellings.get(split, split)
        return cells

    sizes = {file: len(shard.samples) for file, shard in shards.items()}
    sharding = Sharding(request, named, sizes, bool(split_column))
    # A client joins neighbours of one key, so a sample that would meet its own key gets another.
    last_keys: dict[str, str] = {}
    with sharding.writers(_new_shard) as each:
        for file, first, writers in each:
            shard, row = shards[file], first - 1
            with shard.archive.opened() as old:
                for sample in shard.groups:
                    target, parts = sharding.names[file], dict[str, bytes]()
                    if sample.has_image:
                        row += 1
                        target = sharding.targets[file][row - first] or ""
                        if cells := new_cells(row):
                            parts = shard.edited(sample, cells, model)
                    if target not in writers:
                        continue
                    key = sample.key + "-2" * (last_keys.get(target) == sample.key)
                    last_keys[target] = key
                    for part in dict.fromkeys([*sample.members, *parts]):
                        name, member = sample.members.get(part, (f"{sample.key}.{part}", None))
                        name, new = key + name[len(sample.key) :], writers[target]
                        if part in parts:
                            add_member(new, name, io.BytesIO(parts[part]), len(parts[part]), member)
                        elif member:
                            copy_member(old, member, new, name)
    if not isinstance(tree, Archive):
        plan: Plan = {file: file for file in tree.files if file not in named}
        plan |= request.corrected_card(sizes, sharding.holdings) | corrected_counts(tree, sharding)
        request.carry_out(plan)


def _new_shard(path: Path, _: str) -> Any:
    return new_archive(path, archive_suffix(path.name))
