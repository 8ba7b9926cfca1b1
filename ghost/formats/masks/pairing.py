"""Tells segmentation masks from images, and finds the image of each."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ghost.formats.masks.looks import Likeness, likeness
from ghost.formats.masks.names import (
    affix_and_keys,
    image_key,
    is_named_for_images,
    is_named_for_masks,
    plain_folders,
    series_name,
    split_within,
    without_roles,
)
from ghost.formats.nesting import folders_of
from ghost.formats.tree import Folder, in_subset

_OTHER_FOLDERS = 8  # where more hold one name, each class numbers its files afresh
_MOST_NAMESAKES = 200
_PAIRED_SHARE = 0.8  # of the files of a type or a folder; a stray pair says nothing
_LEAST_MASKED_SHARE = 0.02
_SUFFIXED = re.compile(r"(.+)[_.\- ](\d*[A-Za-z]+\d?)")


class Pairing(NamedTuple):
    # Masks that are named alike are a series, such as 'masks' or 'gtFine_labelIds'.
    series: dict[str, dict[str, str]]  # the image of each mask
    unpaired: list[str]  # named as masks are or lying among them, but with no image of their own
    is_doubtful: bool  # whether they may as well be ordinary images

    @property
    def images(self) -> dict[str, str]:
        return {mask: image for pairs in self.series.values() for mask, image in pairs.items()}


def find_masks(tree: Folder, subset: str | None = None) -> dict[str, str]:
    """Return each mask's image, unless the masks may as well be ordinary images."""
    return {} if (pairing := pair_masks(tree, subset)).is_doubtful else pairing.images


def doubts_about_masks(tree: Folder, subset: str | None) -> list[str]:
    """Return a warning if some files that are read as images may be masks."""
    if not (pairing := pair_masks(tree, subset)).is_doubtful:
        return []
    mask, image = next(iter(pairing.images.items()))
    return [
        f"files such as {mask!r} are read as images; if that is the mask of {image!r}, "
        "pass --task masks"
    ]


def pair_masks(tree: Folder, subset: str | None = None) -> Pairing:
    """Pair masks with images by their names, and let a few pairs' pixels confirm each series."""
    if (key := (pair_masks, subset)) not in tree.memo:
        files = in_subset(tree.images, subset)
        named = _named_series(files) or _by_numbers(files)
        sizes = Counter(map(posixpath.dirname, files))
        likely = {name: x for name, x in named.items() if _is_no_accident(x, sizes)}
        series, sureness = _likest(tree, likely, is_named=True)
        if not series:
            series, sureness = _likest(tree, _unnamed_series(files), is_named=False)
        unpaired = _unpaired(files, series, named) if series else []
        tree.memo[key] = Pairing(series, unpaired, sureness == Likeness.DOUBTFUL)
    return tree.memo[key]


def _likest(
    tree: Folder, series: dict[str, dict[str, str]], is_named: bool
) -> tuple[dict[str, dict[str, str]], Likeness]:
    """The series that may be masks, and how surely the likest is."""
    found = {name: likeness(tree, pairs, is_named) for name, pairs in series.items()}
    return {x: series[x] for x in series if found[x]}, max(found.values(), default=Likeness.NONE)


def _stem(file: str) -> str:
    return file.rpartition("/")[2].rpartition(".")[0]


