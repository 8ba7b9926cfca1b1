"""The paths that an image and its masks take when it changes its split or its class."""

import posixpath
from collections import Counter, defaultdict
from itertools import product

from ghost.dataset.columns import NO_SPLIT, split_named
from ghost.errors import GhostError
from ghost.formats.companions import Companions, FreeNames
from ghost.formats.masks.class_table import table_files
from ghost.formats.masks.layout import MaskLayout
from ghost.formats.masks.names import affix_and_keys, image_key, split_within, split_word
from ghost.formats.request import WriteRequest
from ghost.formats.tree import Plan


def own_files(request: WriteRequest, layout: MaskLayout) -> Companions:
    """Return the files that go with each image: its masks, and others that have its name."""
    chosen = layout.chosen
    groups = (*chosen.masks.items(), *chosen.others.items())
    masks = {mask: image for image, files in groups for mask in files}
    named = defaultdict(list)
    for image in dict.fromkeys(layout.images):
        for key in {_stem(image), image_key(_stem(image))}:
            named[key].append(image)
    tree = request.match.tree
    rest = {*tree.files} - {*tree.images, *layout.lists.lines, *table_files(tree)}
    namesakes = {}
    for file in sorted({*chosen.unpaired, *rest}):
        stem = _stem(file)
        keys = [stem, *(key for key, _ in affix_and_keys(stem)), stem.rpartition("_")[0]]
        images = next((named[key] for key in keys if key and key in named), [])
        if len(images) == 1 and split_within(file) in (None, split_within(images[0])):
            namesakes[file] = images[0]
    # Far from its image, a file is that image's only if many have one: folds/1.json is not 1.png's.
    homes = set(map(posixpath.dirname, [*layout.images, *masks]))
    counts = Counter(posixpath.splitext(file)[1] for file in namesakes.keys() & rest)
    for file, image in namesakes.items():
        is_common = 2 * counts[posixpath.splitext(file)[1]] >= len(chosen.masks)
        if is_common or file not in rest or posixpath.dirname(file) in homes:
            masks[file] = image
    return Companions(request.match.tree.files, layout.images, masks)


def new_paths(
    request: WriteRequest, layout: MaskLayout, added: dict[str, list[str]] | None = None
) -> dict[str, str]:
    """Return the new path of each file that moves. `added` has images' new masks."""
    tree, edits = request.match.tree, request.edits
    moves = {} if layout.is_split_by_lists else dict(edits.splits)
    folders = SplitFolders(tree.files, [*layout.images, *layout.chosen.files])
    if moves and not layout.is_split_by_lists:  # those that lie in no split's folder get one too
        moves = {
            row: split
            for row, split in enumerate(request.splits)
            if split not in (NO_SPLIT, split_within(layout.images[row]))
        }
    companions, wanted = own_files(request, layout), []
    repeats = {second for _, second in layout.repeats}
    for row in sorted({*moves, *request.new_labels} - edits.dropped - repeats):
        image = layout.images[row]
        paths = {x: x for x in (image, *companions.of(image), *(added or {}).get(image, ()))}
        if label := request.new_labels.get(row):
            paths = {x: _in_class(path, layout.labels[row], label) for x, path in paths.items()}
        if row in moves:
            paths = {x: folders.moved(path, moves[row]) for x, path in paths.items()}
        if paths[image] != image or any(old != new for old, new in paths.items()):
            wanted.append(paths)
    leaving = {file for paths in wanted for file in paths}
    free = FreeNames(file for file in tree.files if file not in leaving)
    # a.jpg and a.png are two files, but they would claim the same mask.
    stems = {posixpath.splitext(x)[0] for x in layout.images if x not in leaving}
    suffixes = {posixpath.splitext(image)[1] for image in layout.images}
    free.taken |= FreeNames(stem + suffix for stem in stems for suffix in suffixes).taken
    return {old: new for paths in wanted for old, new in free.claim(paths).items() if old != new}


def tables_for_new_splits(request: WriteRequest, layout: MaskLayout, plan: Plan) -> Plan:
    """Return a table of classes for each new split's folder, where each split has its own."""
    tree, found = request.match.tree, Plan()
    tables = [x for x in table_files(tree) if split_within(x) and x not in layout.lists.lines]
    if tables and request.edits.splits:
        folders = SplitFolders(tree.files, [*layout.images, *layout.chosen.files])
        homes = {posixpath.dirname(file) for file in plan}
        for table, split in product(tables, set(request.edits.splits.values())):
            if (new := folders.moved(table, split)) not in plan and posixpath.dirname(new) in homes:
                found[new] = table
    return found


def _stem(file: str) -> str:
    return posixpath.splitext(posixpath.basename(file))[0]


def _in_class(path: str, old: str, new: str) -> str:
    *folders, name = path.split("/")
    if "/" in new or new in (".", ".."):
        raise GhostError(f"{new!r} cannot be the name of a class's folder")
    if old in folders:
        folders[folders.index(old)] = new
    return "/".join([*folders, name])


class SplitFolders:
    """It learns from the set's own folders, so that `valid` is used where there is one."""

    def __init__(self, files: list[str], members: list[str]) -> None:
        self.words: dict[str, str] = defaultdict(str)
        for folder in sorted(set(map(posixpath.dirname, files))):
            for word in filter(None, map(split_word, folder.split("/"))):
                self.words[split_named(word[0]) or ""] = word[0]
        self.folders = {part for file in files for part in file.split("/")[:-1]}
        chains = [file.split("/")[:-1] for file in members]
        shared = posixpath.commonprefix(chains) or []
        self.depth = len(shared)  # of the folders that merely hold the whole set

    def moved(self, path: str, split: str) -> str:
        *folders, name = path.split("/")
        words = {at: word for at, folder in enumerate(folders) if (word := split_word(folder))}
        # A folder such as cones_test_1/, which holds all the splits, is not one of them.
        inner = {at: word for at, word in words.items() if at >= self.depth}
        words = inner or {at: word for at, word in words.items() if split_named(folders[at])}
        if not words:
            folders.insert(self.depth, self.words[split] or split)
        for at, word in words.items():
            before, after = folders[at][: word.start()], folders[at][word.end() :]
            plain = split.title() if word[0].istitle() else split
            spellings = [f"{before}{x}{after}" for x in (self.words[split] or plain, plain)]
            if split_named(word[0]) != split:
                folders[at] = next((x for x in spellings if x in self.folders), spellings[0])
        return "/".join([*folders, name])
