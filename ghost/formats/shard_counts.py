"""The files in which timm and open_clip list a WebDataset's shards and their sizes."""

import json
import posixpath
from contextlib import suppress
from typing import Any

from ghost.dataset.columns import ReadOptions, split_in
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.formats.match import Match
from ghost.formats.sharding import Sharding
from ghost.formats.tree import Folder, Plan

_INFOS = ("_info.json", "info.json")


def _info(tree: Folder) -> tuple[str, dict[str, Any]]:
    for name in filter(tree.has, _INFOS):
        with suppress(ValueError, TypeError, KeyError, AttributeError, RecursionError):
            info = json.loads(tree.read(name))
            if all(
                isinstance(file, str) for s in info["splits"].values() for file in s["filenames"]
            ):
                return name, info
    return "", {"splits": {}}


def listed_shards(match: Match, options: ReadOptions) -> dict[str, str]:
    """Those that _info.json lists, with the name of each one's split."""
    name, info = _info(match.tree)
    listed = {file: split for split, entry in info["splits"].items() for file in entry["filenames"]}
    if options.subset:
        return {}
    if missing := [file for file in listed if not match.tree.has(file)]:
        raise GhostError(
            f"{match.tree.path / name} lists {quoted(missing, 3)}, which the folder lacks; "
            "to audit one shard, give its path"
        )
    return {file: listed[file] for file in match.files if file in listed}


def corrected_counts(tree: Folder, sharding: Sharding) -> Plan:
    """A client trains for as many samples as these files say."""
    rows = {name: sharding.rows[name] for name in sharding.written}
    if rows == sharding.sizes:
        return {}
    plan: Plan = {}
    name, info = _info(tree)
    if splits := info["splits"]:
        for file in rows:
            if not any(file in entry["filenames"] for entry in splits.values()):
                split = sharding.splits[file]
                known = [key for key in splits if split_in(key) == split]
                key = known[0] if known else "validation" if split == "val" else split
                splits.setdefault(key, {"name": key, "filenames": []})["filenames"].append(file)
        for key, entry in list(splits.items()):
            lengths = dict(zip(entry["filenames"], entry.get("shard_lengths", ()), strict=False))
            files = [f for f in entry["filenames"] if f in rows or f not in sharding.sizes]
            lengths |= rows
            counts = [lengths.get(file, 0) for file in files]
            entry |= {"filenames": files, "shard_lengths": counts, "num_samples": sum(counts)}
            if not files:
                del splits[key]
        plan[name] = json.dumps(info, indent=2).encode()
    for folder in set(map(posixpath.dirname, rows)):
        inside = {
            posixpath.basename(f): n for f, n in rows.items() if posixpath.dirname(f) == folder
        }
        for file, value in (("sizes.json", inside), ("__len__", sum(inside.values()))):
            if tree.has(path := posixpath.join(folder, file)):
                plan[path] = json.dumps(value).encode()
    return plan
