"""Running dense heads over a set: they learn from a bounded sample, and the rest is streamed."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from ghost.analysis.folds import merged
from ghost.dataset.listing import Listing
from ghost.dense.base import DenseHead, Picture, TokenGrid
from ghost.dense.sampling import FOLDS, image_folds, teaching_sample
from ghost.errors import GhostError
from ghost.features.checkpoint import Checkpoint
from ghost.files.keys import key_of
from ghost.files.matrix import blocks
from ghost.images.codecs import own_limits
from ghost.images.items import Item
from ghost.images.pixels import sized_picture
from ghost.log import log
from ghost.parallel import threaded_map
from ghost.progress import Progress, counted
from ghost.results import layout
from ghost.results.audited_source import listing_behind
from ghost.results.copies import ImageGroups
from ghost.results.observations import ByHead, has_part, joined, read_part, read_weights, write_part
from ghost.results.plan import Plan
from ghost.results.store import Store, class_numbers

if TYPE_CHECKING:
    from ghost.dense.cross_validation import CrossValidation

PATCHES_IN_THE_SAMPLE = 1_000_000  # half a gigabyte
IMAGES_A_PART = 250
LEAST_IMAGES = 15  # that each fold's network learns from
PATCH_SIDE = 14

Done = TypeVar("Done")


@dataclass(frozen=True)
class DenseRun:
    store: Store
    plan: Plan
    heads: Sequence[DenseHead]
    inputs_key: str  # of the annotations, the predictions and the method
    device: str
    cores: int

    def why_not(self) -> str | None:
        """Say why no head can be trained, if so."""
        if self.plan.token_weights is None:
            return "that takes a pretrained backbone; leave out --backbone and --features"
        for head in self.heads:
            folds = self.folds[[r for r in self.sample.tolist() if head.classes_of(r) is not None]]
            if len(folds) - np.bincount(folds, minlength=1).max() < LEAST_IMAGES:
                least = LEAST_IMAGES * FOLDS // (FOLDS - 1)
                return f"that takes at least {least} annotated images that are not related"
        return None

    def observe(self) -> ByHead:
        """Do whatever no earlier job has done, and return all observations."""
        self.learn()
        self.stream(0, 1)
        return joined(map(read_part, [self.sample_path, *self.parts]))

    def learn(self) -> None:
        """Train the heads, and examine the sample while its tokens are at hand."""
        if has_part(self.sample_path):
            return
        shutil.rmtree(self.folder.parent, ignore_errors=True)  # those of other annotations
        rows, jobs = self.sample, FOLDS * len(self.heads)
        names = " and ".join(head.name for head in self.heads)
        log.info(f"Learning the {names} from {counted(len(rows), 'whole image')}")
        with self.cross_validation() as crossed:
            grids = self.sample_grids(crossed)
            list(_shown(f"Learning the {names}", crossed.fit(grids), jobs))
            write_part(self.sample_path, joined(crossed.examine(grids)), crossed.weights())

    def sample_grids(self, crossed: "CrossValidation") -> list[TokenGrid]:
        """Return the tokens of the sample's images."""
        rows = self.sample
        # The projection is fitted to the first few, which should be a random few.
        first = np.sort(self.order[np.isin(self.order, rows)][: crossed.projection_images])
        pictures = chain(self._pictures(first), self._pictures(np.setdiff1d(rows, first)))
        grids = [*_shown("Patch tokens", crossed.project(pictures), len(rows))]
        grids.sort(key=lambda grid: self.images.full_digests[grid.row])
        return grids

    def stream(self, shard: int, shards: int) -> None:
        """Examine one of `shards` shares of the images outside the sample."""
        share = [*self.parts.items()][shard::shards]
        if not (missing := {path: rows for path, rows in share if not has_part(path)}):
            return
        with self.cross_validation() as crossed:
            crossed.load(read_weights(self.sample_path))
            rows = np.concatenate([*missing.values()])
            observed = _shown("Other images", crossed.examine(self._pictures(rows)), len(rows))
            for path, part in missing.items():
                write_part(path, joined(islice(observed, len(part))))

    @property
    def images(self) -> Store:
        return self.store.images_store

    @cached_property
    def patches(self) -> int:
        return max(head.patches() for head in self.heads)

    @cached_property
    def order(self) -> np.ndarray:
        """A shuffle which neither file names nor the source's order can change."""
        return np.argsort(self.images.full_digests, kind="stable")

    @cached_property
    def folds(self) -> np.ndarray:
        groups, together = ImageGroups.of(self.store), self.images.together
        declared = class_numbers(together, together.drop_null().unique())
        return image_folds(merged(groups.copies, declared), groups.related, self.order)

    @cached_property
    def sample(self) -> np.ndarray:
        may_teach = self.images.is_train | (self.plan.evidence == "all")
        classes = []
        for row, teaches in enumerate(may_teach.tolist()):
            each = (head.classes_of(row) for head in self.heads if teaches)
            classes.append(next((found for found in each if found is not None), None))
        return teaching_sample(classes, self.order, PATCHES_IN_THE_SAMPLE // self.patches)

    @cached_property
    def folder(self) -> Path:
        key = key_of(self.inputs_key, self._checkpoint.key, self.folds, self.sample, self.patches)
        return self.store.folder / layout.DENSE / key

    @property
    def sample_path(self) -> Path:
        return self.folder / "sample.arrow"

    @cached_property
    def parts(self) -> dict[Path, np.ndarray]:
        rest = np.setdiff1d(np.arange(len(self.images)), self.sample)
        spans = blocks(len(rest), IMAGES_A_PART)
        return {self.folder / f"part-{n}.arrow": rest[span] for n, span in enumerate(spans)}

    @cached_property
    def _checkpoint(self) -> Checkpoint:
        folder = self.plan.token_weights
        if folder is None or not Path(folder).is_dir():
            raise GhostError(f"the weights in {folder} are not at hand; run `ghost plan` again")
        return Checkpoint(folder, Path(folder))

    @contextmanager
    def cross_validation(self) -> Iterator["CrossValidation"]:
        from ghost.dense.cross_validation import CrossValidation  # these load torch
        from ghost.devices.choice import claim_device
        from ghost.devices.cpu import keep_freed_memory, threads_restored
        from ghost.features.tokens import PatchTokens

        keep_freed_memory()
        with claim_device(self.device) as device, own_limits(), threads_restored():
            backbone = PatchTokens(self._checkpoint, device)
            yield CrossValidation(self.heads, backbone, self.patches, self.folds, self.cores)

    @cached_property
    def _listing(self) -> Listing:
        return listing_behind(self.images)

    def _pictures(self, rows: np.ndarray) -> Iterator[Picture]:
        """Of rising rows, from the source, since the store's own are too small."""
        images, side = self.images, round(PATCH_SIDE * self.patches**0.5)
        sizes, places = images.sizes, images.index["row"].to_numpy()[rows]

        def decoded(found: tuple[int, Item]) -> Picture:
            row, item = found
            pixels, digest = sized_picture(item, side, images.intensity_ranges)
            if digest != images.full_digests[row]:
                name = images.index["id"][row].as_py()
                raise GhostError(f"{name} changed during the audit; run it again")
            return Picture(row, (int(sizes[row, 0]), int(sizes[row, 1])), pixels)

        if len(self._listing.ids) != len(images) + images.notes["skipped"]:
            location = images.notes["source"]["location"]
            raise GhostError(f"{location} changed during the audit; run it again")
        items = zip(rows.tolist(), self._listing.items(places), strict=True)
        return threaded_map(decoded, items, self.cores)


def _shown(title: str, work: Iterable[Done], count: int) -> Iterator[Done]:
    done = 0
    progress = Progress(title, lambda: done / count, soon=True)
    for result in work:
        done += 1
        progress()
        yield result
