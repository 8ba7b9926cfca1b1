"""The audit table, and the findings that sum it up."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pyarrow as pa

from ghost.analysis import findings, verdicts
from ghost.analysis.overlap import overlapping_classes
from ghost.data.store import Store
from ghost.files import layout
from ghost.files.arrow import read_arrow, to_array, write_arrow
from ghost.files.csv_out import write_csv
from ghost.stages.groups import constrain_groups

WORST_FIRST = [("p_wrong", "descending"), ("id", "ascending")]


def conclude(folder: Path, self_check: bool) -> None:
    store = Store.open(folder)
    table, notes = read_arrow(folder / layout.GHOSTS)
    beliefs = read_arrow(folder / layout.BELIEFS)[0]
    candidates, from_image, with_label, misfit, isolation = (
        to_array(beliefs[name])
        for name in ("candidates", "from_image", "with_label", "misfit", "isolation")
    )
    labels, classes = store.labels, store.classes
    record = verdicts.recognised_shares(labels, from_image, store.is_train, len(classes))
    blind = verdicts.learnt_nothing(*record)
    unlearnt = verdicts.unlearnt_classes(*record) | blind
    judged = ~unlearnt[labels]
    # The label is all that is known of an image that cannot be judged.
    with_label = np.where(judged[:, None], with_label, candidates == labels[:, None])

    p_wrong = verdicts.chance_wrong(with_label)
    likeliest_other, _ = verdicts.best_rival(candidates, with_label)
    suggested = np.where(p_wrong > verdicts.WRONG_ABOVE, likeliest_other, labels)
    groups = constrain_groups(store, candidates, with_label, p_wrong, suggested)
    rival, rival_fit = verdicts.best_rival(candidates, from_image)
    no_class = verdicts.fits_no_class(from_image, misfit, isolation, store.is_train)
    verdict = verdicts.decide(p_wrong, rival_fit, no_class, ~judged)
    fits_rival = ~no_class & (rival_fit >= verdicts.RIVAL_FITS_FROM) & (not blind)
    overlap = overlapping_classes(labels, rival, fits_rival, classes)

    names = pa.array(classes)
    for name, column in {
        "p_wrong": pa.array(p_wrong, mask=~judged),
        "suggested": names.take(suggested),
        "verdict": pa.array(verdicts.VERDICTS).take(verdict),
        "rival": names.take(pa.array(rival, mask=~judged)),
    }.items():
        table = table.append_column(name, column)

    recovery = json.loads((folder / layout.SELF_CHECK).read_bytes()) if self_check else None
    notes["findings"] = [
        *findings.label_findings(p_wrong[judged], verdict),
        *findings.self_check_findings(recovery),
        *findings.unlearnt_findings([classes[k] for k in np.flatnonzero(unlearnt)], blind),
        *notes["findings"],
        *findings.overlap_findings(overlap),
        *findings.twin_findings(read_arrow(folder / layout.TWINS)[0]),
        *findings.group_findings(groups),
        *findings.skipped_findings(store.notes["skipped"]),
    ]
    write_csv(folder / layout.OVERLAP_CSV, overlap)
    write_csv(folder / layout.GROUPS_CSV, groups)
    write_csv(folder / layout.AUDIT_CSV, table.sort_by(WORST_FIRST))
    del notes["format_version"], notes["versions"]
    write_arrow(folder / layout.AUDIT, table, **notes, self_check=recovery, audit_id=_id_of(store))


def _id_of(store: Store) -> str:
    digest = hashlib.sha256(store.digests.tobytes() + store.labels.tobytes())
    digest.update(json.dumps([store.classes, store.index["id"].to_pylist()]).encode())
    return digest.hexdigest()[:16]
