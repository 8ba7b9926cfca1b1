"""Chooses the masks to audit, where an image has several that are named differently."""

import re
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ghost.errors import GhostError
from ghost.formats.masks.names import without_roles
from ghost.formats.masks.pairing import pair_masks
from ghost.formats.tree import Folder, in_subset
from ghost.images.codecs import Unreadable, own_limits
from ghost.images.mask_files import read_mask

# The same labelling is often saved in several ways. The first that fits a name gives its rank.
_RANKS = (
    (6, r"vi[sz]|overlay|preview|edge|boundar|border|contour|fov"),
    (5, r"instance|object|panoptic|inst\b|^$"),
    (4, r"2nd|second"),
    (3, r"colou?r|rgb"),
    (2, r"trainid"),
    (0, r"class|labelid|semantic|index|manual|gt$|ground.?truth|(^|_)P$"),
)
_ANNOTATOR = re.compile(r"1st|first|expert|rater|annotator|reader|observer|^\W*\d*$", re.IGNORECASE)
_NUMBERED_OBJECTS = re.compile(r"instance|object|inst\b", re.IGNORECASE)
_MASKS_TO_INSPECT = 3


class Chosen(NamedTuple):
    masks: dict[str, list[str]]  # the audited files of each image that has any
    classes: dict[str, str]  # of each of those files, if every class has files of its own
    others: dict[str, list[str]]  # each image's other masks, which only go with it
    unpaired: list[str]
    names: list[str]  # of the audited series
    passed_over: list["Chosen"]  # each of the rest, as if it were the only one
    is_doubtful: bool = False  # whether they may as well be ordinary images

    @property
    def files(self) -> set[str]:
        groups = (*self.masks.values(), *self.others.values(), self.unpaired)
        return {file for group in groups for file in group}

    @property
    def is_named_for_objects(self) -> bool:
        return all(map(_NUMBERED_OBJECTS.search, self.names))


def choose_masks(tree: Folder, subset: str | None) -> Chosen | None:
    """Return a tree's masks, or None if it has none. `subset` is a folder, or a series' name."""
    if (key := (choose_masks, subset)) not in tree.memo:
        tree.memo[key] = _chosen(tree, subset)
    return tree.memo[key]


def _chosen(tree: Folder, subset: str | None) -> Chosen | None:
    pairing = pair_masks(tree, subset)
    wanted = list(pairing.series)
    if subset and not wanted:
        pairing = pair_masks(tree)
        wanted = [
            name
            for name, pairs in pairing.series.items()
            if subset == name or subset in name.split("_") or in_subset([*pairs], subset)
        ]
    if not wanted:
        return None
    series = pairing.series
    wanted.sort(key=lambda name: (_rank(name), -len(series[name]), name))
    classes = _classes_by_name(tree, {n: series[n] for n in wanted if _rank(n) == _rank(wanted[0])})
    names, covered = list(classes), set[str]()
    for name in wanted:  # one split's masks may be named unlike another's
        if name not in names and covered.isdisjoint(series[name].values()) and not classes:
            names.append(name)
            covered.update(series[name].values())
    by_file = {mask: label for name, label in classes.items() for mask in series[name]}
    rest = [name for name in series if name not in names]
    alone = [Chosen(_by_image(series, [name]), {}, {}, [], [name], []) for name in rest]
    masks, others = _by_image(series, names), _by_image(series, rest)
    return Chosen(masks, by_file, others, pairing.unpaired, names, alone, pairing.is_doubtful)


def _by_image(series: dict[str, dict[str, str]], names: list[str]) -> dict[str, list[str]]:
    masks = defaultdict(list)
    for name in names:
        for mask, image in series[name].items():
            masks[image].append(mask)
    return dict(masks)


def _rank(name: str) -> int:
    return next((rank for rank, words in _RANKS if re.search(words, name, re.IGNORECASE)), 1)


def _classes_by_name(tree: Folder, series: dict[str, dict[str, str]]) -> dict[str, str]:
    """The class of each series, for such as masks/liver/ and masks/tumour/; else nothing."""
    classes = {name: without_roles(name) for name in series}
    if len(set(classes.values())) < 2 or any(map(_ANNOTATOR.search, classes.values())):
        return {}
    samples = ([*x][:: max(1, len(x) // _MASKS_TO_INSPECT)] for x in series.values())
    return classes if all(_is_binary(tree, mask) for some in samples for mask in some) else {}


def _is_binary(tree: Folder, mask: str) -> bool:
    with suppress(Unreadable, GhostError), own_limits():
        values = read_mask(tree.read(mask)).values
        return bool(np.mean((values == 0) | (values == values.max())) > 0.9)
    return True
