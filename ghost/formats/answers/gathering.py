"""From a table's rows and their answers to a data set with one row for each image."""

import posixpath
import zlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from ghost.dataset.answers import CELLS, Answers
from ghost.dataset.blocks import FILES_PER_BLOCK
from ghost.dataset.classes import natural_key
from ghost.dataset.columns import NO_SPLIT
from ghost.dataset.model import OWN_COLUMNS, Dataset, class_annotations, numbered_ids
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.formats.answers.cells import Answer
from ghost.formats.answers.columns import FINAL_LABEL, AnswerColumns
from ghost.images.items import Block

MOST_REVISED = 0.2  # of the answers; if more have a second one by the same person, they are tags
FEWEST_MERGED, MERGED_SHARE = 3, 0.8  # of a class's images; the rest may have been decided singly


@dataclass(frozen=True)
class Gathered:
    path: Path
    rows: Dataset  # the table as it is, with no labels
    columns: AnswerColumns
    names: list[str]  # of each row's image
    keys: Sequence[Hashable]  # the same for the rows of one image
    given: list[Answer]
    own_labels: list[str]  # of each row; '' for none

    @cached_property
    def leading_rows(self) -> np.ndarray:
        """The row that stands for each image. A held-out one wins, or it would be trained on."""
        splits, problems = (self.rows.images[name].to_pylist() for name in ("split", "problem"))
        ranks = [
            (bool(p), s == NO_SPLIT, s == "train") for p, s in zip(problems, splits, strict=True)
        ]
        best = {
            self.keys[row]: row for row in sorted(range(len(ranks)), key=ranks.__getitem__)[::-1]
        }
        return np.array(sorted(best.values()), np.intp)

    @cached_property
    def image_of(self) -> list[int]:
        """For each row."""
        numbers = {self.keys[row]: image for image, row in enumerate(self.leading_rows.tolist())}
        return [numbers[key] for key in self.keys]

    @cached_property
    def ids(self) -> list[str]:
        names = [self.names[row] for row in self.leading_rows]
        if len(set(names) - {""}) == len(names):
            return names
        return numbered_ids(self.rows.images["split"].take(self.leading_rows).to_pylist())

    @cached_property
    def image_labels(self) -> list[str]:
        """The set's own, or '' for an image that has none."""
        labels = [""] * len(self.ids)
        for image, label in zip(self.image_of, self.own_labels, strict=True):
            if label.strip() and labels[image] not in ("", label):
                raise GhostError(
                    f"{self.path}: the rows of {self.ids[image]!r} differ in {self.columns.label!r}"
                )
            labels[image] = label if label.strip() else labels[image]
        return labels

    @cached_property
    def _counted(self) -> tuple[list[list[tuple[str, str, int]]], list[str]]:
        """Each image's answers, with one for each person; and the images where one had two."""
        latest: dict[tuple[int, str], str] = {}
        unnamed: Counter[tuple[int, str]] = Counter()
        revised = []
        for row, annotator, label, votes in self.given:
            image = self.image_of[row]
            if not annotator:
                unnamed[image, label] += votes
                continue
            if latest.get((image, annotator), label) != label:
                revised.append(self.ids[image])
            latest[image, annotator] = label
        if len(revised) > MOST_REVISED * len(latest):
            raise GhostError(
                f"{self.path}: annotators often give one image several labels, as for "
                f"{revised[0]!r}, but each may give one. If the rows are tags, pass "
                "--annotator-column none"
            )
        by_image = defaultdict(list)
        for (image, annotator), label in latest.items():
            by_image[image].append((annotator, label, 1))
        for (image, label), votes in unnamed.items():
            by_image[image].append(("", label, votes))
        return [sorted(by_image[image]) for image in range(len(self.ids))], revised

    @cached_property
    def _majority(self) -> tuple[list[str], np.ndarray]:
        """Each image's leading class, or ''; and whether another has as many votes."""
        by_image = self._counted[0]
        classes = sorted({label for found in by_image for _, label, _ in found})
        answers = Answers.of(pa.array(by_image, CELLS), classes)
        # The lot must be the same in a copy, where folders and row numbers may change.
        files = (posixpath.basename(name) for name in self.ids)
        marks = (repr(("" if f.isdigit() else f, a)) for f, a in zip(files, by_image, strict=True))
        lots = np.array([zlib.crc32(mark.encode()) >> 8 for mark in marks], np.int64)
        return [[*classes, ""][k] for k in answers.majority(lots)], answers.is_tied

    @property
    def labels(self) -> list[str]:
        """The ones that are audited."""
        return [
            final or most for final, most in zip(self.image_labels, self._majority[0], strict=True)
        ]

    @property
    def settled_labels(self) -> list[str]:
        """The same, but blank where only a lot has chosen."""
        found = zip(self.image_labels, *self._majority, strict=True)
        return [final or ("" if is_tied else most) for final, most, is_tied in found]

    def _with_own_labels(self) -> list[list[tuple[str, str, int]]]:
        """A set's own label is one more answer, unless it was made from the others."""
        by_image, (most, is_tied), name = self._counted[0], self._majority, self.columns.label
        rows = zip(self.image_labels, most, is_tied, strict=True)
        is_apart = bool(self.columns.people) and name != FINAL_LABEL
        is_apart &= any(
            final and major not in ("", final) and not tie for final, major, tie in rows
        )
        is_apart |= len(self.columns.people or ()) == 1 and name != FINAL_LABEL
        return [
            [*found, (str(name) * is_apart, final, 1)]
            if final and (is_apart or not found)
            else found
            for found, final in zip(by_image, self.image_labels, strict=True)
        ]

    @cached_property
    def merges(self) -> dict[str, str]:
        """Each class of the answers that `final_label` has put into another, as `--merge` does."""
        if self.columns.label != FINAL_LABEL:
            return {}
        in_use, finals = set(self.labels), defaultdict[str, Counter[str]](Counter)
        for final, most in zip(self.labels, self._majority[0], strict=True):
            if most and most not in in_use:
                finals[most][final] += 1
        return {
            old: new
            for old, counts in finals.items()
            for new, count in counts.most_common(1)
            if count >= max(FEWEST_MERGED, MERGED_SHARE * counts.total())
        }

    def _refuse_unfit_answers(self) -> None:
        if not self.given:
            raise GhostError(f"{self.path} has no answer in {quoted(self.columns.of_answers, 4)}")
        answered, finals = {answer.label for answer in self.given}, {*self.image_labels} - {""}
        if finals and finals.isdisjoint(answered):
            raise GhostError(
                f"{self.path}: column {self.columns.label!r} has the classes "
                f"{quoted(sorted(finals), 3)}, but the answers have {quoted(sorted(answered), 3)}; "
                "name them alike"
            )

    def dataset(self) -> Dataset:
        self._refuse_unfit_answers()
        data, kept, by_image = self.rows, self.leading_rows, self._with_own_labels()
        if merges := self.merges:
            by_image = [[(who, merges.get(x, x), n) for who, x, n in its] for its in by_image]

        def read() -> Iterator[Block]:
            items = data.items(kept)
            while block := list(islice(items, FILES_PER_BLOCK)):
                yield block

        images = without_answers(data, self.columns).take(kept)
        images = images.set_column(images.column_names.index("id"), "id", [self.ids])
        images = images.append_column("answers", pa.array(by_image, CELLS))
        is_drawn = np.not_equal(self.labels, self.settled_labels)
        is_drawn &= self.columns.label in (None, FINAL_LABEL)  # a set's own column is not filled in
        classes = {*self.labels, *(label for found in by_image for _, label, _ in found)} - {""}
        warnings = []
        if revised := dict.fromkeys(self._counted[1]):
            warnings = [f"an annotator answered twice, and the last counts: {quoted(revised, 5)}"]
        audited = f"column {self.columns.label!r}" if self.columns.label else "the majority"
        audited += "".join(f", by which {old!r} counts as {new!r}" for old, new in merges.items())
        return replace(
            data,
            images=images.append_column("is_drawn", [is_drawn]),
            annotations=class_annotations(self.ids, self.labels),
            read=data.read if len(kept) == len(data.images) else read,
            pick=lambda rows: data.items(kept[rows]),
            columns=replace(data.columns, label=self.columns.label),
            description=f"{self.path.name!r}, with images in column {data.columns.image!r} and "
            f"{self.columns}. An image's label is {audited}",
            warnings=[*data.warnings, *warnings],
            class_order=sorted(classes, key=natural_key),
            why_unlabelled="nobody has answered",
        )


def without_answers(data: Dataset, columns: AnswerColumns) -> pa.Table:
    """The images, whose own columns are only those that hold neither answers nor the label."""
    images = data.images.drop_columns([OWN_COLUMNS] * bool(data.own_names))
    names = [name for name in data.own_names if name not in (*columns.of_answers, columns.label)]
    if not names:
        return images
    source_columns = pa.Table.from_struct_array(data.images[OWN_COLUMNS]).select(names)
    return images.append_column(OWN_COLUMNS, source_columns.to_struct_array())
