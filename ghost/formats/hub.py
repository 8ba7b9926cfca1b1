"""A Hugging Face repository: getting it, its configurations, and the counts in its card."""

import json
import posixpath
import re
from collections import Counter
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import yaml

from ghost.dataset.columns import ReadOptions, split_in
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.formats.match import Match

CARD = "README.md"
_FRONT_MATTER = re.compile(r"(\ufeff?\s*---[ \t]*\r?\n)(.*?\n)(---)", re.DOTALL)


def download(repository: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(repository, repo_type="dataset"))
    except Exception as error:  # the hub's client raises errors of many kinds
        raise GhostError(
            f"{repository!r} does not exist here, and Hugging Face did not give a data set of "
            f"that name ({type(error).__name__}); a private or gated one needs `hf auth login`"
        ) from error


def _card(root: Path) -> tuple[str, re.Match[str] | None, dict[str, Any]]:
    try:
        text = (root / CARD).read_bytes().decode()
        front = _FRONT_MATTER.match(text)
        return text, front, dict(yaml.safe_load(front[2])) if front else {}
    except (OSError, ValueError, TypeError, yaml.YAMLError):
        return "", None, {}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _configurations(root: Path, files: list[str]) -> dict[str, dict[str, str]]:
    """Each one's files, and the name of each file's split. From the card, or else the folders."""
    found: dict[str, dict[str, str]] = {}
    for config in filter(
        lambda entry: isinstance(entry, dict), _listed(_card(root)[2].get("configs"))
    ):
        own = found.setdefault(str(config.get("config_name", "default")), {})
        for entry in _listed(config.get("data_files", "**")):
            split, paths = (
                (entry.get("split"), entry.get("path"))
                if isinstance(entry, dict)
                else (None, entry)
            )
            for path in map(str, _listed(paths)):
                pattern = posixpath.normpath(posixpath.join(str(config.get("data_dir", "")), path))
                own |= {
                    file: str(split or file)
                    for file in files
                    if fnmatch(file, pattern.replace("**/", "*"))
                }
    if found := {name: own for name, own in found.items() if own}:
        return found
    for file in files:
        above = [part for part in file.split("/")[:-1] if not split_in(part) and "=" not in part]
        found.setdefault("/".join(above), {})[file] = file
    trained = [own for own in found.values() if "train" in map(split_in, own)]
    return found if len(trained) > 1 else {"": {file: file for file in files}}


def chosen_files(root: Path, files: list[str], subset: str | None) -> dict[str, str]:
    """Those of one configuration, each with the name that its split is read from."""
    found = _configurations(root, files)
    if subset is None and len(found) == 1:
        [subset] = found
    if subset in found:
        return dict(sorted(found[subset].items(), key=lambda pair: pair[0].split("/")))
    if subset and (inside := [file for file in files if file.startswith(f"{subset.strip('/')}/")]):
        return {file: file for file in inside}
    what = (
        f"no configuration {subset!r}" if subset else "several configurations, which are not merged"
    )
    raise GhostError(f"{root} has {what}; pass --subset with one of {quoted(found)}")


def chosen_shards(match: Match, options: ReadOptions) -> dict[str, str]:
    if match.single_file:
        return {match.single_file: match.single_file}
    return chosen_files(match.tree.path, match.files, options.subset)


def corrected_counts(
    root: Path, files: list[str], dropped: Counter[str], subset: str | None
) -> dict[str, bytes]:
    """The files in which `datasets` keeps each split's size, which it checks as it loads."""
    new = {}
    text, front, card = _card(root)
    infos = [
        (info.get("config_name"), info)
        for info in _listed(card.get("dataset_info"))
        if isinstance(info, dict)
    ]
    if front and _lower(infos, dropped, subset):
        dumped = yaml.safe_dump(card, sort_keys=False, allow_unicode=True)
        new[CARD] = (text[: front.end(1)] + dumped + text[front.start(3) :]).encode()
    for file in files:
        if posixpath.basename(file) not in ("dataset_info.json", "dataset_infos.json"):
            continue
        try:
            saved = json.loads((root / file).read_bytes())
            infos = [*saved.items()] if file.endswith("infos.json") else [(subset, saved)]
            if _lower(infos, dropped, subset):
                new[file] = json.dumps(saved, indent=2).encode()
        except (ValueError, AttributeError):
            continue
    return new


def _lower(
    infos: list[tuple[str | None, dict[str, Any]]], dropped: Counter[str], subset: str | None
) -> bool:
    """Whether anything changed. Sizes that cannot be put right are removed, and so not checked."""
    own = [info for name, info in infos if name == subset]
    is_sure = bool(own) or len(infos) == 1
    infos_with_sizes = [info for info in own or [info for _, info in infos] if info.get("splits")]
    for info in infos_with_sizes if dropped else ():
        entries = [*info["splits"].values()] if isinstance(info["splits"], dict) else info["splits"]
        splits = [split_in(str(entry.get("name"))) for entry in entries]
        for entry, split in zip(entries, splits, strict=True):
            entry["num_examples"] = entry.get("num_examples", 0) - dropped[split or ""]
        if not is_sure or any(splits.count(split) != 1 for split in dropped):
            del info["splits"]
        info.pop("download_checksums", None)
    return bool(dropped and infos_with_sizes)