def _named_series(files: list[str]) -> dict[str, dict[str, str]]:
    """Pairs in which one path speaks of masks more often than the other."""
    homes = {file: posixpath.dirname(file) for file in files}
    hints = {home: sum(map(is_named_for_masks, home.split("/"))) for home in set(homes.values())}
    affixed = {file: found for file in files if (found := affix_and_keys(_stem(file)))}
    if not affixed and len(set(hints.values())) < 2:
        return {}
    plain = {home: plain_folders(home) for home in hints}
    rank = {file: hints[homes[file]] + (file in affixed) for file in files}
    by_key, by_place = defaultdict(list), defaultdict(list)
    for file in sorted(files, key=rank.__getitem__):
        for key in dict.fromkeys((_stem(file), image_key(_stem(file)))):
            by_key[key].append(file)
            by_place[plain[homes[file]], key].append(file)

    def candidates(file: str, anywhere: bool) -> tuple[list[str], str]:
        """The images that its name may stand for, and what the name has beside theirs."""
        stem = _stem(file)
        for key, affix in [(stem, ""), *affixed.get(file, ()), (image_key(stem), "")]:
            found = by_key.get(key) if anywhere else by_place.get((plain[homes[file]], key))
            if found and rank[found[0]] < rank[file] and len(found) <= _MOST_NAMESAKES:
                return [other for other in found if rank[other] == rank[found[0]]], affix
        return [], ""

    suspects, lowest = [file for file in files if rank[file]], min(rank.values())
    pairs = {file: (x[0][0], x[1]) for file in suspects if (x := candidates(file, False))[0]}
    settled = {homes[file] for file in pairs}  # a mask here that is left over has lost its image
    taken = {image for image, _ in pairs.values()}
    for file in suspects:
        if homes[file] not in settled and file not in taken:
            namesakes, affix = candidates(file, True)
            if image := _nearest(file, namesakes):
                pairs[file] = image, affix
    # A mask of a mask, such as a picture of it, belongs to the same image.
    pairs = {file: (pairs.get(image, (image,))[0], affix) for file, (image, affix) in pairs.items()}
    rest = [file for file in suspects if file not in pairs and rank[file] > lowest]
    pairs |= _by_own_folders(rest, [file for file in files if rank[file] == lowest])
    series: dict[str, dict[str, str]] = defaultdict(dict)
    for file, (image, affix) in pairs.items():
        series[series_name(file, image, affix)][file] = image
    return series


def _nearest(mask: str, images: list[str]) -> str | None:
    """The one image that shares the most folders with the mask, in no other split."""
    folders, split = set(plain_folders(posixpath.dirname(mask))), split_within(mask)
    shared = {
        image: 2 * len(folders & set(plain_folders(home := posixpath.dirname(image))))
        + is_named_for_images(home)
        for image in images
        if not split or split_within(image) in (None, split)
    }
    most = max(shared.values(), default=0)
    best = [image for image, count in shared.items() if count == most]
    return best[0] if len(set(map(posixpath.dirname, best))) == 1 else None


def _by_own_folders(masks: list[str], images: list[str]) -> dict[str, tuple[str, str]]:
    """Masks of any name in a folder that is one image's: a/masks/ by a/images/, or masks/a/."""
    by_stem, by_home = defaultdict(list), defaultdict(list)
    for image in images if masks else ():
        by_stem[_stem(image)].append(image)
        by_home[plain_folders(posixpath.dirname(image))].append(image)
    pairs = {}
    for mask in masks:
        home = posixpath.dirname(mask)
        found = by_stem.get(posixpath.basename(home)) or by_home.get(plain_folders(home), [])
        if len(found) == 1 and len(images) > 1:
            pairs[mask] = found[0], ""
    return pairs


def _by_numbers(files: list[str]) -> dict[str, dict[str, str]]:
    """Files in masks/ and images/ whose names share nothing but their numbers, as m7 and p07 do."""
    if not all(sides := _plain_sides(files)):
        return {}
    keyed: list[dict[tuple[object, ...], str]] = [
        {
            (plain_folders(posixpath.dirname(x)), *map(int, re.findall("[0-9]+", _stem(x)))): x
            for x in side
        }
        for side in sides
    ]
    masks, images = keyed
    if [*map(len, keyed)] != [*map(len, sides)] or not (shared := masks.keys() & images.keys()):
        return {}
    return {"masks": {masks[key]: images[key] for key in masks if key in shared}}


def _plain_sides(files: list[str]) -> tuple[list[str], list[str]]:
    """The files of folders that are called nothing but masks, and nothing but images."""
    homes = {home: posixpath.basename(home) for home in set(map(posixpath.dirname, files))}
    plain = {home: name for home, name in homes.items() if name and not without_roles(name)}
    sides: tuple[list[str], list[str]] = [], []
    for file in files if plain else ():
        if name := plain.get(posixpath.dirname(file)):
            sides[not is_named_for_masks(name)].append(file)
    return sides


