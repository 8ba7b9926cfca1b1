"""Images with a mask each, in a parallel folder or beside them."""

import posixpath
from collections import defaultdict
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from ghost.dataset.columns import NO_LABEL, ReadOptions
from ghost.dataset.edits import DropImage, MoveToSplit, Relabel, Repaint
from ghost.dataset.model import Dataset, class_annotations, image_table
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.formats.base import MASK_OPTIONS, Format
from ghost.formats.boxes.recognition import recognise
from ghost.formats.boxes.unread import unread_files
from ghost.formats.masks.class_table import class_tables, table_files
from ghost.formats.masks.files import MaskFiles
from ghost.formats.masks.layout import MaskLayout, mask_layout
from ghost.formats.masks.other_series import with_other_series
from ghost.formats.masks.pairing import unpairable
from ghost.formats.masks.placing import new_paths, own_files, tables_for_new_splits
from ghost.formats.match import Match, Sureness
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
        ids = list(map(printable, layout.images))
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
        dropped = {layout.images[row] for row in edits.dropped}
        companions = own_files(request, layout)
        gone = dropped | companions.only_of(dropped)
        contents: Plan = {file: file for file in tree.files if file not in gone}
        added = defaultdict(list)
        for image, files in painted.items():
            added[image] += [file for file in files if file not in contents]
            contents |= files
        unread = set().union(*unread_files(tree, tree.files, ())) if painted else set()
        if stale := [file for image in painted for file in companions.of(image) if file in unread]:
            log.warning(f"{quoted(stale, 3)} cannot be read, and may still show the old outlines")
        paths = new_paths(request, layout, added)
        plan = {paths.get(file, file): content for file, content in contents.items()}
        splits = {layout.images[row]: split for row, split in edits.splits.items()}
        if splits and layout.is_split_by_lists:  # new splits have each image once
            splits = {
                x: its
                for x, its in zip(layout.images, request.splits, strict=True)
                if x in splits or x in layout.lists.shared
            }
        labels = {layout.images[r]: (layout.labels[r], x) for r, x in request.new_labels.items()}
        layout.lists.write(plan, dropped, splits, paths, labels)
        plan |= tables_for_new_splits(request, layout, plan)
        request.carry_out(plan)

    def new_ids(self, request: WriteRequest) -> dict[int, str]:
        layout = _layout(request.match, request.options)
        paths = new_paths(request, layout)
        return {row: printable(paths[x]) for row, x in enumerate(layout.images) if x in paths}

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


def _passed_over(tree: Folder, layout: MaskLayout) -> list[str]:
    chosen, warnings = layout.chosen, []
    if others := [other.names[0] for other in chosen.passed_over]:
        warnings.append(
            f"the masks named {quoted(chosen.names, 3)} are audited, and not those named "
            f"{quoted(others, 3)}; --subset with such a name chooses them"
        )
    if shared := sorted(layout.lists.shared) if layout.is_split_by_lists else []:
        warnings.append(
            f"the lists of two splits have {counted(len(shared), 'image')}, which is a leak: "
            f"{quoted(shared, 3)}. `ghost split` writes lists that share none"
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
