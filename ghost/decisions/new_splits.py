"""Which split each image of an audited source is to have, and an account of the result."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from ghost.analysis.folds import merged
from ghost.checks.grouping import joining_pairs
from ghost.checks.splitting import deal
from ghost.dataset.columns import SPLITS
from ghost.dataset.components import joined
from ghost.dataset.model import Dataset
from ghost.errors import GhostError
from ghost.files.arrow import read_arrow
from ghost.files.csv_in import quoted
from ghost.log import log
from ghost.progress import counted
from ghost.results import layout
from ghost.results.copies import ImageGroups
from ghost.results.readers import read_result
from ghost.results.store import Store, class_numbers
from ghost.results.tags import tagged_cells

MOST_POINTS_OFF = 3
SUSPECTS_OF_A_CLASS, MOST_SUSPECTS = 0.05, 12  # the largest group that weak evidence may make


def plan_splits(
    store: Store, data: Dataset, shares: dict[str, float], seed: int, part_related: bool
) -> pa.Table:
    """Return `id`, `split` and `old_split` for every image of `data`, and say what that gives.

    `shares` has 'val' and 'test'. Without 'test', the source's own test split is kept.
    """
    rows, old = store.images_store.index["row"].to_numpy(), data.images["split"].to_numpy()
    groups = bound = _groups(store, data, part_related)
    if not part_related:
        groups = _with_suspects(store, bound, old == "test" if "test" not in shares else None)
    new = old.copy()  # one that the audit left out moves only with its group
    is_audited = np.isin(groups, groups[rows])
    is_free, wanted = is_audited, {"train": 1 - sum(shares.values()), **shares}
    if "test" not in shares:
        is_test = _kept_test(groups, old, rows)
        new[is_test], is_free = "test", is_audited & ~is_test
        wanted["train"] -= is_test[rows].mean()
        if wanted["train"] <= 0:
            raise GhostError(
                f"the test split and the images that belong with it are {is_test[rows].mean():.0%} "
                "of the set, which with --val leaves none for training"
            )
    wanted = {name: share for name, share in wanted.items() if share > 0}
    counts, free = _counts(store, groups[rows], len(groups)), np.unique(groups[is_free])
    # By their pixels, so that neither the names nor the source's order changes the result.
    digests = np.zeros(len(groups), np.uint64)
    np.maximum.at(digests, groups[rows], store.images_store.full_digests)
    free = free[np.argsort(digests[free], kind="stable")]
    portions = np.array([*wanted.values()]) / sum(wanted.values())
    of_groups = np.zeros(len(groups), int)
    of_groups[free] = deal(counts[free], portions, seed)
    new[is_free] = np.array([*wanted], object)[of_groups[groups[is_free]]]

    largest = np.bincount(groups[rows]).max()
    if empty := [name for name in wanted if name not in new[rows]]:
        raise GhostError(
            f"{empty[0]} would get no image: the {len(rows):,} images form only "
            f"{counted(len(set(groups[rows])), 'group')} that must stay whole, the largest of "
            f"{largest:,}. Ask for a larger share" + ", or pass --part-related" * (not part_related)
        )
    _say_sizes(store, new[rows], bound[rows], part_related)
    if "test" in shares and "test" in old:
        log.warning("The source's test split is dealt out anew. To keep it, pass --keep-test.")
    held = [counts[free[of_groups[free] == place]].sum(axis=0) for place in range(len(wanted))]
    _warn_of_uneven_classes(store.classes, np.array(held)[:, :-1], portions, largest)
    if left_out := int((~is_audited).sum()):
        log.info(f"{counted(left_out, 'image')} that the audit left out did not change sides.")
    return pa.table({"id": data.images["id"], "split": new, "old_split": data.images["split"]})


def _groups(store: Store, data: Dataset, part_related: bool) -> np.ndarray:
    """A number for each image of the source, shared by all that must stay on one side."""
    found, groups = ImageGroups.of(store), np.full(len(data.images), -1)
    groups[found.images.index["row"].to_numpy()] = found.copies if part_related else found.related
    for name in ("id", "together", "group"):  # a table may list one image twice
        if name in data.images.column_names:
            cells = pc.utf8_trim_whitespace(data.images[name])
            values = pc.unique(cells.filter(pc.not_equal(cells, "")))
            groups = merged(groups, class_numbers(cells, values))
    return groups


def _with_suspects(store: Store, groups: np.ndarray, is_fixed: np.ndarray | None) -> np.ndarray:
    """Join images that may be related too, as far as that costs the classes' shares nothing."""
    rows = store.images_store.index["row"].to_numpy()
    pairs = np.column_stack(read_arrow(store.folder / layout.SUSPECT_PAIRS)[0].columns)
    rarest = np.full(len(rows), len(rows))  # the size of each image's smallest class
    np.minimum.at(rarest, store.image_rows, np.bincount(store.labels + 1)[store.labels + 1])
    limits = np.minimum(SUSPECTS_OF_A_CLASS * rarest[pairs].min(axis=1), MOST_SUSPECTS)
    if is_fixed is not None:  # a kept split gains no image on so little evidence
        limits[np.isin(groups[rows[pairs]], groups[is_fixed]).any(axis=1)] = 0
    _, first, each = np.unique(groups, return_index=True, return_inverse=True)
    links = np.concatenate([np.column_stack([np.arange(len(groups)), first[each]]), rows[pairs]])
    limits = np.concatenate([np.full(len(groups), len(groups)), limits])
    return joined(len(groups), links[joining_pairs(len(groups), links, limits)])


