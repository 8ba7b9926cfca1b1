"""Handing a spot check on to a corrected copy, whose other labels are the ones that it sampled."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ghost.decisions.changes import Change
from ghost.decisions.proposal_changes import Mend
from ghost.decisions.reading import Decided
from ghost.decisions.verified import verified_name
from ghost.formats.writing import Written
from ghost.results.error_counts import assess
from ghost.results.extended import extended
from ghost.results.inherited_checks import (
    INHERITED,
    SplitCheck,
    labels_fingerprint,
    read_checks,
    write_checks,
)
from ghost.results.layout import AUDIT, VERIFIED
from ghost.results.proposal_decisions import Places
from ghost.results.readers import read_audit_table
from ghost.results.rows import split_names
from ghost.results.store import Store


def hand_on_spot_check(
    copy: Written, store: Store, decided: Decided, changes: dict[str, Change], mends: Sequence[Mend]
) -> None:
    """Write each split's spot check beside the labels that the copy has verified."""
    if not decided.outcomes or any(change.reason == "merge" for change in changes.values()):
        return  # with other classes, other labels are wrong
    if not (store.folder / AUDIT).exists() or "bounds" not in read_audit_table(store)[1]["checked"]:
        return
    assessment, ids = assess(store, decided.outcomes), store.index["id"].to_pylist()
    images = store.index["image"].to_pylist() if store.has_boxes else ids
    is_changed = np.array([not changes.keys().isdisjoint(x) for x in zip(ids, images, strict=True)])
    is_relabelled = np.array([bool(name in changes and changes[name].new) for name in ids])
    splits, digests, labels = _labels_of_copy(store, changes, mends)
    checks = {}
    for number, name in enumerate(split_names(store)):
        if check := assessment.to_inherit(number, is_changed, is_relabelled):
            rows = splits == name
            checks[name] = SplitCheck(
                labels=labels_fingerprint(digests[rows], labels[rows]), check=check
            )
    if checks:
        write_checks(_beside(copy.folder / verified_name(copy.file)), checks)


def take_over_spot_check(store: Store, verified_file: Path | None) -> list[str]:
    """Keep in the result folder what came with the set and still holds, and return the remarks."""
    came = read_checks(_beside(verified_file)) if verified_file else {}
    holding = {}
    if came:
        splits, labels = (store.index[name].to_numpy() for name in ("split", "label"))
        digests = store.images_store.full_digests[store.image_rows]
        for name, part in came.items():
            if part.labels == labels_fingerprint(digests[splits == name], labels[splits == name]):
                holding[name] = part
    if holding:
        write_checks(store.folder / INHERITED, holding)
    else:
        (store.folder / INHERITED).unlink(missing_ok=True)
    remarks = ["The spot check that came with this corrected set still counts."] * bool(holding)
    if outdated := [name for name in came if name not in holding]:
        remarks = [
            f"The spot check that came with this set does not count for {' or '.join(outdated)}, "
            "since images or labels there have changed."
        ]
    return remarks


def _beside(verified_file: Path) -> Path:
    return verified_file.with_name(verified_file.name.removesuffix(VERIFIED) + ".spot_check.json")


def _labels_of_copy(
    store: Store, changes: dict[str, Change], mends: Sequence[Mend]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The split, the whole image's digest and the class of each label that the copy has."""
    index, whole = extended(store).index, store.images_store
    ids, splits, labels = (index[name].to_pylist() for name in ("id", "split", "label"))
    digests = whole.full_digests[store.image_rows] if store.has_boxes else index["full_digest"]
    images = index["image"].to_pylist() if store.has_boxes else ids
    rows = [
        (split, digest, changes[name].new if name in changes else label)
        for name, image, split, digest, label in zip(
            ids, images, splits, np.asarray(digests).tolist(), labels, strict=True
        )
        if image == name or image not in changes
    ]
    places = Places(store)
    for decision in (d for d, _ in mends if d.kind == "missing_box"):
        row = places.image_rows[decision.image]
        rows.append(
            (whole.index["split"][row].as_py(), int(whole.full_digests[row]), decision.label)
        )
    table = np.array([row for row in rows if row[2]], object).reshape(-1, 3)
    return table[:, 0], table[:, 1].astype(np.uint64), table[:, 2]
