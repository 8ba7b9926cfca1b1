"""The user's own probabilities: which column is which class, and whether to trust them."""

from collections.abc import Callable, Sequence

import numpy as np

from ghost.analysis.examples import Examples
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.files.matrix import blocks

ROUNDING = 0.02
FEWEST_TO_TELL = 100
ALL_BUT = 0.001  # of the labels: a model that misses no more can find no error
FEW, MANY = 0.01, 0.05  # missed in a split that was trained on, and in one that was not
HELD_OUT = (
    "A model repeats the labels that it was trained on, wrong ones too: give each row the "
    "prediction of a model that never saw it, as sklearn's cross_val_predict does"
)


def match_classes(
    values: np.ndarray, classes: Sequence[str], names: Sequence[str] | None
) -> tuple[np.ndarray, np.ndarray]:
    """The chances [rows, columns], and the column of each class.

    One column is the chance of one of two classes: that which it is named after, or else the
    second in sorted order. Columns of classes that have no labels stay, and are matched to none.
    """
    if values.shape[1] > 1:
        return values, class_columns(classes, values.shape[1], names)
    if len(classes) != 2:
        raise GhostError(
            f"the probabilities have one column, but the labels have {len(classes):,} classes; "
            "give a column for each class"
        )
    if not 0 <= values.min() <= values.max() <= 1:
        raise GhostError(
            "one column of probabilities must lie from 0 to 1; apply sigmoid to logits"
        )
    both = np.column_stack([1 - values.astype(np.float64), values])
    if names and names[0] in classes:
        return both, np.array([int(name == names[0]) for name in classes])
    return both, class_columns(classes, 2, None)


def class_columns(classes: Sequence[str], width: int, names: Sequence[str] | None) -> np.ndarray:
    """The column of each class: by its name, by its number, or else in sorted order."""
    if names is not None and set(classes) <= set(names):
        return np.array([list(names).index(name) for name in classes])
    if names is not None and set(classes) & set(names) and not all(map(str.isdecimal, names)):
        lacking = [name for name in classes if name not in names]
        raise GhostError(f"the probabilities have no column for {quoted(lacking)}")
    numbers = [int(name) for name in classes if name.removeprefix("-").isdecimal()]
    is_numbered = len(numbers) == len(classes)
    if is_numbered and min(numbers) >= 0 and max(numbers) < width:
        return np.array(numbers)
    if width != len(classes):
        raise GhostError(
            f"the probabilities have {width:,} columns, but the labels have {len(classes):,} "
            "classes; give a column for each class in sorted order, or name the columns"
        )
    return np.argsort(np.argsort(numbers if is_numbered else np.array(classes)))


def require_chances(values: np.ndarray, rows: np.ndarray, named: Callable[[int], str]) -> None:
    for block in blocks(len(rows), 4096):
        part = values[rows[block]].astype(np.float64)
        sums = part.sum(axis=1)
        is_off = np.abs(sums - 1) > max(ROUNDING, min(0.005 * part.shape[1], 0.1))
        if len(bad := np.flatnonzero(is_off | (part < 0).any(axis=1))):
            raise GhostError(
                f"{named(int(rows[block][bad[0]]))} must lie from 0 to 1 and sum to 1, but the "
                f"least is {part[bad[0]].min():.3g} and the sum {sums[bad[0]]:.3g}; "
                "apply softmax to logits"
            )


def require_held_out(
    probabilities: np.ndarray, examples: Examples, neighbours: np.ndarray | None
) -> None:
    """Refuse probabilities that can only mislead. `neighbours` tell a set that is simply easy."""
    labels, parts = examples.labels, blocks(len(examples), 16_384)
    predicted = np.concatenate([probabilities[block].argmax(axis=1) for block in parts])
    _require_matching_columns(predicted, examples)
    sizes = np.bincount(examples.splits)
    missed = np.bincount(examples.splits, predicted != labels) / sizes.clip(min=1)
    largest = sizes.argmax()
    if sizes[largest] < FEWEST_TO_TELL:
        return
    by_features = 1.0  # the share of the largest split whose nearest image in it has another label
    if neighbours is not None:
        rows = np.flatnonzero(examples.splits == largest)
        first = (examples.splits[neighbours[rows]] == largest).argmax(axis=1)
        by_features = (labels[neighbours[rows, first]] != labels[rows]).mean()
    seen = f"they agree with {1 - missed[largest]:.1%} of {sizes[largest]:,} labels"
    if missed[largest] <= ALL_BUT and by_features >= 5 * ALL_BUT:
        raise GhostError(
            f"the probabilities look in-sample: {seen}, so they can find no error. {HELD_OUT}"
        )
    parts = blocks(len(examples), 16_384)
    if neighbours is None and all((probabilities[block].max(axis=1) == 1).all() for block in parts):
        raise GhostError(
            "the probabilities are all 0 or 1, so they cannot tell a wrong label from the model's "
            "mistake; give its chances, as from predict_proba, or add features"
        )
    worst = np.where(sizes >= FEWEST_TO_TELL, missed, 0).argmax()
    # If the features find the largest split nearly as easy, the gap is the data's own.
    is_explained = by_features <= 4 * missed[largest]
    if missed[largest] <= FEW and missed[worst] > MANY and not is_explained:
        raise GhostError(
            f"the probabilities look in-sample: {seen}, but with only {1 - missed[worst]:.0%} in "
            f"another split. {HELD_OUT}. If they are held out, check each split by itself"
        )


def _require_matching_columns(predicted: np.ndarray, examples: Examples) -> None:
    """Classes that are each predicted as another, and that other as none of them, are swapped."""
    classes = examples.classes
    pairs, counts = np.unique(examples.labels * classes + predicted, return_counts=True)
    labels, guesses = np.divmod(pairs, classes)
    sizes = np.bincount(examples.labels, minlength=classes)
    usual = (counts > 0.6 * sizes[labels]) & (counts >= 10) & (labels != guesses)
    goes_to = dict(zip(labels[usual].tolist(), guesses[usual].tolist(), strict=True))
    while ends := [label for label, guess in goes_to.items() if guess not in goes_to]:
        for label in ends:
            del goes_to[label]
    if goes_to:
        raise GhostError(
            f"the probabilities' columns look out of order: {len(goes_to):,} classes are mostly "
            "predicted as each other. Give the columns in the classes' sorted order, or name them"
        )
