"""Abraham's experiments: groups of distinct digits, and choosing the padding without labels."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.stats import binomtest

from ghost.api.probabilities import class_probabilities
from ghost.errors import GhostError
from ghost.files.csv_out import write_csv
from ghost.groups.assign import assign_distinct, most_confident
from ghost.presentation.figures.style import ACCENT, ALERT, INK, MUTED, new_figure, save
from ghost.results.store import Store
from ghost.steps.inputs import resized

SVM_IMAGES = 5_000
SVM_SIDE = 16
GROUPS = 10_000
PUBLISHED = {7: (0.736, 0.852), 10: (0.664, 0.978)}  # whole groups: alone, jointly
BORDER = 4  # MNIST centres a 20-pixel digit in 28
PADDINGS = (0, 2, 4, 6, 8)
PADDING_GROUPS, PADDING_GROUP_SIZE = 200, 7


def draw_groups(labels: np.ndarray, groups: int, size: int, seed: int) -> np.ndarray:
    """[groups, size] positions in `labels`, all of different classes within a group."""
    random, counts = np.random.default_rng(seed), np.bincount(labels)
    classes = random.permuted(np.tile(np.flatnonzero(counts), (groups, 1)), axis=1)[:, :size]
    starts = counts.cumsum() - counts
    return np.argsort(labels, kind="stable")[starts[classes] + random.integers(counts[classes])]


def run_experiments(folder: Path, out: Path) -> None:
    store = Store.open(folder)
    test = np.flatnonzero(~store.is_train)
    svm, labels = _fit_svm(store), store.labels[test]
    models = {
        "SVM": svm.predict_proba(_svm_input(store.images[test])),
        "ensemble": class_probabilities(folder)[test],
    }
    rows = [
        {"model": model, "size": size, **row}
        for size in range(2, len(np.unique(labels)) + 1)
        for model, probabilities in models.items()
        for row in _accuracies(probabilities, labels, draw_groups(labels, GROUPS, size, size))
    ]
    write_csv(out / "accuracy.csv", pa.Table.from_pylist(rows))
    _plot_accuracy(rows, out / "accuracy.png")
    _padding_experiment(svm, store.images[test], labels, out)


def _svm_input(images: np.ndarray) -> np.ndarray:
    return resized(images, SVM_SIDE).reshape(len(images), -1) / 255


def _fit_svm(store: Store) -> Any:
    try:
        from sklearn.svm import SVC
    except ImportError as error:
        raise GhostError("this experiment needs `pip install 'scikit-learn<1.11'`") from error
    rows = np.random.default_rng(0).permutation(np.flatnonzero(store.is_train))[:SVM_IMAGES]
    # The source's pairwise probabilities, which scikit-learn 1.11 drops. Its replacement
    # calibrates vote counts, which say too little about a digit's second choice.
    svm = SVC(C=5, gamma=0.05, probability=True, random_state=0)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        return svm.fit(_svm_input(store.images[rows]), store.labels[rows])


def _accuracies(probabilities: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> list[dict]:
    chances, rows = probabilities[groups], []
    for how, chosen in (("alone", chances.argmax(2)), ("jointly", assign_distinct(chances).labels)):
        right = chosen == labels[groups]
        whole = binomtest(int(right.all(axis=1).sum()), len(groups))
        low, high = whole.proportion_ci(method="wilson")
        accuracies = {"item_accuracy": right.mean(), "group_accuracy": whole.statistic}
        rows.append({"chosen": how, "groups": len(groups), **accuracies, "low": low, "high": high})
    return rows


def _plot_accuracy(rows: list[dict], path: Path) -> None:
    figure = new_figure(7, 4.4)
    axes = figure.subplots()
    for model, colour in (("SVM", ALERT), ("ensemble", ACCENT)):
        for how, style in (("jointly", "o-"), ("alone", ".--")):
            line = [row for row in rows if (row["model"], row["chosen"]) == (model, how)]
            size, mean, low, high = (
                [row[key] for row in line] for key in ("size", "group_accuracy", "low", "high")
            )
            axes.plot(size, mean, style, color=colour, label=f"{model}, {how}")
            axes.fill_between(size, low, high, color=colour, alpha=0.2, linewidth=0)
    published = [(size, value) for size, values in PUBLISHED.items() for value in values]
    axes.plot(*zip(*published, strict=True), "x", color=INK, label="SVM, published")
    axes.yaxis.set_major_formatter("{x:.0%}")
    axes.set(xlabel="Digits in a group", ylabel="Groups with every digit right")
    axes.set_title(f"{GROUPS:,} groups of test digits at each size, with 95% intervals")
    axes.legend(frameon=False)
    save(figure, path)


def _padding_experiment(svm: Any, images: np.ndarray, labels: np.ndarray, out: Path) -> None:
    """The digits arrive cropped tight, and confidence alone must find the training's border."""
    groups = draw_groups(labels, PADDING_GROUPS, PADDING_GROUP_SIZE, 0)
    tight = images[groups.ravel(), BORDER:-BORDER, BORDER:-BORDER]
    chances = {}
    for padding in PADDINGS:
        padded = np.pad(tight, [(0, 0), (padding, padding), (padding, padding), (0, 0)])
        chances[padding] = svm.predict_proba(_svm_input(padded)).reshape(*groups.shape, -1)
    chosen, results = most_confident(chances), [assign_distinct(c) for c in chances.values()]
    columns = {
        "mean_log_confidence": [result.log_confidence.mean() for result in results],
        "group_accuracy": [(result.labels == labels[groups]).all(1).mean() for result in results],
    }
    is_chosen = [padding == chosen for padding in PADDINGS]
    write_csv(out / "padding.csv", pa.table({"padding": PADDINGS, **columns, "chosen": is_chosen}))

    figure = new_figure(8, 3.2)
    titles = ("Mean log confidence (needs no labels)", "Groups with every digit right")
    for axes, title, values in zip(figure.subplots(1, 2), titles, columns.values(), strict=True):
        axes.plot(PADDINGS, values, "o-", color=ACCENT)
        axes.axvline(chosen, color=MUTED, linestyle="--")
        axes.set(title=title, xlabel="Padding, pixels")
    figure.suptitle(f"Confidence picks a padding of {chosen}")
    save(figure, out / "padding.png")
