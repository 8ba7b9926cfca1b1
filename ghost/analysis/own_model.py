"""The user's own probabilities: which column is which class, and whether to trust them."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np

from ghost.analysis.examples import Examples
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.files.matrix import blocks

ROUNDING = 0.02
FEWEST_TO_TELL = 100
HELD_OUT = (
    "A model repeats the labels that it was trained on, wrong ones too: give each row the "
    "prediction of a model that never saw it, as sklearn's cross_val_predict does"
)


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
    is_easy = neighbours is not None and (labels[neighbours[:, 0]] == labels).mean() > 0.995
    seen = f"they agree with {1 - missed[largest]:.1%} of {sizes[largest]:,} labels"
    if missed[largest] <= 0.001 and not is_easy:
        raise GhostError(
            f"the probabilities look in-sample: {seen}, so they can find no error. {HELD_OUT}"
        )
    worst = missed[sizes >= FEWEST_TO_TELL].max()
    if missed[largest] <= 0.01 and worst > 0.05:
        message = (
            f"the probabilities may be in-sample: {seen}, but only {1 - worst:.0%} in another split"
        )
        warnings.warn(f"{message}. {HELD_OUT}", stacklevel=4)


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
