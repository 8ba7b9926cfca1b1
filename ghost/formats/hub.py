"""A Hugging Face repository: getting it, and choosing the files of one configuration."""

import re
from collections import defaultdict
from pathlib import Path

from ghost.dataset.columns import ReadOptions
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.formats.card import card_of, matching
from ghost.formats.match import Match
from ghost.formats.tree import Folder, archive_suffix

_NUMBERED = re.compile(r"(.*-)(\d{5})-of-(\d{5})[^/]*")


def download(repository: str, subset: str | None) -> Folder:
    """With no network, the client hands over its cache as it is, so that is checked for gaps."""
    from huggingface_hub import snapshot_download

    try:
        tree = Folder(Path(snapshot_download(repository, repo_type="dataset")))
    except Exception as error:  # the hub's client raises errors of many kinds
        raise GhostError(
            f"{repository!r} does not exist here, and Hugging Face did not give a data set of "
            f"that name ({type(error).__name__}); a private or gated one needs `hf auth login`"
        ) from error
    configs = card_of(tree).configs
    patterns = [
        path
        for name, splits in configs.items()
        if subset in (None, name)
        for paths in splits.values()
        for path in paths
    ]
    files = [file for path in patterns for file in matching(path, tree.files)] or tree.files
    missing = missing_shards(files) or [path for path in patterns if not matching(path, tree.files)]
    fault = f"lacks {quoted(missing, 3)}" if missing else _missing_images(tree, subset)
    if fault:
        raise GhostError(
            f"only a part of {repository} is in the cache, which {fault}; with a network, run "
            f"`hf download --repo-type dataset {repository}`"
        )
    return tree


def _missing_images(tree: Folder, subset: str | None) -> str | None:
    """Of a repository that keeps each image as a file."""
    is_packed = any(f.endswith((".parquet", ".arrow")) or archive_suffix(f) for f in tree.files)
    found, counted = len(tree.images), card_of(tree).counted_rows(subset)
    is_short = found and found < counted and not is_packed
    return f"has {found:,} of the {counted:,} images that its card counts" if is_short else None


def missing_shards(files: list[str]) -> list[str]:
    """The gaps among names such as train-00000-of-00002.parquet."""
    present = defaultdict(set)
    for found in filter(None, map(_NUMBERED.fullmatch, files)):
        present[found[1], int(found[3])].add(int(found[2]))
    return [
        f"{start}{number:05}-of-{total:05}"
        for (start, total), numbers in present.items()
        if len(numbers) < total
        for number in range(total)
        if number not in numbers
    ]


def gap_warnings(match: Match, files: list[str]) -> list[str]:
    missing = [] if match.single_file else missing_shards(files)
    return [f"only a part of the set is here: it lacks {quoted(missing, 3)}"] if missing else []


def chosen_files(root: Path, files: list[str], subset: str | None) -> dict[str, str]:
    """Those of one configuration, each with the name that its split is read from."""
    return card_of(Folder(root)).chosen(files, subset)[1]


def chosen_shards(match: Match, options: ReadOptions) -> dict[str, str]:
    """The same for a match's files."""
    if match.single_file:
        return {match.single_file: match.single_file}
    return card_of(match.tree).chosen(match.files, options.subset)[1]
