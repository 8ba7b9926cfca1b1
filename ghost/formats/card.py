"""A Hugging Face data set card: its configurations, their files, classes and counts."""

import copy
import glob
import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import yaml
from fsspec.utils import glob_translate

from ghost.dataset.columns import split_in
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.files.yaml_in import read_yaml
from ghost.formats.tree import Folder

CARD = "README.md"
_FRONT_MATTER = re.compile(rb"((?:\xef\xbb\xbf)?\s*---[ \t]*\r?\n)(.*?\n)(---)", re.DOTALL)
_SHARD_OF_SPLIT = re.compile(r"data/(\w+)-\d{5}-of-\d{5}[^/]*")
_CLIENT_NAMES = {"train": "train", "val": "validation", "test": "test"}
Patterns = dict[str, list[str]]  # by the card's name for each split


class Holding(NamedTuple):
    """What a file of a corrected set holds."""

    rows: int
    split: str


class Card:
    """A tree with no card has an empty one."""

    def __init__(self, tree: Folder) -> None:
        self.tree, self.content = tree, tree.read(CARD) if tree.has(CARD) else b""
        self.front = _FRONT_MATTER.match(self.content)
        self.settings: dict[str, Any] = {}
        if self.front and re.search(rb"^(configs|dataset_info):", self.front[2], re.MULTILINE):
            self.settings = read_yaml(self.front[2], tree.path / CARD)
        with self._understood():
            self.configs = _configurations(self.settings)

    @contextmanager
    def _understood(self) -> Iterator[None]:
        try:
            yield
        except (AttributeError, TypeError, KeyError) as error:
            raise GhostError(
                f"{self.tree.path / CARD}: `configs` or `dataset_info` is not in the form that "
                f"Hugging Face's `datasets` reads ({error!r})"
            ) from error

    def declared(self, files: list[str]) -> dict[str, dict[str, str]]:
        """Which of the files each configuration has, with the card's name for each one's split."""
        found = {name: _splits_of(patterns, files) for name, patterns in self.configs.items()}
        return {name: splits for name, splits in found.items() if splits}

    def chosen(self, files: list[str], subset: str | None) -> tuple[str | None, dict[str, str]]:
        """One configuration, and its files with the names that their splits are read from."""
        found = self.declared(files) or _by_folders(files)
        if subset is None and len(found) == 1:
            [subset] = found
        if subset in found:
            return subset, dict(sorted(found[subset].items(), key=lambda pair: pair[0].split("/")))
        if subset and (inside := [f for f in files if f.startswith(f"{subset.strip('/')}/")]):
            return None, {file: file for file in inside}
        fault = f"no configuration {subset!r}" if subset else "several configurations, never merged"
        raise GhostError(f"{self.tree.path} has {fault}; pass --subset with one of {quoted(found)}")

    def class_names(self, config: str | None) -> dict[str, list[str]]:
        """By column, what its numbers stand for."""
        found = {}
        with self._understood():
            for feature in self._info(config).get("features", ()):
                kind = feature.get("dtype") or feature.get("list") or feature.get("sequence")
                if isinstance(kind, dict) and "class_label" in kind:
                    names = kind["class_label"]["names"]
                    if isinstance(names, dict):
                        by_number = {str(number): name for number, name in names.items()}
                        names = [by_number[str(number)] for number in range(len(names))]
                    found[feature["name"]] = [*map(str, names)]
        return found

    def counted_rows(self, config: str | None) -> int:
        with self._understood():
            return sum(split["num_examples"] for split in self._info(config).get("splits", ()))

    def _info(self, config: str | None) -> dict[str, Any]:
        infos = _listed(self.settings.get("dataset_info"))
        named = [info for info in infos if info.get("config_name", "default") == config]
        return (named or infos)[0] if len(named or infos) == 1 else {}

    def corrected(
        self, before: dict[str, int], after: dict[str, Holding], is_resplit: bool
    ) -> dict[str, bytes]:
        """The card and its like, where their patterns or counts no longer hold.

        `datasets` checks the counts as it loads. `before` has the rows of each file that was read,
        and `after` the files that take their place.
        """
        if before == {file: holding.rows for file, holding in after.items()}:
            return {}
        new, settings = {}, copy.deepcopy(self.settings)
        with self._understood():
            for entry in _listed(settings.get("configs")):
                patterns = self.configs.get(_name(entry))
                if is_resplit and patterns and before.keys() <= {*_splits_of(patterns, before)}:
                    _rewrite_patterns(entry, patterns, after)
            configs = _configurations(settings)

            def recount(name: str, info: dict[str, Any]) -> None:
                _recount(info, before, after, self.configs.get(name), configs.get(name))

            for info in _listed(settings.get("dataset_info")):
                recount(_name(info), info)
        if self.front and settings != self.settings:
            dumped = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True).encode()
            new[CARD] = self.front[1] + dumped + self.content[self.front.start(3) :]
        for file in self.tree.files:
            if file.endswith(("dataset_info.json", "dataset_infos.json")):
                try:
                    saved = json.loads(self.tree.read(file))
                    for name, info in saved.items() if file.endswith("s.json") else [("", saved)]:
                        recount(name, info)
                except (ValueError, AttributeError, TypeError, KeyError, RecursionError):
                    continue  # another program's file of that name
                if saved != json.loads(self.tree.read(file)):
                    new[file] = json.dumps(saved, indent=2).encode()
        return new


