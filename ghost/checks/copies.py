"""Finding a set's copies and related images: candidates from neighbours, compared on the pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ghost.checks import related
from ghost.checks.confirm import MATCH, matches
from ghost.checks.grouping import copy_groups, joining_pairs
from ghost.checks.names import Names
from ghost.checks.pictures import SMALL_SIDE, Pictures
from ghost.checks.proof import are_close, fit_an_edit, proved_copies
from ghost.checks.signature import colour_shares, signatures
from ghost.checks.space import Reader, Space
from ghost.dataset.components import joined

FEWEST_PIXELS_ACROSS = 16  # in smaller pictures, only identical ones count as copies
SIGNATURE_COMPONENTS, SIGNATURE_NEIGHBOURS = 48, 2
FEATURE_COMPONENTS, FEATURE_NEIGHBOURS = 128, 8
FEWEST_FOR_FEATURES = 20  # in a smaller set, a picture's neighbours set no scale
# A chain of look-alikes can run through a whole set, which could then be neither judged nor split.
LONGEST_CHAIN, CUT_CHAIN, SHORT_CHAIN = 0.25, 0.05, 32  # shares of the set; pictures

PAIR = np.dtype([("pair", np.intp, 2), ("similarity", float), ("is_copy", bool)])


@dataclass(frozen=True)
class ImagePairs:
    """Enough pairs to join each group, which is far from all of its pairs."""

    rows: int
    pairs: np.ndarray  # [pairs, 2] rows, the lower first
    similarity: np.ndarray  # the share of fine detail in common; NaN if names are the evidence
    is_copy: np.ndarray  # or else the two are related
    cut_chains: int  # how many groups of look-alikes were too large to keep
    suspects: np.ndarray  # [pairs, 2], closest first: alike by features, with no more evidence

    @property
    def copy_groups(self) -> np.ndarray:
        return copy_groups(self.rows, self.pairs[self.is_copy])

    @property
    def related_groups(self) -> np.ndarray:
        """Copies are related too, so each copy group lies within one of these."""
        return copy_groups(self.rows, self.pairs)


def find_pairs(
    pictures: Pictures,
    features: Reader | None,
    preferred: np.ndarray,
    paths: Sequence[str],
    cores: int,
) -> ImagePairs:
    """Find the copies and related images. Labels and splits play no part in the groups.

    Identical pictures are each paired with one of them, a `preferred` one if there is any.
    """
    order = np.lexsort((~preferred, pictures.digests))  # a shuffle that no renaming changes
    firsts = order[np.searchsorted(pictures.digests[order], pictures.digests[order])]
    names, distinct = Names.read(paths), order[firsts == order]
    sure = [_records(np.stack([firsts, order], axis=1)[firsts != order], 1, True)]
    alike, suspects = np.empty(0, PAIR), np.empty((0, 2), np.intp)
    if len(distinct) > 1 and pictures.small.shape[1] >= FEWEST_PIXELS_ACROSS:
        places = np.empty(len(pictures), np.intp)
        places[order] = np.cumsum(firsts == order) - 1
        proved, alike, suspects = _compare(pictures, features, names, distinct, places, cores)
        sure.append(proved)
    sure.append(_records(related.clip_frames(names), np.nan, False))
    kept, cut_chains = _joining(len(pictures), np.concatenate(sure), alike)
    pairs = np.sort(kept["pair"])
    return ImagePairs(
        len(pictures), pairs, kept["similarity"], kept["is_copy"], cut_chains, suspects
    )


def _compare(
    pictures: Pictures,
    features: Reader | None,
    names: Names,
    distinct: np.ndarray,
    places: np.ndarray,
    cores: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the PAIRs that always hold; those that only look alike, closest first; and suspects.

    `places` has each picture's position in `distinct`, or that of the one identical to it.
    """
    by_shape = Space.of(
        lambda rows: signatures(pictures.thumbnails(rows)), distinct, SIGNATURE_COMPONENTS
    )
    searches = [(by_shape, SIGNATURE_NEIGHBOURS)]
    if features is not None:
        space = Space.of(features, distinct, FEATURE_COMPONENTS, rescale=True)
        searches.append((space, FEATURE_NEIGHBOURS))
    found, tried = _matches(pictures, searches, distinct, places, cores)
    if features is None:
        space = by_shape
        if (names.originals >= 0).any():  # augmentations move things, but most keep the colours
            space = Space.of(lambda rows: colour_shares(pictures.small[rows]), distinct, 64)
            space.search(np.arange(len(distinct)), np.arange(len(distinct)), 1)

    def distances(pairs: np.ndarray) -> np.ndarray:
        return space.distances(places[pairs])

    def relative_distances(pairs: np.ndarray) -> np.ndarray:
        return space.relative_distances(places[pairs])

    is_alike, is_large = are_close(found, len(distinct)), pictures.side > SMALL_SIDE
    may_be_copies = fit_an_edit(found, is_large) & ~names.are_different_frames(found["pair"])
    copies = found[proved_copies(found, is_alike, may_be_copies, len(pictures))]
    if is_large:
        is_alike |= related.share_detail(found, len(distinct))
    siblings, are_copies = related.siblings(names, relative_distances)
    suspects = tried[:0]
    if features is not None and len(distinct) >= FEWEST_FOR_FEATURES:
        is_alike |= relative_distances(found["pair"]) < related.CLOSE
        apart = relative_distances(tried)
        suspects = tried[np.argsort(apart, kind="stable")[: (apart < related.SUSPECT).sum()]]
    following = related.next_frames(names, distances, relative_distances)
    alike = np.concatenate([_measured(found[is_alike], False), _records(following, np.nan, False)])
    sure = np.concatenate([_measured(copies, True), _records(siblings, np.nan, are_copies)])
    return sure, alike[np.argsort(distances(alike["pair"]), kind="stable")], suspects


