"""Which rows a vision-language model is asked about, and what its answers are worth."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

SETTLED_FROM = 0.5  # of the neighbours' votes, for the row's label
TRIAL_ROWS = 200
BEYOND_CHANCE = 3  # standard errors
MOST_BIAS = 2  # in logits; with more, labels that all err one way would drag the answers along
BALANCING_ROWS, BALANCING_STEPS = 20_000, 30


@dataclass(frozen=True)
class NameChances:
    """Indexed by rows, it gives [rows, classes], with NaN for a row that was not asked about."""

    asked: np.ndarray  # rising
    chances: np.ndarray  # [asked, classes]
    count: int

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        wanted = np.arange(self.count)[rows]
        places = np.searchsorted(self.asked, wanted).clip(max=len(self.asked) - 1)
        is_asked = self.asked[places] == wanted
        return np.where(is_asked[:, None], self.chances[places], np.nan).astype(np.float32)


def unsettled_rows(neighbours: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The rows whose labels their [rows, nearest first] neighbours leave in doubt, rising."""
    weights = (neighbours >= 0) / (np.arange(neighbours.shape[1], dtype=np.float32) + 5)
    agreeing = (weights * (labels[neighbours] == labels[:, None])).sum(axis=1)
    return np.flatnonzero(agreeing < SETTLED_FROM * weights.sum(axis=1))


def class_biases(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """What to add to each class's logits so that it is named about as often as it is a label.

    A model likes some phrases better than others, whatever the image shows.
    """
    counts, biases = np.bincount(labels, minlength=logits.shape[1]), np.zeros(logits.shape[1])
    for _ in range(BALANCING_STEPS):
        biases += np.log((counts + 1) / (softmax(logits + biases, axis=1).sum(axis=0) + 1))
        biases = biases.clip(-MOST_BIAS, MOST_BIAS)
    return biases


def beats_chance(answers: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the answers agree with the labels more often than they would if shuffled."""
    by_chance = (answers[:, None] == labels).mean()
    error = np.sqrt(by_chance * (1 - by_chance) / len(labels))
    return bool((answers == labels).mean() > by_chance + BEYOND_CHANCE * error)
