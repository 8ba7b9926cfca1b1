"""The results of a tagged set: its beliefs as a file, and its verdicts after some decisions."""

from collections import Counter
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.analysis.examples import DROPPED, UNDECIDED
from ghost.analysis.suspects import rows_to_review
from ghost.analysis.tags.beliefs import TagBeliefs
from ghost.analysis.tags.matrix import ABSENT, PRESENT, UNKNOWN, tag_lists, tag_matrix
from ghost.analysis.tags.verdicts import (
    CHANGED,
    KEPT,
    TagAssessment,
    TagVerdicts,
    reach_tag_verdicts,
)
from ghost.analysis.verdicts import VERDICTS
from ghost.checks.flaws import FLAWS, flaw_matrix
from ghost.dataset.tags import JOINER, label_of, tags_in
from ghost.files.arrow import from_matrix, to_array, write_arrow
from ghost.results import groups, layout
from ghost.results.copies import saved_groups
from ghost.results.inherited_checks import inherited_checks
from ghost.results.notes import VERDICT_COLUMNS, with_empty_columns
from ghost.results.plan import Plan
from ghost.results.readers import Outcomes, read_result
from ghost.results.rows import examples_of, split_names
from ghost.results.store import Store, class_numbers


def tagged_cells(labels: pa.ChunkedArray, tags: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The row and the position in `tags` of each tag that these labels name."""
    lists = pc.split_pattern(labels.combine_chunks(), JOINER)
    numbers = class_numbers(pa.chunked_array([lists.flatten()]), tags)
    return pc.list_parent_indices(lists).to_numpy()[numbers >= 0], numbers[numbers >= 0]


def matrix_of(store: Store) -> np.ndarray:
    """The source's tags, [rows, classes]."""
    matrix = tag_matrix(len(store), len(store.classes))
    matrix[tagged_cells(store.index["unknown_tags"], store.classes)] = UNKNOWN
    matrix[tagged_cells(store.index["label"], store.classes)] = PRESENT
    return matrix


def save_tag_beliefs(store: Store, beliefs: TagBeliefs, is_learnt: np.ndarray) -> None:
    """`beliefs` are in the store's order."""
    columns = {n: from_matrix(a) if a.ndim > 1 else a for n, a in vars(beliefs).items()}
    write_arrow(
        store.folder / layout.BELIEFS,
        pa.table(columns),
        classes=store.classes,
        settings=Plan.read(store.folder).settings(),
        audit_id=store.audit_id,
        unlearnt=[store.classes[tag] for tag in np.flatnonzero(~is_learnt)],
    )


def assess_tags(store: Store, decided: Outcomes) -> TagAssessment:
    """In the store's order."""
    table, matrix = read_result(store, layout.BELIEFS)[0], matrix_of(store)
    beliefs = TagBeliefs(*(to_array(table[field.name]) for field in fields(TagBeliefs)))
    outcomes, numbers = np.full(len(store), UNDECIDED), {n: k for k, n in enumerate(store.classes)}
    for row, label in decided.items():
        if label is None:
            outcomes[row] = DROPPED
            continue
        tags, was_present = [numbers[tag] for tag in tags_in(label)], matrix[row] == PRESENT
        # To settle a tag that was unknown is not to have found an error.
        is_changed = (matrix[row, tags] == ABSENT).any() or was_present[
            tags
        ].sum() < was_present.sum()
        outcomes[row] = CHANGED if is_changed else KEPT
        matrix[row, was_present], matrix[row, tags] = ABSENT, PRESENT
    examples = examples_of(store, Plan.read(store.folder).evidence)
    assessment = TagAssessment.of(beliefs, examples, matrix, outcomes, int(store.audit_id, 16))
    return replace(assessment, inherited=inherited_checks(store))


@dataclass(frozen=True)
class JudgedTags:
    """Of the images that were not dropped, under their decided tags."""

    store: Store
    table: pa.Table
    recognised: np.ndarray
    summary: dict[str, Any]  # the part of summary.json that follows from the verdicts
    group_problems: pa.Table


def judge_tags(
    store: Store, ghosts: pa.Table, flaws: pa.ChunkedArray, decided: Outcomes
) -> JudgedTags:
    """`ghosts` are the audit table's first columns, and `flaws` one more, for all of the store."""
    assessment, names = assess_tags(store, decided), pa.array(store.classes)
    verdicts, labels = reach_tag_verdicts(assessment), _labels(assessment.matrix, names)
    rivals = assessment.matrix.copy()
    has_rival = verdicts.chances[:, 0] > 0
    rivals[np.arange(len(store)), verdicts.suspects[:, 0]] ^= has_rival
    is_relabelled = pc.not_equal(labels, store.index["label"])
    copies, related = saved_groups(store)
    known = {
        "p_wrong": pa.array(verdicts.p_wrong, mask=~verdicts.judged),
        "suggested": _labels(verdicts.suggested, names),
        "verdict": pa.array(VERDICTS).take(verdicts.verdict),
        "rival": pc.if_else(has_rival, _labels(rivals, names), None),
        "p_suggested": pa.array(verdicts.p_suggested, mask=~verdicts.judged),
        "flaws": flaws,
        "copy_group": pa.array(copies, mask=copies < 0),
        "p_rival": pa.array(verdicts.chances[:, 0], mask=~has_rival),
        "fits_rival": np.zeros(len(store), bool),
        "decision": pc.if_else(
            assessment.is_decided, pc.if_else(is_relabelled, "relabel", "keep"), None
        ),
        "related_group": pa.array(related, mask=related < 0),
        "conflict": verdicts.conflict,
    }
    usual = with_empty_columns(pa.table(known), VERDICT_COLUMNS)
    columns = {name: ghosts[name] for name in ghosts.column_names} | {"label": labels}
    columns |= {name: usual[name] for name in VERDICT_COLUMNS.names}
    columns |= verdicts.suspect_columns(names) | {"unknown_tags": store.index["unknown_tags"]}
    stays = assessment.outcomes != DROPPED
    table = pa.table(columns).filter(stays)
    index = store.index.set_column(store.index.column_names.index("label"), "label", labels)
    return JudgedTags(
        replace(store, index=index.filter(stays)),
        table,
        verdicts.recognised[stays],
        _summary(store, assessment, verdicts, table),
        groups.SCHEMA.empty_table(),
    )


def _labels(matrix: np.ndarray, names: pa.Array) -> pa.Array:
    return pa.array(map(label_of, tag_lists(matrix, names).to_pylist()), pa.string())


def _summary(
    store: Store, assessment: TagAssessment, verdicts: TagVerdicts, table: pa.Table
) -> dict[str, Any]:
    stays, splits = assessment.outcomes != DROPPED, assessment.prior.examples.splits

    def counts(among: np.ndarray) -> dict[str, Any]:
        rows = np.flatnonzero(among & stays)
        sizes = np.bincount(verdicts.verdict[rows], minlength=len(VERDICTS)).tolist()
        agreement = round(float(verdicts.recognised[rows].mean()), 4) if len(rows) else None
        found = dict(zip(VERDICTS, sizes, strict=True))
        return {"images": len(rows), "verdicts": found, "held_out_accuracy": agreement}

    suspect = {
        kind: Counter(pc.list_flatten(table[kind]).to_pylist()) for kind in ("missing", "extra")
    }
    reading, flawed = rows_to_review(table), flaw_matrix(table["flaws"])
    expected = table["p_wrong"].fill_null(0).to_numpy()[reading].sum()
    return {
        "name": store.notes["name"],
        "task": "tags",
        **counts(stays),
        **assessment.of_splits().as_summary(),
        "worth_reading": {"rows": len(reading), "wrong": round(expected)},
        "class_names": None,
        "is_weak": verdicts.is_weak,
        "skipped": store.notes["skipped"],
        "splits": {
            name: counts(splits == number) | assessment.of_splits([number]).as_summary()
            for number, name in enumerate(split_names(store))
        },
        "classes": {
            name: counts(assessment.matrix[:, tag] == PRESENT)
            | {kind: found[name] for kind, found in suspect.items()}
            for tag, name in enumerate(store.classes)
        },
        "unlearnt_tags": read_result(store, layout.BELIEFS)[1]["unlearnt"],
        "shifts": {},
        "flaws": dict(zip(FLAWS, flawed.sum(axis=0).tolist(), strict=True)),
        "images_with_flaws": int(flawed.any(axis=1).sum()),
    }
