"""Images with a mask each, in a parallel folder or beside them."""

import posixpath
from collections import defaultdict
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from ghost.dataset.columns import NO_LABEL, ReadOptions
from ghost.dataset.edits import DropImage, MoveToSplit, Relabel, Repaint, RowEdits
from ghost.dataset.model import Dataset, class_annotations, image_table
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.formats.base import MASK_OPTIONS, Format
from ghost.formats.boxes.recognition import recognise
from ghost.formats.boxes.unread import unread_files
from ghost.formats.mask_yaml import corrected_descriptions
from ghost.formats.masks.class_table import class_tables, table_files
from ghost.formats.masks.files import MaskFiles
from ghost.formats.masks.layout import MaskLayout, mask_layout
from ghost.formats.masks.other_series import with_other_series
from ghost.formats.masks.pairing import unpairable
from ghost.formats.masks.placing import new_paths, own_files, tables_for_new_splits
from ghost.formats.match import Match, Sureness
from ghost.formats.repeats import numbered_ids, with_one_split_each, with_shared_labels
from ghost.formats.request import WriteRequest
from ghost.formats.table_detection import detect_tables
from ghost.formats.tree import Folder, Plan, in_subset
from ghost.formats.walk import printable
from ghost.log import log
from ghost.progress import counted


class MaskFolders(Format):
    name = "images with masks"
    options = ("subset", *MASK_OPTIONS)
    tasks = ("classes", "masks")
    edits = (Repaint, Relabel, DropImage, MoveToSplit)

    def detect(self, tree: Folder, options: ReadOptions) -> Match | None:
        asks_for_table = options.image or options.label not in (None, NO_LABEL)
        if tree.named or options.class_level or asks_for_table or options.task in ("tags", "boxes"):
            return None
        if recognise(tree, options):  # a set of boxes reads its own masks
            return None
        if not (layout := mask_layout(tree, options)):
            is_open = options.label is None and options.task != "classes"
            found = is_open and unpairable(tree, options.subset)
            # Reading it will say what is amiss.
            return Match(Sureness.POSSIBLE, tree, [*found], tree.files) if found else None
        if layout.chosen.is_doubtful and options.task != "masks":
            if options.task == "classes" or options.label == NO_LABEL:
                return None
            if _lie_beside(layout):  # any class folder or table makes ordinary images of them
                return Match(Sureness.POSSIBLE, tree, remedy="pass --task masks")
        if options.task == "classes" and not layout.labels:
            table = detect_tables(tree, options)
            if table and table.sureness >= Sureness.LIKELY:
                return None
        lists = layout.lists
        tables = [file for file in table_files(tree) if file not in lists.lines]
        is_asked = options.task in ("masks", "classes") or options.label == NO_LABEL
        return Match(
            Sureness.CERTAIN if is_asked else Sureness.DECLARED,
            tree,
            [files[0] for files in layout.chosen.masks.values()],
            tree.files if is_asked else [*tables, *filter(lists.mentions_masks, lists.lines)],
            remedy="pass --task masks",
        )

    def read(self, match: Match, options: ReadOptions) -> Dataset:
        tree, layout = match.tree, _layout(match, options)
        if layout.chosen.is_doubtful and options.task != "masks" and not _lie_beside(layout):
            image, (mask, *_) = next(iter(layout.chosen.masks.items()))
            raise GhostError(
                f"{tree.path} has files such as {mask!r}, which may be the mask of {image!r} or an "
                "image of another class; pass --task masks or --task classes"
            )
        ids = numbered_ids(layout.images)
        is_bare = options.label == NO_LABEL
        labels = layout.labels if options.task != "masks" and not is_bare else []
        if options.task == "classes" and not labels:
            raise GhostError(
                f"--task classes does not fit {tree.path}: it has masks, and no classes"
            )
        files = [file for file in table_files(tree) if file not in layout.lists.lines]
        tables = cache(partial(class_tables, tree, in_subset(files, options.subset) or files))
        pick = tree.picker(layout.images)
        masks = MaskFiles(
            tree, layout.chosen, layout.images, pick, tables, options, layout.expected
        )
        example = next(iter(layout.chosen.masks.items()))
        return Dataset(
            image_table(
                ids, layout.splits, layout.problems, file=tree.printable_paths(layout.images)
            ),
            class_annotations(ids, labels),
            partial(tree.blocks, layout.images),
            pick,
            description=f"{'class folders' if labels else 'images'} with masks, such as "
            f"{printable(example[1][0])} for {printable(example[0])}"
            + " (--task masks takes the folders for no classes)"
            * bool(labels),
            warnings=_passed_over(tree, layout),
            masks=None if is_bare or options.task == "classes" else masks,
            is_by_masks=not labels and not is_bare,
        )

    def write(self, request: WriteRequest) -> None:
        layout, edits = _layout(request.match, request.options), request.edits
        masks, tree = request.data.masks, request.match.tree
        painted = with_other_series(masks, edits.repainted) if isinstance(masks, MaskFiles) else {}
        rows = {x: row for row, x in enumerate(layout.images) if row not in edits.dropped}
        dropped = set(layout.images) - rows.keys()
        companions = own_files(request, layout)
        gone = dropped | companions.only_of(dropped)
        contents: Plan = {file: file for file in tree.files if file not in gone}
        added: dict[str, list[str]] = defaultdict(list)
        for image, files in painted.items():
            added[image] += [file for file in files if file not in contents]
            contents |= files
        unread = set().union(*unread_files(tree, tree.files, ())) if painted else set()
        if stale := [file for image in painted for file in companions.of(image) if file in unread]:
            log.warning(f"{quoted(stale, 3)} cannot be read, and may still show the old outlines")
        paths = new_paths(request, layout, added)
        plan = {paths.get(file, file): content for file, content in contents.items()}
        splits = {layout.images[row]: split for row, split in edits.splits.items()}
        leaves_a_list = any(
            b in edits.dropped and a not in edits.dropped for a, b in layout.repeats
        )
        if layout.is_split_by_lists and (splits or leaves_a_list):  # new lists have each image once
            splits |= {
                x: request.splits[row] for x, row in rows.items() if x in layout.lists.shared
            }
        labels = {layout.images[r]: (layout.labels[r], x) for r, x in request.new_labels.items()}
        layout.lists.write(plan, dropped, splits, paths, labels)
        plan |= tables_for_new_splits(request, layout, plan)
        plan |= corrected_descriptions(request, layout, plan)
        request.carry_out(plan)

    def own_edits(self, request: WriteRequest) -> RowEdits:
        data, pairs = request.data, _layout(request.match, request.options).repeats
        return with_shared_labels(data, pairs, with_one_split_each(data, pairs, request.edits))

    def new_ids(self, request: WriteRequest) -> dict[int, str]:
        layout = _layout(request.match, request.options)
        paths = new_paths(request, layout)
        rows = [row for row in range(len(layout.images)) if row not in request.edits.dropped]
        old = numbered_ids(layout.images)
        new = numbered_ids(paths.get(layout.images[row], layout.images[row]) for row in rows)
        return {row: name for row, name in zip(rows, new, strict=True) if name != old[row]}

    def copy_to_read(self, request: WriteRequest) -> tuple[Path, ReadOptions] | None:
        copy = super().copy_to_read(request)
        task = "masks" if request.data.is_by_masks else request.options.task
        return copy and (copy[0], replace(copy[1], task=task))

    def files_read(self, match: Match, options: ReadOptions) -> list[str]:
        tree = match.tree
        files = [*tree.images, *table_files(tree), *_layout(match, options).lists.lines]
        return tree.paths(files) or [str(tree.path)]

    def guess_images(self, match: Match) -> int:
        return len(match.files)