def unpairable(tree: Folder, subset: str | None) -> tuple[str, str] | None:
    """Return a mask and an image, if a tree with no pairs plainly has both."""
    masks, images = _plain_sides(in_subset(tree.images, subset))
    pairs = dict(zip(masks, images, strict=False))
    are_masks = likeness(tree, pairs, is_named=True) == Likeness.MASKS
    return (masks[0], images[0]) if are_masks else None


def _is_no_accident(pairs: dict[str, str], sizes: Counter[str]) -> bool:
    homes = set(map(posixpath.dirname, pairs))
    if homes.isdisjoint(map(posixpath.dirname, pairs.values())):
        return len(pairs) > 1 or sum(sizes[home] for home in homes) <= _OTHER_FOLDERS
    return len(pairs) >= _LEAST_MASKED_SHARE * sizes.total()


def _unnamed_series(files: list[str]) -> dict[str, dict[str, str]]:
    """Namesakes whose paths differ in their type, in one folder, or by a last word."""
    by_stem = defaultdict(list)
    for file in files:
        by_stem[_stem(file)].append(file)
    pairs: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    has_types = len({file.rpartition(".")[2] for file in files}) > 1
    for namesakes in by_stem.values():
        if len(namesakes) > 1 and (has_types or len(namesakes) <= _OTHER_FOLDERS):
            for file, other, parts in _near_pairs(namesakes):
                suffixes = posixpath.splitext(file)[1], posixpath.splitext(other)[1]
                pairs[parts or suffixes][file] = other
    suffixed: dict[str, dict[str, str]] = defaultdict(dict)
    for stem, namesakes in by_stem.items():
        if (found := _SUFFIXED.fullmatch(stem)) and found[1] in by_stem:
            homes = {posixpath.dirname(image): image for image in by_stem[found[1]]}
            beside = ((file, homes.get(posixpath.dirname(file))) for file in namesakes)
            suffixed[found[2]] |= {file: image for file, image in beside if image}
    series = {word: found for word, found in suffixed.items() if 5 * len(found) > len(files) > 3}
    if not pairs:
        return series
    sizes = Counter(posixpath.splitext(file)[1] for file in files)
    for folders, count in Counter(map(folders_of, files)).items():
        sizes.update(dict.fromkeys(folders, count))
    return series | {
        " by ".join(parts): found
        for parts, found in pairs.items()
        if len(found) >= max(2, _PAIRED_SHARE * sizes[parts[0]])
    }


def _near_pairs(files: list[str]) -> Iterator[tuple[str, str, tuple[str, str] | None]]:
    """Pairs in one folder; and those whose paths differ in one folder, with its two names."""
    beside, apart = defaultdict(list), defaultdict(list)
    for other in files:
        beside[chain := folders_of(other)].append(other)
        for at, name in enumerate(chain):
            apart[chain[:at], chain[at + 1 :]].append((name, other))
    for file in files:
        chain = folders_of(file)
        yield from ((file, other, None) for other in beside[chain] if other != file)
        for at, name in enumerate(chain):
            if len(found := apart[chain[:at], chain[at + 1 :]]) <= _OTHER_FOLDERS:
                yield from ((file, other, (name, its)) for its, other in found if its != name)


def _unpaired(
    files: list[str], series: dict[str, dict[str, str]], named: dict[str, dict[str, str]]
) -> list[str]:
    masks = {mask: image for pairs in series.values() for mask, image in pairs.items()}
    images = set(masks.values())
    shared = set(map(posixpath.dirname, images))
    homes, stems = set(map(posixpath.dirname, masks)), set(map(_stem, images))
    previews = {file for pairs in named.values() for file, x in pairs.items() if x in images}
    types = {posixpath.splitext(mask)[1] for mask in masks}
    types -= {posixpath.splitext(image)[1] for image in images}

    def is_a_mask(file: str) -> bool:
        home = posixpath.dirname(file)
        if home not in shared:
            return home in homes
        is_derived = not named or any(_stem(file).rsplit("_", n)[0] in stems for n in (1, 2))
        return home in homes and (
            bool(affix_and_keys(_stem(file))) or (is_derived and file.endswith((*types,)))
        )

    rest = (file for file in files if file not in masks and file not in images)
    return [file for file in rest if file in previews or is_a_mask(file)]