def _matches(
    pictures: Pictures,
    searches: list[tuple[Space, int]],
    distinct: np.ndarray,
    places: np.ndarray,
    cores: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the MATCHes among each picture's nearest in each space, and every pair tried."""
    among = asked = np.arange(count := len(distinct))
    found, tried = np.empty(0, MATCH), np.empty(0, np.int64)
    while len(asked) and len(among) > 1:
        pairs = np.concatenate([space.search(among, asked, k) for space, k in searches])
        codes = np.setdiff1d(pairs.min(axis=1) * count + pairs.max(axis=1), tried)
        tried = np.concatenate([tried, codes])
        more = matches(pictures, distinct[np.stack(np.divmod(codes, count), axis=1)], cores)
        found = np.concatenate([found, more])
        # A group fills its members' lists of neighbours. So one of each that has grown asks again.
        groups = joined(count, places[found["pair"][are_close(found, count)]])
        has_grown = np.bincount(groups[among]) > 1
        among = np.unique(groups, return_index=True)[1]
        among, asked = np.sort(among), among[has_grown]
    return found, distinct[np.stack(np.divmod(tried, count), axis=1)]


def _joining(rows: int, sure: np.ndarray, alike: np.ndarray) -> tuple[np.ndarray, int]:
    """Return the PAIRs that join groups, copies first, and how many long chains were cut up."""
    every = np.concatenate([sure[np.argsort(~sure["is_copy"], kind="stable")], alike])
    chains = joined(rows, every["pair"])
    is_long = np.bincount(chains) > max(LONGEST_CHAIN * rows, SHORT_CHAIN)
    may_be_cut = is_long[chains[every["pair"][:, 0]]] & (np.arange(len(every)) >= len(sure))
    limits = np.where(may_be_cut, max(CUT_CHAIN * rows, SHORT_CHAIN), rows)
    kept = every[joining_pairs(rows, every["pair"], limits)]
    ends = joined(rows, kept["pair"])[every["pair"]]
    cut = len(np.unique(chains[every["pair"][ends[:, 0] != ends[:, 1], 0]]))
    return kept, cut


def _measured(found: np.ndarray, is_copy: bool) -> np.ndarray:
    return _records(found["pair"], 1 - found["mismatch"], is_copy)


def _records(
    pairs: np.ndarray, similarity: np.ndarray | float, is_copy: np.ndarray | bool
) -> np.ndarray:
    records = np.empty(len(pairs), PAIR)
    records["pair"], records["similarity"], records["is_copy"] = pairs, similarity, is_copy
    return records
