"""A data set as two tables: its images, and what people have annotated on them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.dataset.answers import CELLS
from ghost.dataset.blocks import picked
from ghost.dataset.columns import NO_LABEL, ReadOptions
from ghost.dataset.masks import MaskSet
from ghost.dataset.tags import Tagging, label_of
from ghost.images.items import Block, Item

BLANK_LABEL = "the label is blank"
BOX = pa.list_(pa.float64(), 4)
# The first three of each table are always there, and the rest where a source has them.
IMAGE_COLUMNS = {
    "id": pa.string(),
    "split": pa.string(),
    "problem": pa.string(),  # why it cannot be audited; null for most
    "file": pa.string(),  # its path, if it is a file of its own
    "group": pa.string(),
    "together": pa.string(),
    "stated_size": pa.list_(pa.float64(), 2),  # by its annotations; null if boxes are shares
    "answers": CELLS,  # of several people; its annotation is then their majority, or its own label
    "is_drawn": pa.bool_(),  # whether a lot chose its label, since their votes are tied
}
ANNOTATION_COLUMNS = {
    "id": pa.string(),
    "image": pa.int64(),  # its row among the images, by which the annotations are sorted
    "label": pa.string(),
    "problem": pa.string(),
    "box": BOX,  # x, y, width and height, as annotated
    "annotator": pa.string(),
}
OWN_COLUMNS = "own"  # in either table, a struct of the source's other columns, as text


@dataclass(frozen=True)
class Dataset:
    """All that a source holds, in its own order and before any image is decoded.

    An image has no annotation, one or several. The id of an image's only class is the image's
    own, and any other annotation's is `<image>#<n>`. Rows that cannot be audited are here too.
    """

    images: pa.Table
    annotations: pa.Table
    read: Callable[[], Iterable[Block]]  # the whole images of all rows, a few at a time
    pick: Callable[[np.ndarray], Iterator[Item]] | None = None  # `items`, without reading all
    stored: Callable[[], Iterable[Block]] | None = None  # their raw values, if `read` scales them
    columns: ReadOptions = field(default_factory=ReadOptions)  # those chosen, given or not
    description: str = ""  # how the source was read, in words
    warnings: list[str] = field(default_factory=list)
    class_order: list[str] | None = None
    numbered_classes: list[str] | None = None  # what the source's label numbers stand for
    why_unlabelled: str = BLANK_LABEL  # what skipped.csv says of an image with no annotation
    tagging: Tagging | None = None  # if its annotations are tags
    holds_two_labels: bool = False  # whether a class may be relabelled as two, such as "cat|dog"
    masks: MaskSet | None = None  # those that are audited, be they files or outlines
    is_by_masks: bool = False  # whether they alone are audited, with a row for each image

    @property
    def has_boxes(self) -> bool:
        return "box" in self.annotations.column_names

    @property
    def annotated_rows(self) -> np.ndarray:
        """The row of each annotation's image."""
        return self.annotations["image"].to_numpy()

    def items(self, rows: np.ndarray) -> Iterator[Item]:
        """The whole images of these rows, which must rise."""
        return self.pick(rows) if self.pick else picked(self.read(), rows)

    def own_column(self, name: str) -> list[str]:
        return pc.struct_field(self.images[OWN_COLUMNS], [self.own_names.index(name)]).to_pylist()

    @property
    def own_names(self) -> list[str]:
        """The source's columns that no role takes."""
        has_any = OWN_COLUMNS in self.images.column_names
        return [field.name for field in self.images[OWN_COLUMNS].type] if has_any else []

    def image_labels(self) -> list[str]:
        """The class of each image, or all its tags as one text; '' where it has no label."""
        if self.tagging:
            return ["" if tags is None else label_of(tags) for tags in self.tagging.of_images]
        labels = np.full(len(self.images), "", object)
        labels[self.annotated_rows] = self.annotations["label"].to_pylist()
        return labels.tolist()


def image_table(
    ids: list[str],
    splits: list[str],
    problems: Mapping[int, str] | None = None,
    own_columns: Mapping[str, list[str]] | None = None,
    **optional: Any,
) -> pa.Table:
    """A `Dataset.images`. `optional` has more of IMAGE_COLUMNS; None stands for one that is not."""
    return _table(IMAGE_COLUMNS, {"id": ids, "split": splits} | optional, problems, own_columns)


def annotation_table(
    ids: list[str],
    images: list[int],
    labels: list[str],
    problems: Mapping[int, str] | None = None,
    own_columns: Mapping[str, list[str]] | None = None,
    **optional: Any,
) -> pa.Table:
    """A `Dataset.annotations`. `optional` has more of ANNOTATION_COLUMNS."""
    columns = {"id": ids, "image": images, "label": labels} | optional
    return _table(ANNOTATION_COLUMNS, columns, problems, own_columns)


def image_annotations(ids: list[str], labels: list[str], tagging: Tagging | None) -> pa.Table:
    """One for each tag, or else for each of the `labels` that is not empty."""
    if tagging is None:
        return class_annotations(ids, labels)
    found = [
        (r, n, tag) for r, its in enumerate(tagging.of_images) for n, tag in enumerate(its or ())
    ]
    names = [f"{ids[row]}#{number}" for row, number, _ in found]
    return annotation_table(names, [row for row, *_ in found], [tag for *_, tag in found])


def class_annotations(ids: list[str], labels: list[str]) -> pa.Table:
    """The annotations of a set in which each image has one class, or an empty label."""
    rows = [row for row, label in enumerate(labels) if label not in ("", NO_LABEL)]
    return annotation_table([ids[row] for row in rows], rows, [labels[row] for row in rows])


def _table(
    types: dict[str, pa.DataType],
    columns: dict[str, Any],
    problems: Mapping[int, str] | None,
    own_columns: Mapping[str, list[str]] | None,
) -> pa.Table:
    columns["problem"] = [*map((problems or {}).get, range(len(columns["id"])))]
    arrays = {
        name: pa.array(cells, types[name]) for name, cells in columns.items() if cells is not None
    }
    if own_columns:
        texts = [pa.array(cells, pa.string()) for cells in own_columns.values()]
        arrays[OWN_COLUMNS] = pa.chunked_array(
            pa.table(texts, names=list(own_columns)).to_struct_array().chunks,
            pa.struct([(name, pa.string()) for name in own_columns]),
        )
    return pa.table(arrays)


def cells_of(table: pa.Table, name: str) -> list[Any] | None:
    """An optional column as a list."""
    return table[name].to_pylist() if name in table.column_names else None


def problems_of(table: pa.Table) -> dict[int, str]:
    return {row: problem for row, problem in enumerate(table["problem"].to_pylist()) if problem}


def positions_in_split(splits: list[str]) -> list[int]:
    counters: dict[str, Iterator[int]] = defaultdict(count)
    return [next(counters[split]) for split in splits]


def numbered_ids(splits: list[str]) -> list[str]:
    """For images that have no names."""
    return [f"{split}/{i}" for split, i in zip(splits, positions_in_split(splits), strict=True)]
