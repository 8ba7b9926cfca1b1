"""Fits a table of classes to the values that the masks hold."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ghost.dataset.masks import BACKGROUND
from ghost.errors import GhostError
from ghost.files.csv_in import column_key
from ghost.formats.masks.class_table import ClassTable
from ghost.formats.masks.legend import border_of, distances, spelled
from ghost.formats.masks.survey import Survey

BACKGROUND_NAMES = {BACKGROUND, "bg", "bkg", "backgroud", "none", "unlabeled", "unlabelled"}
_LEAST_NAMED = 0.5  # of the pixels that are not 0, for a table to be about these masks


class Naming(NamedTuple):
    names: dict[int, str]  # by value, in the classes' order
    in_colours: bool
    how: str
    table: str | None = None
    fault: str | None = None  # why it cannot be used, should it be the one that fits


def best_naming(
    survey: Survey,
    tables: list[ClassTable],
    in_colours: bool,
    levels: list[int],
    reach: int,
    void: list[str] | None,
) -> tuple[Naming | None, list[str]]:
    """Return the reading of a table that names the most pixels, or a warning that none fits."""
    namings = [x for table in tables for x in _by_colour(table)]
    if not in_colours:
        namings += [x for table in tables for x in _by_number(table, survey, levels, void or [])]
    elif len(levels) == 2 and not namings:
        namings += [x for table in tables for x in _in_order(table, levels, True)]
    shares = [round(_named_share(naming, survey, reach), 2) for naming in namings]
    if not namings or max(shares) < _LEAST_NAMED:
        kind = "colour" if in_colours else "value"
        return None, [f"{tables[0].file} does not name the {kind}s that the masks hold"]
    best = namings[int(np.argmax(shares))]
    if best.fault:
        raise GhostError(best.fault)
    tally = survey.colours if best.in_colours else survey.numbers
    if 0 not in best.names and tally.masks[0] > survey.count / 2:  # it lists only the objects
        best = best._replace(names={0: BACKGROUND} | best.names)
    return best, []


def _named_share(naming: Naming, survey: Survey, reach: int) -> float:
    tally = survey.colours if naming.in_colours else survey.numbers
    border = border_of(naming.in_colours)
    is_void = border not in naming.names and len(tally.solid) > 2
    counts = {v: n for v, n in tally.solid.items() if v and n and not (is_void and v == border)}
    if not counts:
        return float(0 in naming.names and len(tally.solid) < 2)
    gaps = distances(np.array([*counts]), np.array([*naming.names]), naming.in_colours)
    return float(np.average(gaps.min(axis=1) <= reach, weights=[*counts.values()]))


def _by_colour(table: ClassTable) -> Iterator[Naming]:
    pairs = [(entry.colour, entry.name) for entry in table.entries if entry.colour is not None]
    if pairs:
        yield _naming(table, pairs, True, f"{table.file} names the colours")
        swapped = [(x >> 16 | x & 0xFF00 | (x & 255) << 16, name) for x, name in pairs]
        yield _naming(table, swapped, True, f"{table.file} names the colours, with blue first")


def _by_number(
    table: ClassTable, survey: Survey, levels: list[int], void: list[str]
) -> Iterator[Naming]:
    how = f"{table.file} names the values"
    if pairs := [(entry.value, entry.name) for entry in table.entries if entry.value is not None]:
        yield _naming(table, pairs, False, how)
    else:
        names = [entry.name for entry in table.entries if entry.name != "__ignore__"]
        highest = max((v for v in levels if v != 255 and str(v) not in void), default=0)
        lacks_first = highest == len(names) and not BACKGROUND_NAMES & {*map(column_key, names)}
        naming = _naming(
            table, [*enumerate(names, lacks_first)], False, f"{how} from {lacks_first:d}"
        )
        pixels = survey.numbers.pixels
        if lacks_first and len(names) > 1 and 0 < 2 * pixels[0] < pixels.total():
            naming = naming._replace(
                fault=f"{table.file} has {len(names)} names, but the masks have the values 0 to "
                f"{highest}. Add the missing name, or pass --void {highest} if that is no class"
            )
        yield naming
    yield from _in_order(table, levels, False)


def _in_order(table: ClassTable, levels: list[int], in_colours: bool) -> Iterator[Naming]:
    """For greys such as 0, 128 and 255, which stand for the classes 0, 1 and 2."""
    names = [entry.name for entry in sorted(table.entries, key=lambda entry: entry.value or 0)]
    if len(levels) == 2 == len(names) + 1:
        names.insert(0, BACKGROUND)
    if (
        len(names) == len(levels)
        and levels[0] == 0
        and all(x.colour is None for x in table.entries)
    ):
        how = f"{table.file} names {', '.join(spelled(x, in_colours) for x in levels)} in turn"
        yield Naming(dict(zip(levels, names, strict=True)), in_colours, how, table.file)


def _naming(table: ClassTable, pairs: list[tuple[int, str]], in_colours: bool, how: str) -> Naming:
    names, fault = dict[int, str](), None
    for value, name in pairs:
        if names.setdefault(value, name) != name:
            fault = (
                f"{table.file} gives {spelled(value, in_colours)} to both {names[value]!r} and "
                f"{name!r}, so the masks cannot tell them apart; remove one of the two"
            )
    return Naming(names, in_colours, how, table.file, fault)
