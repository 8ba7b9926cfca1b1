"""Which of a folder's text files may be tables of its images."""

import posixpath
import re
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq

from ghost.dataset.columns import split_in
from ghost.formats.request import log_beside
from ghost.formats.tree import Archive, Folder

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl")
_RESULT = re.compile(r"(changes(-\d+)?|decisions)\.csv$|submission|prediction", re.IGNORECASE)
ANNOTATION_WORDS = re.compile(
    r"annot|label|ground.?truth|(?<![a-z])(gt|via)(?![a-z])", re.IGNORECASE
)
_MOST_INNER_TABLES = 20  # more are each one image's own
_METADATA = ("metadata.csv", "metadata.jsonl", "metadata.parquet", "_classes.csv")


def metadata_tables(files: list[str]) -> list[str]:
    """Hugging Face's and Roboflow's, which lie in each split."""
    return [
        file for file in files if file.endswith(_METADATA) and posixpath.basename(file) in _METADATA
    ]


def annotation_lists(files: list[str]) -> list[str]:
    return [file for file in files if file.lower().endswith("annotations.txt")]


def is_result(file: str) -> bool:
    """A table about the images that holds no labels of theirs: a log, or a model's answers."""
    return bool(_RESULT.search(posixpath.basename(file)))


def top_tables(files: list[str]) -> list[str]:
    """A .txt file is taken for notes, unless it is named for a split or `ghost apply` wrote it."""
    common = posixpath.commonprefix(files).rpartition("/")[0]
    top = [file for file in files if file.rpartition("/")[0] == common]
    return [
        file
        for file in top
        if file.lower().endswith(TABLE_SUFFIXES) and not is_result(file)
        if file[-4:].lower() != ".txt" or split_in(file) or log_beside(file) in top
    ]


def side_tables(files: list[str]) -> list[str]:
    return list(
        dict.fromkeys([*metadata_tables(files), *annotation_lists(files), *top_tables(files)])
    )


def inner_tables(files: list[str]) -> list[str]:
    """Those below the top whose paths speak of labels, such as data/labels.csv."""
    tables = [file for file in files if file.lower().endswith(TABLE_SUFFIXES)]
    found = [
        file
        for file in tables
        if ANNOTATION_WORDS.search(posixpath.basename(file) if file.endswith(".txt") else file)
    ]
    if not found or len(found) > _MOST_INNER_TABLES:
        return []
    known = side_tables(files)
    return [file for file in found if file not in known and not is_result(file)]


def split_tables(files: list[str]) -> list[str]:
    """Those at any depth that are named for splits, such as meta/train.txt or splits.csv."""
    found = [
        file
        for file in files
        if file.lower().endswith(TABLE_SUFFIXES) and not is_result(file)
        if split_in(name := posixpath.basename(file)) or "split" in name.lower()
    ]
    return found if len(found) <= _MOST_INNER_TABLES else []


def path_parquets(tree: Folder) -> list[str]:
    """Those at the top that are plain tables, with neither images nor features in them."""
    found = []
    for file in [] if isinstance(tree, Archive) else tree.files:
        if file.endswith(".parquet") and "/" not in file and not metadata_tables([file]):
            with suppress(pa.ArrowException, OSError):
                kinds = pq.read_schema(tree.path / file).types
                if not any(pa.types.is_nested(k) or "binary" in str(k) for k in kinds):
                    found.append(file)
    return found
