"""Which forms of boxes a source holds, and which of them is audited."""

import posixpath
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

from ghost.dataset.classes import loose_name
from ghost.dataset.columns import ReadOptions
from ghost.errors import GhostError
from ghost.formats.boxes import yolo_yaml
from ghost.formats.boxes.base import Form, spread
from ghost.formats.boxes.coco import Coco
from ghost.formats.boxes.csv_rows import CsvRows
from ghost.formats.boxes.cvat import Cvat
from ghost.formats.boxes.labelme import LabelMe
from ghost.formats.boxes.objects_lines import ObjectsLines
from ghost.formats.boxes.pairing import images_tree, without_suffix
from ghost.formats.boxes.voc import Voc
from ghost.formats.boxes.yolo import DARKNET_SUFFIXES, Yolo
from ghost.formats.match import Match, Sureness
from ghost.formats.nesting import folder_labels
from ghost.formats.tree import Folder

# Where several hold the same boxes, the first is audited: the others are most often made from it.
FORMS: tuple[type[Form], ...] = (Coco, LabelMe, Cvat, Voc, Yolo, ObjectsLines, CsvRows)
Found = dict[type[Form], list[str]]


def forms_in(tree: Folder, files: list[str], options: ReadOptions) -> Found:
    """The annotation files of each form that has any."""
    fitting = [f for f in FORMS if not tree.named or tree.named.lower().endswith(f.suffixes)]
    return {form: found for form in fitting if (found := form.find(tree, files, options))}


def recognise(tree: Folder, options: ReadOptions) -> tuple[type[Form], Match] | None:
    if (key := (recognise, options)) not in tree.memo:
        tree.memo[key] = None if options.class_level else _recognise(tree, options)
    return tree.memo[key]


def _recognise(tree: Folder, options: ReadOptions) -> tuple[type[Form], Match] | None:
    name = (tree.named or "").lower()
    if name.endswith((*yolo_yaml.SUFFIXES, *DARKNET_SUFFIXES)):
        path = tree.path / str(tree.named) if name.endswith(yolo_yaml.SUFFIXES) else None
        root = yolo_yaml.tree_described_by(path) if path else Folder(tree.path)
        if not (files := Yolo.find(root, root.offered(options.subset), options)):
            raise GhostError(
                f"{tree.path / str(tree.named)} leads to no YOLO label files; check its `path` and "
                f"`train`. A relative one was looked for from {tree.path} and the folders above"
            )
        return Yolo, Match(Sureness.CERTAIN, root, files, root.files, named_by=path)
    offered = tree.offered(options.subset)
    found = forms_in(tree, offered or tree.files, options)
    if not offered:  # --subset may name a form, where they share their folders
        found = {form: files for form, files in found.items() if form.flag == options.subset}
    if not found:
        return None
    is_described = Yolo in found and any(
        one.entries for one in yolo_yaml.descriptions_in(tree, offered or tree.files)
    )
    form = Yolo if is_described else next(iter(found))
    if options.image or (options.label or "").strip("\0"):  # a column is named, so a table is meant
        if CsvRows not in found:
            return None
        form = CsvRows
    files = found[form]
    are_classes = (
        not is_described and not tree.named and _folders_are_classes(form, tree, files, options)
    )
    # What else looks like boxes is compared with these when they are read.
    others = [file for own in found.values() for file in own]
    match = Match(
        Sureness.POSSIBLE
        if are_classes
        else Sureness.CERTAIN
        if form.columns or form is ObjectsLines
        else Sureness.DECLARED,
        tree,
        files,
        explains=[*others, *(file for file in tree.offered() if file.endswith(".txt"))],
        single_file=tree.named,
        remedy=f"pass --subset {form.flag}",
    )
    return form, replace(match, sureness=Sureness.CERTAIN) if not offered else match


def _folders_are_classes(
    form: type[Form], tree: Folder, files: list[str], options: ReadOptions
) -> bool:
    """Whether the boxes lie beside their images, and only repeat the names of class folders."""
    if form.suffixes or not (folders := folder_labels(tree, options.subset)):
        return False
    beside = {without_suffix(image) for image in folders}
    if not all(without_suffix(file) in beside for file in files):
        return False
    firsts = {posixpath.dirname(file): file for file in files}
    labels = defaultdict(set)
    with suppress(GhostError):
        sample = sorted({*spread(files, 500), *firsts.values()})
        for scene in form(tree, images_tree(tree, options), sample, options).read():
            for box in scene.boxes:
                labels[folders.get(scene.image, "")].update([box.label] * (not box.problem))
    named = [(folder, label) for folder, own in labels.items() for label in own]
    if len(labels) < 2 or len(named) != len(labels) or len({n for _, n in named}) != len(named):
        return False
    return all(label.isdigit() or _plain(label) in _plain(folder) for folder, label in named)


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, loose_name(name)))