def _kept_test(groups: np.ndarray, old: np.ndarray, audited: np.ndarray) -> np.ndarray:
    if "test" not in old:
        raise GhostError("--keep-test needs a test split, and the source has none")
    is_test = np.isin(groups, groups[old == "test"])
    if joining := int((is_test & (old != "test"))[audited].sum()):
        log.warning(
            f"The test split gains {counted(joining, 'image')} that would otherwise leak it: its "
            "copies, related images or rows of the same group."
        )
    return is_test


def _counts(store: Store, groups: np.ndarray, size: int) -> sparse.csr_array:
    """[size, classes + 1]: each group's annotations of each class, and then its images."""
    labelled, classes = np.flatnonzero(store.labels >= 0), len(store.classes)
    labels = store.labels[labelled]
    if store.has_tags:
        labelled, labels = tagged_cells(store.index["label"], store.classes)
    rows = np.concatenate([groups[store.image_rows[labelled]], groups])
    columns = np.concatenate([labels, np.full(len(groups), classes)])
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=(size, classes + 1))


def _say_sizes(store: Store, splits: np.ndarray, groups: np.ndarray, part_related: bool) -> None:
    sizes = {name: int((splits == name).sum()) for name in SPLITS}
    parts = (f"{name} {size:,} ({size / len(splits):.1%})" for name, size in sizes.items() if size)
    log.info(f"Images: {', '.join(parts)}.")
    if len(whole := (members := np.bincount(groups))[members > 1]):
        log.info(
            f"Kept on one side: {counted(len(whole), 'group')} of {whole.sum():,} images in all, "
            f"the largest of {whole.max():,}."
        )
    if not part_related and (chains := read_result(store, layout.COPIES)[1]["cut_chains"]):
        log.warning(
            f"{counted(chains, 'chain')} of look-alikes ran through much of the set and had to be "
            "cut, so look-alikes at the cuts may lie in two splits. If you know each image's clip "
            "or batch, audit with --together-column."
        )


def _warn_of_uneven_classes(
    classes: list[str], held: np.ndarray, portions: np.ndarray, largest: int
) -> None:
    """`held` is [splits, classes]. A class is uneven beyond what rounding to whole images does."""
    totals = held.sum(axis=0)
    off = np.abs(held - portions[:, None] * totals).max(axis=0, initial=0)
    uneven = np.flatnonzero(off > np.maximum(MOST_POINTS_OFF / 100 * totals, 1))
    if len(uneven):
        log.warning(
            f"The shares of {quoted([classes[k] for k in uneven])} are over {MOST_POINTS_OFF} "
            f"points from those asked, since images and groups (of up to {largest:,}) stay whole."
        )
