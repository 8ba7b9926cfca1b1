"""Which forms of boxes a source holds, and which of them is audited."""

import posixpath
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from ghost.dataset.classes import loose_name
from ghost.dataset.columns import NO_LABEL, ReadOptions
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
    if (tree.named or "").lower().endswith((*yolo_yaml.SUFFIXES, *DARKNET_SUFFIXES)):
        return Yolo, _described_by(tree.path / str(tree.named), options)
    # --subset names a folder, or else a form, since forms may share their folders.
    offered = tree.offered(options.subset)
    found = forms_in(tree, offered or tree.files, options)
    found = {
        f: form_files for f, form_files in found.items() if offered or f.flag == options.subset
    }
    if options.image or options.label not in (None, NO_LABEL):  # then a table is meant
        found = {form: form_files for form, form_files in found.items() if form.columns}
    if not found:
        return None
    descriptions = yolo_yaml.descriptions_in(tree, offered or tree.files) if Yolo in found else []
    is_described = any(description.entries for description in descriptions)
    form = Yolo if is_described else next(iter(found))
    if not offered or form in (CsvRows, ObjectsLines):  # these two are special kinds of table
        sureness = Sureness.CERTAIN
    elif not is_described and _folders_are_classes(form, tree, found[form], options):
        sureness = Sureness.POSSIBLE
    else:
        sureness = Sureness.DECLARED
    # The other forms are compared with this one when it is read.
    others = [file for form_files in found.values() for file in form_files]
    others += [file for file in tree.offered() if options.subset or file.endswith(".txt")]
    remedy = f"pass --subset {form.flag}"
    return form, Match(sureness, tree, found[form], others, tree.named, remedy)


def _described_by(path: Path, options: ReadOptions) -> Match:
    """The YOLO set of a YAML file, or of Darknet's settings."""
    is_yaml = path.name.lower().endswith(yolo_yaml.SUFFIXES)
    tree = yolo_yaml.tree_described_by(path) if is_yaml else Folder(path.parent)
    if not (files := Yolo.find(tree, tree.offered(options.subset), options)):
        raise GhostError(
            f"{path} leads to no YOLO label files; check its `path` and `train`. A relative one "
            f"was looked for from {path.parent} and from the folders above that"
        )
    return Match(Sureness.CERTAIN, tree, files, tree.files, named_by=path if is_yaml else None)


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
    named = [(folder, label) for folder, box_labels in labels.items() for label in box_labels]
    if len(labels) < 2 or len(named) != len(labels) or len({n for _, n in named}) != len(named):
        return False
    return all(label.isdigit() or _plain(label) in _plain(folder) for folder, label in named)


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, loose_name(name)))
