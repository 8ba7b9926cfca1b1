"""An audit's copies and related images, which are always about whole images."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.checks.grouping import members
from ghost.checks.leaks import has_copy_in_train, remembered, values_in_two_splits
from ghost.checks.spares import ranked_groups, spare_copies
from ghost.errors import GhostError
from ghost.files.arrow import read_arrow, to_array
from ghost.results import layout
from ghost.results.masks import Masks
from ghost.results.readers import Outcomes, read_audit_table, read_result
from ghost.results.store import Store, class_numbers
from ghost.tasks.base import issue_table

SAME_SIZE = 2  # decimals of an image's side, within which two copies' boxes are the same boxes


def paths_of(images: Store) -> list[str]:
    """Return each image's path, or its id if it is no file."""
    return images.index["file" if "file" in images.index.column_names else "id"].to_pylist()


def saved_groups(store: Store) -> tuple[np.ndarray, np.ndarray]:
    """Return the copy group and the related group of each row's image, or -1."""
    return group_numbers(read_result(store, layout.COPIES)[0])


def group_numbers(table: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """Return a table's `copy_group` and `related_group`, with -1 for none."""
    copies, related = (table[f"{n}_group"].fill_null(-1).to_numpy() for n in ("copy", "related"))
    return copies, related


def require_related(store: Store, purpose: str) -> None:
    """Refuse an audit that did not tell copies from related images."""
    if "related" not in read_audit_table(store)[1]["checked"]:
        raise GhostError(f"an earlier release made {store.folder}; audit again to {purpose}")


@dataclass(frozen=True)
class ImageGroups:
    """The groups in the light of some decisions. Each array has a value for each whole image."""

    store: Store
    copies: np.ndarray  # a number that copies share, or -1
    related: np.ndarray  # the same for related images, copies included
    outcomes: Outcomes  # by row of the store
    merges: Mapping[str, str]

    @classmethod
    def of(
        cls, store: Store, outcomes: Outcomes | None = None, merges: Mapping[str, str] | None = None
    ) -> "ImageGroups":
        """`store` has every row, and `merges` gives the class that each merged one ends in."""
        decided = {row: new for row, new in (outcomes or {}).items() if row < len(store)}
        groups = saved_groups(store)
        if store.has_boxes:
            groups = group_numbers(read_arrow(store.images_store.folder / layout.COPIES)[0])
        return cls(store, *groups, decided, merges or {})

    @property
    def images(self) -> Store:
        return self.store.images_store

    @property
    def of_rows(self) -> np.ndarray:
        """For each row of the store, that of its image."""
        return self.store.image_rows

    @property
    def ids(self) -> pa.ChunkedArray:
        return self.images.index["id"]

    @cached_property
    def splits(self) -> np.ndarray:
        return self.images.index["split"].to_numpy()

    @cached_property
    def stays(self) -> np.ndarray:
        """Whether no decision drops the image. To drop its boxes is not to drop it."""
        stays = np.ones(len(self.copies), bool)
        stays[[row for row, is_kept in self._decided.items() if not is_kept]] = False
        return stays

    @cached_property
    def disputed(self) -> np.ndarray:
        """Whether the image and its remaining copies differ in their labels."""
        disputed = np.zeros(len(self.copies), bool)
        for rows in self._remaining(self.copies):
            disputed[rows] = self.differ(rows)
        return disputed

    @cached_property
    def leaked(self) -> np.ndarray:
        """Whether it lies outside training, and has a copy there."""
        return self._reaches_train(self.copies)

    @cached_property
    def possibly_leaked(self) -> np.ndarray:
        """Whether it lies outside training, and has a related image there but no copy."""
        return self._reaches_train(self.related) & ~self.leaked

    def differ(self, images: np.ndarray) -> bool:
        """Return whether these images, taken for one picture, are labelled in more than one way."""
        labellings = [self._labellings[image] for image in images.tolist()]
        if len({tuple(sorted(label for _, label in each)) for each in labellings}) > 1:
            return True
        # The same classes can still lie on other boxes.
        return len({*map(tuple, labellings)}) > len({(*(s for s, _ in x),) for x in labellings})

    def described(self, image: int) -> str:
        """Return the label of an image that is in a group, or its boxes as '2 apple, 1 pear'."""
        labels = Counter(label for _, label in self._labellings[image])
        if not self.store.has_boxes:
            return "".join(labels)
        return ", ".join(f"{count} {label}" for label, count in sorted(labels.items())) or "no box"

    def ranked(self, audit: pa.Table | None = None) -> list[np.ndarray]:
        """Return each copy group, the best image to keep first.

        For a set of classes, an `audit` with a row for each of the store's adds verdicts and flaws.
        """
        if audit is not None and not self.store.has_boxes:
            groups = ranked_groups(audit, self.images.sizes)
        else:
            areas = self.images.sizes.prod(axis=1, dtype=np.int64)
            groups = members(self.copies, ~self.images.is_train, -areas)
        if (painted := self._painted) is None:
            return groups
        return [rows[np.argsort(-painted[rows].sum(axis=1), kind="stable")] for rows in groups]

    def spares(self, which: str, audit: pa.Table | None = None) -> list[int]:
        """Return the images that `--drop-copies all` or `leaks` drops."""
        spares = self._unneeded(which, audit)
        return sorted(spares - set(self.kept_for_masks(which, audit)))

    def kept_for_masks(self, which: str, audit: pa.Table | None = None) -> list[int]:
        """Return the spare copies whose masks have a class that no staying copy's mask has."""
        if (painted := self._painted) is None:
            return []
        spares, kept = self._unneeded(which, audit), []
        for rows in self._remaining(self.copies):
            shown = painted[[row for row in rows.tolist() if row not in spares]].any(axis=0)
            kept += [
                row for row in spares.intersection(rows.tolist()) if (painted[row] > shown).any()
            ]
        return sorted(kept)

    @cached_property
    def _painted(self) -> np.ndarray | None:
        """[images, classes]: which each mask has. Outlines are compared through their boxes."""
        masks = Masks.of(self.store)
        return None if masks is None or self.store.has_boxes else masks.counts > 0

    def _unneeded(self, which: str, audit: pa.Table | None) -> set[int]:
        if which not in ("all", "leaks"):
            raise GhostError(f"--drop-copies is all or leaks, not {which!r}")
        agreed = [rows for rows in self.ranked(audit) if not self.disputed[rows].any()]
        spares = set(spare_copies(agreed, self.images.is_train, which == "leaks", self._decided))
        for first, again in self._listed_twice.items():
            if first in spares and again not in spares:  # the row that has the boxes must stay
                spares.add(again)
                if spares.issuperset(np.flatnonzero(self.copies == self.copies[first]).tolist()):
                    spares.remove(first)
        return spares

    @cached_property
    def _listed_twice(self) -> dict[int, int]:
        """For an image that two splits list: its row with the boxes, and its row without."""
        if not self.store.has_boxes:
            return {}
        rows = {name: row for row, name in enumerate(self.ids.to_pylist())}
        boxed = set(self.of_rows.tolist())
        again = ((row, rows.get(f"{name} (2)")) for name, row in rows.items())
        return {first: row for first, row in again if row is not None and row not in boxed}

    def summary(self, recognised: np.ndarray | None = None) -> dict[str, Any]:
        """Return this part of summary.json.

        `recognised` says of each row that stays whether the judges gave it its label.
        """
        copies = self._remaining(self.copies)
        related = [
            rows
            for rows in self._remaining(self.related)
            if self.copies[rows[0]] < 0 or np.ptp(self.copies[rows])
        ]
        together = self.images.together.filter(self.stays)
        splits = self.images.index["split"].filter(self.stays)
        return {
            "copies": {
                "groups": len(copies),
                "images": sum(map(len, copies)),
                "groups_with_different_labels": sum(bool(self.disputed[r[0]]) for r in copies),
                "spare": len(self.spares("all")),
            },
            "related": {"groups": len(related), "images": sum(map(len, related))},
            "leaks": self._leaks(None if self.store.has_boxes else recognised),
            "together_in_two_splits": values_in_two_splits(together, splits),
        }

    def issues(self) -> pa.Table:
        """Return the leaks as `ISSUES`, and the copies whose boxes differ."""
        kinds = {"conflict": self.disputed} if self.store.has_boxes else {}
        kinds |= {"leak": self.leaked, "possible_leak": self.possibly_leaked}
        tables = []
        for kind, holds in kinds.items():
            ids, labels = (
                self.ids.filter(holds),
                map(self.described, np.flatnonzero(holds).tolist()),
            )
            label = pa.array(labels, pa.string())
            tables.append(issue_table(len(ids), id=ids, image=ids, kind=kind, label=label))
        return pa.concat_tables(tables)

    def _leaks(self, recognised: np.ndarray | None) -> dict[str, dict[str, Any]]:
        stays, leaks = self.stays, {}
        scores = dict.fromkeys(("accuracy", "accuracy_with_copies"), recognised)
        if recognised is not None:
            labels = self._labels.filter(stays)
            scores["accuracy_with_copies"] = remembered(
                self.copies[stays],
                class_numbers(labels, pc.unique(labels)),
                self.images.is_train[stays],
                recognised,
            )
        for name in sorted(set(self.splits[stays]) - {"train"}):
            rows = (self.splits == name)[stays]
            leaks[name] = {
                "images": int(rows.sum()),
                "with_a_copy_in_train": int(self.leaked[stays][rows].sum()),
                "with_a_related_image_in_train": int(self.possibly_leaked[stays][rows].sum()),
                **{
                    key: None if right is None else round(float(right[rows].mean()), 4)
                    for key, right in scores.items()
                },
            }
        return leaks

    def _remaining(self, groups: np.ndarray) -> list[np.ndarray]:
        return members(np.where(self.stays, groups, -1))

    def _reaches_train(self, groups: np.ndarray) -> np.ndarray:
        is_train = self.images.is_train
        return has_copy_in_train(np.where(self.stays, groups, -1), is_train) & ~is_train

    @cached_property
    def _decided(self) -> dict[int, bool]:
        """Whether each image that a person decided on is kept."""
        return {
            int(self.of_rows[row]): self.store.has_boxes or new is not None
            for row, new in self.outcomes.items()
        }

    @cached_property
    def _labels(self) -> pa.ChunkedArray:
        """Each row's label after the decisions and merges; null if it is dropped."""
        labels = self.store.index["label"].to_pylist()
        for row, new in self.outcomes.items():
            labels[row] = new
        return pa.chunked_array([[self.merges.get(x, x) for x in labels]], pa.string())

    @cached_property
    def _labellings(self) -> dict[int, list[tuple[tuple[float, ...], str]]]:
        """The size and label of each annotation of the grouped images. Turning keeps the size."""
        rows = np.flatnonzero((self.related[self.of_rows] >= 0) & to_array(self._labels.is_valid()))
        sizes = np.zeros((len(rows), 0))
        if self.store.has_boxes:
            sizes = np.sort(to_array(self.store.index["view"])[rows, 2:]).round(SAME_SIZE)
        found = defaultdict(list)
        for image, size, label in zip(
            self.of_rows[rows].tolist(),
            sizes.tolist(),
            self._labels.take(rows).to_pylist(),
            strict=True,
        ):
            found[image].append((tuple(size), label))
        for first, again in self._listed_twice.items():
            found[again] = found[first]
        return defaultdict(list, {image: sorted(each) for image, each in found.items()})
