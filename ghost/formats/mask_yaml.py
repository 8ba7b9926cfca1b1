"""Makes a segmentation set's data.yaml lead to the splits of its corrected copy."""

import posixpath

from ghost.dataset.columns import SPLITS, split_in
from ghost.formats.boxes.yolo_yaml import SPLIT_KEYS, descriptions_in, inside, with_entries
from ghost.formats.masks.layout import MaskLayout
from ghost.formats.masks.lists import splits_of
from ghost.formats.masks.placing import SplitFolders
from ghost.formats.request import WriteRequest
from ghost.formats.tree import Plan


def corrected_descriptions(request: WriteRequest, layout: MaskLayout, plan: Plan) -> Plan:
    """Return each YAML file that names the splits, with the paths that they have in the plan."""
    tree, corrected = request.match.tree, Plan()
    folders = SplitFolders(tree.files, [*layout.images, *layout.chosen.files])
    homes = set(map(posixpath.dirname, plan))
    places = {home[:end] for home in homes for end, sign in enumerate(f"{home}/") if sign == "/"}
    places |= {"", *plan}

    def counterparts(entry: str, split: str) -> list[str]:
        """What is to a split as this folder or list is to its own."""
        if not tree.has(entry):
            return [posixpath.dirname(folders.moved(posixpath.join(entry, "x"), split))]
        home, suffix = posixpath.dirname(entry), posixpath.splitext(entry)[1]
        beside = (x for x in plan if x.endswith(suffix) and posixpath.dirname(x) == home)
        return [file for file in beside if splits_of(file) == (split,)][:1]

    for description in descriptions_in(tree, tree.files, is_strict=False):
        name = inside(tree, description.path)
        old = {
            key: [str(inside(tree, path)).rstrip("/") for path in paths]
            for key, paths in description.entries.items()
        }
        if name not in plan or not old:
            continue
        new = {key: [path for path in paths if path in places] for key, paths in old.items()}
        for split in SPLITS if request.edits.splits else ():
            key = next((key for key in old if SPLIT_KEYS.get(key) == split), split)
            found = [x for paths in old.values() for y in paths for x in counterparts(y, split)]
            own = [path for path in new.get(key, ()) if split_in(path) == split]
            found = [path for path in found if path in places and split in request.splits]
            if found and (
                not own or (split in request.edits.splits.values() and not tree.has(own[0]))
            ):
                new[key] = [*dict.fromkeys([*own, *found])]
        start = posixpath.dirname(f"/{name}")
        entries = {key: [posixpath.relpath(f"/{x}", start) for x in new[key]] for key in new}
        if (content := with_entries(description, entries)) != description.content:
            corrected[str(name)] = content
    return corrected
