"""`check_labels`: the core of every audit, on arrays."""

from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.analysis import arrays, own_model
from ghost.analysis.beliefs import infer_beliefs
from ghost.analysis.evidence import gather_evidence
from ghost.analysis.examples import Examples
from ghost.analysis.judges import JudgeInputs
from ghost.analysis.label_model import fit_label_model
from ghost.analysis.space import map_space
from ghost.analysis.standardise import Standardised
from ghost.analysis.verdicts import reach_verdicts
from ghost.dataset.columns import split_named
from ghost.errors import GhostError

MOST_SPLITS = 1000
MOST_VALUES_COPIED = 25_000_000  # more features than this are scaled anew each time they are read


def check_labels(
    labels: Any,
    *,
    features: Any = None,
    probabilities: Any = None,
    splits: Any = None,
    verified: Any = None,
    evidence: Literal["all", "train"] = "all",
    together: Any = None,
) -> pa.Table:
    """Which labels are wrong: `label`, `p_wrong`, `suggested`, `verdict` and more, row by row.

    labels: a string or an integer for each row, as a list, or from NumPy, pandas, Arrow or torch.
    features: [rows, D], from a model that was not trained on these labels.
    probabilities: [rows, classes], each row from a model that never saw it. Columns are matched by
        name, by integer label, or else in the labels' sorted order. Give these, features, or both.
    splits: a name for each row. Each split gets an error rate of its own.
    verified: True where a person has confirmed the label.
    evidence: "train" lets only that split's labels speak for other rows.
    together: a patient, video or copy group for each row, or None. Each is held out as one.
    """
    if features is None and probabilities is None:
        raise GhostError("give features, held-out probabilities, or both")
    given = arrays.as_labels(labels)
    names, numbers = _numbered(given)
    if len(names) < 2:
        raise GhostError(f"labels must hold two classes or more, not {len(names)}")
    rows = len(given)
    split_numbers, is_train = _splits(splits, rows, evidence)
    examples = Examples(
        numbers,
        len(names),
        split_numbers,
        is_train | (evidence == "all"),
        np.zeros(rows, bool) if verified is None else arrays.as_mask(verified, "verified", rows),
        together=None if together is None else arrays.as_groups(together, "together", rows),
    )

    space = chances = None
    if features is not None:
        matrix = arrays.as_matrix(features, "features", rows)
        inputs = Standardised.by(matrix, np.flatnonzero(is_train))
        space = map_space(inputs[:] if matrix.size <= MOST_VALUES_COPIED else inputs, examples)
    if probabilities is not None:
        chances = _chances(probabilities, names, rows)
        own_model.require_held_out(chances, examples, space.neighbours if space else None)

    heard = gather_evidence(JudgeInputs(examples, space, chances))
    beliefs = infer_beliefs(fit_label_model(heard, examples), heard, examples)
    verdicts = reach_verdicts(beliefs, examples)
    return pa.table(
        {"label": given, **verdicts.columns(names), "strangeness": verdicts.strangeness}
    )


def _numbered(values: pa.Array) -> tuple[pa.Array, np.ndarray]:
    if not len(values):
        return values, np.arange(0)
    names = values.unique().sort()
    return names, pc.index_in(values, names).to_numpy().astype(np.int64)


def _splits(splits: Any, rows: int, evidence: str) -> tuple[np.ndarray, np.ndarray]:
    """Each row's split as a number, and whether it is for training; all are if none is."""
    if evidence not in ("all", "train"):
        raise GhostError(f"evidence must be 'all' or 'train', not {evidence!r}")
    if splits is None:
        return np.zeros(rows, int), np.ones(rows, bool)
    names, numbers = _numbered(arrays.as_column(splits, "splits", rows))
    if len(names) > MOST_SPLITS:
        raise GhostError(
            f"splits holds {len(names):,} names; it is for a few, such as train and test"
        )
    is_train = np.array([split_named(str(name)) == "train" for name in names.to_pylist()])
    if evidence == "train" and not is_train.any():
        raise GhostError("evidence='train' needs a split that is called train")
    return numbers, is_train[numbers] | ~is_train.any()


def _chances(probabilities: Any, names: pa.Array, rows: int) -> np.ndarray:
    matrix = arrays.as_matrix(probabilities, "probabilities", rows)
    own_model.require_chances(matrix, np.arange(rows), lambda r: f"the probabilities of row {r:,}")
    header = getattr(probabilities, "column_names", getattr(probabilities, "columns", None))
    named = None if header is None or list(header) == [*range(len(header))] else [*map(str, header)]
    classes = names.cast(pa.string()).to_pylist()
    columns = own_model.class_columns(classes, matrix.shape[1], named)
    return matrix if columns.tolist() == list(range(matrix.shape[1])) else matrix[:, columns]