def card_of(tree: Folder) -> Card:
    if Card not in tree.memo:
        tree.memo[Card] = Card(tree)
    return tree.memo[Card]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _name(entry: dict[str, Any]) -> str:
    return str(entry.get("config_name", "default"))


def _configurations(settings: dict[str, Any]) -> dict[str, Patterns]:
    """The split '' is for patterns that leave it to the files' names."""
    found: dict[str, Patterns] = {}
    for config in _listed(settings.get("configs")):
        if not config.get("data_files") and not config.get("data_dir"):
            continue
        patterns = found.setdefault(_name(config), {})
        for entry in _listed(config.get("data_files", "**")):
            is_named = isinstance(entry, dict)
            split, paths = (entry["split"], entry["path"]) if is_named else ("", entry)
            patterns.setdefault(str(split), []).extend(
                posixpath.normpath(posixpath.join(config.get("data_dir") or "", path))
                for path in _listed(paths)
            )
    return found


def matching(pattern: str, files: Iterable[str]) -> list[str]:
    """As `datasets` matches: a `*` stops at a slash."""
    try:
        return list(filter(re.compile(glob_translate(pattern)).match, files))
    except (ValueError, re.error) as error:
        raise GhostError(f"the card's pattern {pattern!r} is not valid: {error}") from error


def _splits_of(patterns: Patterns, files: Iterable[str]) -> dict[str, str]:
    """A file that a held-out split shares with training's counts as held out."""
    ordered = sorted(patterns.items(), key=lambda pair: split_in(pair[0]) in ("val", "test"))
    return {
        file: split or file
        for split, paths in ordered
        for pattern in paths
        for file in matching(pattern, files)
    }


def _by_folders(files: list[str]) -> dict[str, dict[str, str]]:
    """With no card, folders that each have a training split are configurations."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for file in files:
        above = [part for part in file.split("/")[:-1] if not split_in(part) and "=" not in part]
        found["/".join(above)][file] = file
    trained = [names for names in found.values() if "train" in map(split_in, names)]
    return found if len(trained) > 1 else {"": {file: file for file in files}}


def _rewrite_patterns(entry: dict[str, Any], old: Patterns, after: dict[str, Holding]) -> None:
    """Keep each pattern that still gives files of one split, and add others for the rest."""
    splits = {file: holding.split for file, holding in after.items()}
    new: Patterns = {}
    for name, paths in old.items():
        for path in paths:
            found = {splits[file] for file in matching(path, after)}
            if len(found) == 1 and split_in(name or "train") in (None, *found):
                new.setdefault(name or "train", []).append(path)
    splits_under: dict[str, set[str]] = defaultdict(set)
    for file, split in splits.items():
        for folder in _folders_above(file):
            splits_under[folder].add(split)
    for file in sorted(after.keys() - _splits_of(new, after).keys()):
        split = splits[file]
        name = next((n for n in old if split_in(n) == split), _CLIENT_NAMES.get(split, split))
        folder = next((f for f in _folders_above(file) if len(splits_under[f]) == 1), "")
        pattern = f"{glob.escape(folder)}/**" if folder else glob.escape(file)
        if pattern not in new.setdefault(name, []):
            new[name].append(pattern)
    if new != old:
        entry.pop("data_dir", None)
        # `datasets` learns the class folders from the first split, so that is training's.
        names = sorted(new, key=lambda name: split_in(name) != "train")
        entry["data_files"] = [{"split": name, "path": new[name]} for name in names]


def _folders_above(file: str) -> list[str]:
    parts = file.split("/")
    return ["/".join(parts[:end]) for end in range(1, len(parts))]


def _rows_by_split(rows: dict[str, int], patterns: Patterns | None) -> dict[str, int]:
    """By the names that `datasets` gives the splits."""
    totals: dict[str, int] = defaultdict(int)
    for name, paths in (patterns or {"": ["**"]}).items():
        for file in {file for path in paths for file in matching(path, rows)}:
            sharded = _SHARD_OF_SPLIT.fullmatch(file)
            usual = sharded[1] if sharded else _CLIENT_NAMES[split_in(file) or "train"]
            totals[name or usual] += rows[file]
    return totals


def _recount(
    info: dict[str, Any],
    before: dict[str, int],
    after: dict[str, Holding],
    old_patterns: Patterns | None,
    new_patterns: Patterns | None,
) -> None:
    if not (splits := info.get("splits")):
        return
    old = _rows_by_split(before, old_patterns)
    new = _rows_by_split({file: holding.rows for file, holding in after.items()}, new_patterns)
    if old == new:
        return
    entries = {str(e["name"]): e for e in (splits.values() if isinstance(splits, dict) else splits)}
    for name in {**old, **new}:
        entry = entries.setdefault(name, {"name": name, "num_bytes": 0, "num_examples": 0})
        entry["num_examples"] += new[name] - old[name]
        entry.pop("shard_lengths", None)
        if entry["num_examples"] <= 0:
            del entries[name]
    info["splits"] = entries if isinstance(splits, dict) else list(entries.values())
    info.pop("download_checksums", None)
