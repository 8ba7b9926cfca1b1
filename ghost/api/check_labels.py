"""`check_labels`: the core of every audit, on arrays."""

import json
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.analysis import arrays, own_model
from ghost.analysis.beliefs import Beliefs, infer_beliefs
from ghost.analysis.estimates import Assessment
from ghost.analysis.evidence import gather_evidence
from ghost.analysis.examples import Examples
from ghost.analysis.judges import JudgeInputs
from ghost.analysis.label_model import fit_label_model
from ghost.analysis.memorised import refuse_memorised_labels
from ghost.analysis.prior import Prior
from ghost.analysis.space import Space, map_space
from ghost.analysis.standardise import Standardised
from ghost.analysis.tags.arrays import as_tags
from ghost.analysis.tags.verdicts import KEPT
from ghost.analysis.verdicts import reach_verdicts
from ghost.api.check_tags import check_tags
from ghost.dataset.columns import split_named
from ghost.errors import GhostError

MOST_SPLITS = 1000
BOUNDS_KEY = b"ghost.error_bounds"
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
    """Find the wrong labels among arrays of features or held-out probabilities.

    Args:
        labels: A string or an integer for each row, as a list, or from NumPy, pandas, Arrow or
            torch. For tags, a list of them for each row, or a [rows, tags] matrix of 0 and 1 with
            -1 or NaN for unknown.
        features: [rows, D], from a model that was not trained on these labels.
        probabilities: [rows, classes], each row from a model that never saw it. Columns are matched
            by name, by integer label, or else in the labels' sorted order. For two classes, the
            chance of the second is enough. For tags, they are sigmoid outputs. Give these,
            features, or both.
        splits: A name for each row. Each split gets bounds of its own.
        verified: True where a person has confirmed the label.
        evidence: "train" lets only that split's labels speak for other rows.
        together: A patient, video or copy group for each row, or None. Each is held out as one.

    Returns:
        A table with `label`, `p_wrong`, `suggested`, `verdict`, `rival` and `strangeness` for each
        row. `error_bounds` reads from it how many labels are wrong. For tags, the last two give way
        to the lists `missing` and `extra`, with `p_missing` and `p_extra`, and rows are counted.
    """
    if features is None and probabilities is None:
        raise GhostError("give features, held-out probabilities, or both")
    tags = as_tags(labels)
    column = pa.array(np.full(len(tags.matrix), KEPT)) if tags else arrays.as_labels(labels)
    names, numbers = _numbered(column)
    if len(names) < 2 and not tags:
        raise GhostError(f"labels must hold two classes or more, not {len(names)}")
    rows = len(column)
    split_names, split_numbers, is_train = _splits(splits, rows, evidence)
    examples = Examples(
        numbers,
        len(names),
        split_numbers,
        is_train | (evidence == "all"),
        np.zeros(rows, bool) if verified is None else arrays.as_mask(verified, "verified", rows),
        together=None if together is None else arrays.as_groups(together, "together", rows),
    )

    assessment: Assessment
    if tags:
        space = _space(examples, features, is_train)
        columns, assessment = check_tags(tags, examples, space, probabilities)
    else:
        prior = Prior(judge_arrays(examples, names, features, probabilities, is_train), examples)
        verdicts = reach_verdicts(prior.beliefs, examples, prior.chances)
        columns = {"label": column, **verdicts.columns(names), "strangeness": verdicts.strangeness}
        assessment = Assessment.undecided(prior)
    estimates = {name: assessment.of_splits([i]) for i, name in enumerate(split_names)}
    bounds = [
        (split, [e.low, e.high])
        for split, e in [(None, assessment.of_splits()), *estimates.items()]
    ]
    return pa.table(columns, metadata={BOUNDS_KEY: json.dumps({"rows": rows, "bounds": bounds})})


def error_bounds(table: pa.Table, split: str | None = None) -> tuple[int, int]:
    """The fewest and the most wrong labels that the data allow.

    Args:
        table: What `check_labels` returned, with all of its rows.
        split: Count this split alone.

    Returns:
        The two counts. They are far apart where classes overlap, since labels alone cannot tell
        a wrong label from a hard image.
    """
    saved = (table.schema.metadata or {}).get(BOUNDS_KEY) if isinstance(table, pa.Table) else None
    if saved is None or (notes := json.loads(saved))["rows"] != len(table):
        raise GhostError("error_bounds needs the whole table that check_labels returned")
    bounds = dict(notes["bounds"])
    if (key := None if split is None else str(split)) not in bounds:
        raise GhostError(f"check_labels was given no split {split!r}")
    return bounds[key][0], bounds[key][1]


def judge_arrays(
    examples: Examples, names: pa.Array, features: Any, probabilities: Any, is_train: np.ndarray
) -> Beliefs:
    """What the judges believe of a user's arrays. `names` are the classes."""
    space, chances = _space(examples, features, is_train), None
    if probabilities is not None:
        chances = _chances(probabilities, names, len(examples))
        own_model.require_held_out(chances, examples, space.neighbours if space else None)

    inputs = JudgeInputs(examples, space, chances)
    refuse_memorised_labels(inputs, found := gather_evidence(inputs))
    return infer_beliefs(fit_label_model(found, examples), found, examples)


def _space(examples: Examples, features: Any, is_train: np.ndarray) -> Space | None:
    if features is None:
        return None
    matrix = arrays.as_matrix(features, "features", len(examples))
    inputs = Standardised.by(matrix, np.flatnonzero(is_train))
    return map_space(inputs[:] if matrix.size <= MOST_VALUES_COPIED else inputs, examples)


def _numbered(values: pa.Array) -> tuple[pa.Array, np.ndarray]:
    if not len(values):
        return values, np.arange(0)
    names = values.unique().sort()
    return names, pc.index_in(values, names).to_numpy().astype(np.int64)


def _splits(splits: Any, rows: int, evidence: str) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The splits' names, each row's as a number, and whether it is for training, or none is."""
    if evidence not in ("all", "train"):
        raise GhostError(f"evidence must be 'all' or 'train', not {evidence!r}")
    if splits is None:
        return [], np.zeros(rows, int), np.ones(rows, bool)
    names, numbers = _numbered(arrays.as_column(splits, "splits", rows))
    if len(names) > MOST_SPLITS:
        raise GhostError(
            f"splits holds {len(names):,} names; it is for a few, such as train and test"
        )
    is_train = np.array([split_named(str(name)) == "train" for name in names.to_pylist()])
    if evidence == "train" and not is_train.any():
        raise GhostError("evidence='train' needs a split that is called train")
    return [*map(str, names.to_pylist())], numbers, is_train[numbers] | ~is_train.any()


def _chances(probabilities: Any, names: pa.Array, rows: int) -> np.ndarray:
    """[rows, classes]. A row sums to under 1 by what it gives to classes that have no labels."""
    header = getattr(probabilities, "column_names", getattr(probabilities, "columns", None))
    named = None if header is None or list(header) == [*range(len(header))] else [*map(str, header)]
    values = arrays.as_array(probabilities, "probabilities")
    matrix = arrays.as_matrix(
        values[:, None] if values.ndim == 1 else values, "probabilities", rows
    )
    matrix, columns = own_model.match_classes(matrix, names.cast(pa.string()).to_pylist(), named)
    own_model.require_chances(matrix, np.arange(rows), lambda r: f"the probabilities of row {r:,}")
    return matrix if columns.tolist() == list(range(matrix.shape[1])) else matrix[:, columns]
