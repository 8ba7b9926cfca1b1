"""Works out a legend from the values that the masks hold, and from a table if there is one."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ghost.dataset.columns import ReadOptions
from ghost.dataset.masks import BACKGROUND, VOID, VOID_NAMES
from ghost.errors import GhostError
from ghost.files.csv_in import column_key, quoted
from ghost.formats.masks.class_table import ClassTable
from ghost.formats.masks.legend import Legend, border_of, distances, spelled
from ghost.formats.masks.naming import Naming, best_naming
from ghost.formats.masks.survey import Survey, Tally

FOREGROUND, OBJECT = "foreground", "object"
_LOSSY_REACH = 32
_SOLID_SHARE = 0.3  # of a value's pixels, for it to be a class and not a blend of two
_FEWEST_BLENDS = 8  # thin values, for the edges to count as soft
_LEAST_LOSSY_SHARE = 0.0002
_MOST_CLASSES = 255
_RARE, _FEWEST_FOR_STRAYS = 0.02, 20  # a share of the masks, and their number
_MOST_STRAYS = 0.2  # of the masks, in a set that is otherwise black and white
_PER_CLASS = 1000  # Cityscapes numbers its objects as class x 1000 + object


def infer_legend(
    survey: Survey, tables: list[ClassTable], options: ReadOptions, named_for_objects: bool = False
) -> Legend:
    """Return how to read the masks, or raise a GhostError that says why that cannot be told."""
    # One colour file among index masks is a fault of that file.
    is_colour = survey.in_colour > 0.1 * survey.count or (
        survey.in_colour and all(v % 255 == 0 for v in survey.numbers.pixels)
    )
    in_colours = bool(is_colour or survey.palettes_differ)
    void = _void_words(options)
    reach = _LOSSY_REACH if survey.lossy else 0
    tally = survey.colours if in_colours else survey.numbers
    levels, is_soft = _levels(tally, in_colours, bool(survey.lossy))
    wanted = options.mask_values or "auto"
    naming, warnings = None, list[str]()
    if wanted != "instances" and tables and not (named_for_objects and wanted == "auto"):
        naming, warnings = best_naming(survey, tables, in_colours, levels, reach, void)
    if naming:
        in_colours = naming.in_colours
        tally = survey.colours if in_colours else survey.numbers
    elif wanted == "instances" or (
        wanted == "auto" and _number_objects(survey, tally, levels, in_colours, named_for_objects)
    ):
        return replace(_objects(survey, tally, in_colours, void), warnings=warnings)
    else:
        levels = _without_strays(survey, tally, levels, in_colours)
        naming = _by_values(survey, tally, levels, in_colours)
    names, how = dict(naming.names), [naming.how]
    is_index = not in_colours and max(levels, default=0) < _LOSSY_REACH
    if survey.lossy and is_index:
        warnings.append("index masks that were saved as JPEG have wrong classes along their edges")
    voids = _void_values(names, tally, levels, in_colours, void, how)
    classes = list(dict.fromkeys(name for value, name in names.items() if value not in voids))
    if len(classes) > _MOST_CLASSES and not naming.table:
        raise GhostError(
            f"the masks hold {len(classes):,} different values; if those number the objects, pass "
            "--mask-values instances, and else add a table of classes, such as class_dict.csv"
        )
    numbers = {name: number for number, name in enumerate(classes)}
    meanings = {value: numbers[name] for value, name in names.items() if value not in voids}
    if is_soft or survey.lossy:
        is_binary = len(meanings) == 2 and not voids and not is_index
        if is_binary and not in_colours:
            reach = 255
        elif is_binary:  # any blend of the two
            first, second = np.array([[*meanings]]).T
            reach = int(distances(first, second, True).item()) // 2 + 1
        how.append(f"soft edges are {'cut half way' if is_binary else 'void'}")
    return Legend(
        classes,
        in_colours,
        meanings | dict.fromkeys(voids, VOID),
        0 if is_index else reach,
        is_soft=is_soft or bool(survey.lossy),
        is_named=bool(naming.table),
        how=how,
        warnings=warnings,
    )


def _void_words(options: ReadOptions) -> list[str] | None:
    if options.void is None:
        return None
    words = [word.strip() for word in str(options.void).split(",") if word.strip()]
    return [] if [*map(str.lower, words)] == ["none"] else words


def _levels(tally: Tally, in_colours: bool, is_lossy: bool) -> tuple[list[int], bool]:
    """The values that were painted, and whether the rest are blends along the edges."""
    thick = [v for v, count in tally.pixels.items() if tally.solid[v] >= _SOLID_SHARE * count]
    thin = len(tally.pixels) - len(thick)
    if not is_lossy and (thin < _FEWEST_BLENDS or thin < len(thick) / 2 or not thick):
        # A stray colour that never fills a patch is no class. A number may be one of thin lines.
        return sorted(v for v in tally.pixels if tally.solid[v] or not in_colours), False
    is_spread = in_colours or max(tally.pixels) >= 2 * _LOSSY_REACH
    if not in_colours and is_spread and max(tally.pixels) <= 255:
        top = max(range(240, 256), key=lambda value: (tally.solid[value], value))
        between = sum(tally.solid[value] for value in range(1 + 15 * is_lossy, 240))
        if tally.pixels[top] and between <= 0.05 * tally.solid[top]:
            return [0, top], True
    least = _LEAST_LOSSY_SHARE * tally.solid.total() * is_lossy
    levels: list[int] = []
    for value in sorted(tally.pixels if is_lossy else thick, key=lambda v: -tally.solid[v]):
        if tally.solid[value] <= least:
            break
        gaps = distances(np.array([value]), np.array(levels, int), in_colours)
        if not (is_lossy and is_spread) or (gaps > _LOSSY_REACH).all():
            levels.append(value)
    return sorted(levels), True


def _number_objects(
    survey: Survey, tally: Tally, levels: list[int], in_colours: bool, is_named: bool
) -> bool:
    """Whether each object has a value of its own, which means nothing in another mask."""
    objects = [value for value in levels if value]
    if len(objects) < 2 or (not in_colours and _have_class_and_object(levels)):
        return False
    if is_named or len(objects) > _MOST_CLASSES:
        return True
    if in_colours:
        return survey.count > 4 and float(np.mean([tally.masks[v] == 1 for v in objects])) > 0.8
    # Objects are counted from 1 with no gap, while a mask of classes soon lacks one of them.
    counts = survey.highest
    is_gapless = counts[-1] <= 0.05 * counts.total() and tally.masks[0] >= 0.9 * survey.count
    return bool(
        is_gapless and len(counts.keys() - {-1}) >= 4 and counts[max(counts)] < counts.total() / 3
    )


def _have_class_and_object(levels: list[int]) -> bool:
    high = [value for value in levels if value > 255]
    is_low = all(_PER_CLASS <= v < 256 * _PER_CLASS and v % _PER_CLASS < 500 for v in high)
    return len(high) > 1 and is_low and any(value % _PER_CLASS < 2 for value in high)


def _objects(survey: Survey, tally: Tally, in_colours: bool, void: list[str] | None) -> Legend:
    border = border_of(in_colours)
    is_border = border in tally.pixels and (in_colours or 254 not in tally.pixels)
    voids = [border] * (is_border and (in_colours or bool(survey.highest)))
    if void is not None:
        voids = _named_values(void, {}, tally, in_colours)
    first = min(tally.pixels.keys() - {0, *voids}, default=1)
    how = ["each value numbers an object (--mask-values classes says otherwise)"]
    how += [f"{quoted([spelled(v, in_colours) for v in voids])} is void"] * bool(voids)
    meanings = {0: 0, first: 1} | dict.fromkeys(voids, VOID)
    return Legend([BACKGROUND, OBJECT], in_colours, meanings, 0, 1, numbers_objects=True, how=how)


def _without_strays(survey: Survey, tally: Tally, levels: list[int], in_colours: bool) -> list[int]:
    """A value that few masks have, and that fits none of the rest, is a slip and no class."""
    rare = [v for v in levels if v and tally.masks[v] <= max(1, _RARE * survey.count)]
    usual = np.setdiff1d(levels, rare)
    if survey.count < _FEWEST_FOR_STRAYS or len(rare) > 2 + len(usual) / 2 or len(usual) < 2:
        return levels  # so many rare values are a long tail of classes
    if in_colours:
        is_near = distances(np.array(rare, int), usual, True).min(axis=1) <= _LOSSY_REACH / 2
        strays = {v for v, near in zip(rare, is_near, strict=True) if near or tally.masks[v] == 1}
    else:
        strays = {v for v in rare if v - 1 not in levels and not 240 <= v <= 255 and v != 1}
    return [value for value in levels if value not in strays]


def _by_values(survey: Survey, tally: Tally, levels: list[int], in_colours: bool) -> Naming:
    """Names for masks that have no table."""
    others = sorted((value for value in levels if value), key=lambda value: -tally.masks[value])
    # Tools differ on white, and a few masks may hold stray values, which are then reported.
    white = [
        v for v in others if (v == 1 or 240 <= v <= 255) and 2 * survey.alone[v] > tally.masks[v]
    ]
    most_marked = max((tally.masks[value] for value in others), default=0)
    strays = max((tally.masks[value] for value in others if value not in white), default=0)
    if white and not in_colours and max(white) > 1 and strays <= _MOST_STRAYS * most_marked:
        others = white
    elif {*others} == {1, 255} and not in_colours:  # the second is void
        others = [1]
    if 0 in levels and others and (len(others) == 1 or others is white):
        values = " or ".join(spelled(value, in_colours) for value in others)
        names = {0: BACKGROUND} | dict.fromkeys(others, FOREGROUND)
        return Naming(names, in_colours, f"{values} is the foreground")
    if not in_colours and _have_class_and_object(levels):
        names = {v: str(v // _PER_CLASS if v >= _PER_CLASS else v) for v in levels}
        return Naming(names, False, "a value is its class times 1,000, plus its object's number")
    names = {value: spelled(value, in_colours) for value in levels}
    kind = "colour" if in_colours else "value"
    return Naming(names, in_colours, f"each {kind} is a class, which no table names")


def _void_values(
    names: dict[int, str],
    tally: Tally,
    levels: list[int],
    in_colours: bool,
    void: list[str] | None,
    how: list[str],
) -> list[int]:
    """The values that are no class. It says so in `how`."""
    usual = [value for value, name in names.items() if column_key(name) in VOID_NAMES]
    # Some tools call the background so. Without it, nothing would tell an object from the rest.
    is_most = 2 * sum(tally.pixels[value] for value in usual) > tally.pixels.total()
    if usual and (is_most or len({*names.values()}) - len(usual) < 2):
        how += [f"{names[usual[0]]!r} is taken for the background"] * (void is None)
        usual = []
    border = border_of(in_colours)
    if border in tally.pixels and names.get(border, "") in ("", spelled(border, in_colours)):
        rest = [value for value in levels if value != border]
        # Among 0, 128 and 255 it is one more grey.
        if in_colours or border not in names or max(rest, default=0) < 4 * len(rest) + 16:
            usual.append(border)
    usual += [v for v in tally.pixels if v < 0 and names.get(v, str(v)) == str(v)]  # as -1 is
    voids = [] if void == [] else [*usual, *_named_values(void or (), names, tally, in_colours)]
    if void == [] and border in usual:
        names.setdefault(border, spelled(border, in_colours))
    if shown := [names.get(v, spelled(v, in_colours)) for v in voids if v in tally.pixels]:
        how.append(f"{quoted(dict.fromkeys(shown))} is void")
    return voids


def _named_values(
    words: Iterable[str], names: dict[int, str], tally: Tally, in_colours: bool
) -> list[int]:
    found = []
    for word in words:
        values = [value for value, name in names.items() if column_key(name) == column_key(word)]
        if not values and re.fullmatch(r"#[0-9a-fA-F]{6}" if in_colours else r"\d{1,9}", word):
            values = [int(word[1:], 16) if in_colours else int(word)]
        if not values:
            known = names.values() or [spelled(value, in_colours) for value in tally.pixels]
            raise GhostError(
                f"--void {word} is no class or {'colour' if in_colours else 'value'} of the "
                f"masks, which have {quoted(dict.fromkeys(known))}"
            )
        found += values
    return found
