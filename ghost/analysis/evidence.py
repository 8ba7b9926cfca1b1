"""What the judges say of each row's likeliest classes, none having seen its label."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ghost.analysis.judges import JUDGES, Judge, JudgeInputs
from ghost.files.matrix import blocks

CANDIDATES = 16
CELLS_AT_ONCE = 4_000_000
FITTED_ROWS = 100_000


@dataclass(frozen=True)
class Evidence:
    candidates: np.ndarray  # [rows, C] classes; the row's label is the first
    signals: np.ndarray  # [rows, C, S]; greater speaks for the class
    judges: tuple[str, ...]  # who gave each of the S signals
    margin: np.ndarray  # [rows]: of the best class over the second, in the judges' mean vote
    misfit: np.ndarray  # [rows]: how badly the best class fits, by the kindest judge
    isolation: np.ndarray  # [rows]: how far the nearest class lies; 0 without features
    outside: np.ndarray  # [rows]: whether it fits a class of the user's model that has no labels
    sample: np.ndarray  # rows to fit to, in random order; none repeats another's picture and label

    def only(self, judges: set[str]) -> "Evidence":
        kept = [i for i, judge in enumerate(self.judges) if judge in judges]
        names = tuple(self.judges[i] for i in kept)
        return replace(self, signals=self.signals[..., kept], judges=names)


def gather_evidence(inputs: JudgeInputs, kinds: Sequence[type[Judge]] = JUDGES) -> Evidence:
    """Ask each of these kinds of judge that has something to go by."""
    judges = [kind(inputs) for kind in kinds if kind.takes(inputs)]
    labels, classes = inputs.examples.labels, inputs.examples.classes
    if inputs.space:
        order, sample = inputs.space.folds.by_group(), inputs.space.folds.once_each(labels)
    else:
        order = sample = np.random.default_rng(0).permutation(len(labels))

    whole: dict[str, np.ndarray] = {}
    for block in blocks(len(labels), min(4096, CELLS_AT_ONCE // classes)):
        rows = order[block]
        points = inputs.space.points[rows] if inputs.space else np.empty((len(rows), 0))
        arrays, names = _shortlist(judges, labels[rows], [j.scores(rows, points) for j in judges])
        for name, array in arrays.items():
            if name not in whole:
                whole[name] = np.empty((len(labels), *array.shape[1:]), array.dtype)
            whole[name][rows] = array
    whole["isolation"] = (
        inputs.space.isolation if inputs.space else np.zeros(len(labels), np.float32)
    )
    whole["outside"] = np.zeros(len(labels), bool)
    if inputs.probabilities is not None:
        for block in blocks(len(labels), 4096):
            whole["outside"][block] = inputs.probabilities[block].sum(axis=1) < 0.5
    return Evidence(judges=names, sample=sample[:FITTED_ROWS], **whole)


def _shortlist(
    judges: list[Judge], labels: np.ndarray, scores: list[np.ndarray]
) -> tuple[dict[str, np.ndarray], tuple[str, ...]]:
    """Keep the label and its closest rivals out of each judge's [rows, classes] scores."""
    cast = [judge.votes(row_scores) for judge, row_scores in zip(judges, scores, strict=True)]
    votes = [vote for vote in cast if vote is not None]
    overall = np.mean(votes, axis=0)
    second, best = np.partition(overall, -2, axis=1)[:, -2:].T
    overall[np.arange(len(labels)), labels] = np.inf
    kept = np.argpartition(-overall, min(CANDIDATES, overall.shape[1]) - 1, axis=1)[:, :CANDIDATES]
    ranking = np.argsort(-np.take_along_axis(overall, kept, 1), axis=1, kind="stable")
    candidates = np.take_along_axis(kept, ranking, 1)
    signals = [
        (judge.name, signal)
        for judge, row_scores in zip(judges, scores, strict=True)
        for signal in judge.signals(np.take_along_axis(row_scores, candidates, 1))
    ]
    names, values = zip(*signals, strict=True)
    arrays = {
        "candidates": candidates.astype(np.int32),
        "signals": np.stack(values, axis=-1).astype(np.float16),
        "margin": best - second,
        "misfit": 1 - np.max([vote.max(axis=1) for vote in votes], axis=0),
    }
    return arrays, names