def _layout(match: Match, options: ReadOptions) -> MaskLayout:
    if (layout := mask_layout(match.tree, options)) is None:
        mask, image = unpairable(match.tree, options.subset) or ("", "")
        raise GhostError(
            f"{match.tree.path} has masks such as {mask!r} and images such as {image!r}, but their "
            "names do not say which belong together; give each mask the name of its image"
        )
    return layout


def _lie_beside(layout: MaskLayout) -> bool:
    image, (mask, *_) = next(iter(layout.chosen.masks.items()))
    return posixpath.dirname(mask) == posixpath.dirname(image)


def _passed_over(tree: Folder, layout: MaskLayout) -> list[str]:
    chosen, warnings = layout.chosen, []
    if others := [other.names[0] for other in chosen.passed_over]:
        warnings.append(
            f"the masks named {quoted(chosen.names, 3)} are audited, and not those named "
            f"{quoted(others, 3)}; --subset with such a name chooses them"
        )
    if apart := layout.left_out:
        warnings.append(
            f"not audited: {counted(len(apart), 'picture')} in folders apart from the images "
            f"that have masks, such as {apart[0]!r}"
        )
    homes = {posixpath.dirname(file) for files in chosen.masks.values() for file in files}
    if lost := [file for file in chosen.unpaired if posixpath.dirname(file) in homes]:
        warnings.append(f"no image was found for {counted(len(lost), 'mask')}: {quoted(lost, 3)}")
    if bare := [x for x, wanted in zip(layout.images, layout.expected, strict=True) if not wanted]:
        warnings.append(
            f"{counted(len(bare), 'image')}, such as {bare[0]!r}, lie in a folder or a split that "
            "has no masks"
        )
    return warnings
