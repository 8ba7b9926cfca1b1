"""How well a method's ranking and flags match the known errors."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

RESAMPLES = 100
BINS = 10


@dataclass(frozen=True)
class Finding:
    """A method's answer for each image."""

    ranking: np.ndarray  # greater is more suspect
    flagged: np.ndarray
    chance: np.ndarray | None = None
    seconds: float | None = None
    tuned: str | None = None


def f1(wrong: np.ndarray, flagged: np.ndarray) -> float:
    return float(2 * (wrong & flagged).sum() / max(wrong.sum() + flagged.sum(), 1))


def calibration_error(wrong: np.ndarray, chance: np.ndarray) -> float:
    """The mean gap between stated and observed chance, over equal bins."""
    bins = np.minimum(chance * BINS, BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, chance - wrong)).sum() / len(wrong))


def scores(wrong: np.ndarray, finding: Finding) -> dict[str, object]:
    """The spread is a standard deviation over resamples of the images."""
    ranking, flagged, chance = finding.ranking, finding.flagged, finding.chance
    row: dict[str, object] = {"errors": int(wrong.sum()), "flagged": int(flagged.sum())}
    if wrong.any():
        samples = np.random.default_rng(0).integers(len(wrong), size=(RESAMPLES, len(wrong)))
        samples = samples[wrong[samples].any(axis=1)]
        row |= {
            "ap": average_precision_score(wrong, ranking),
            "ap_sd": np.std([average_precision_score(wrong[s], ranking[s]) for s in samples]),
            "auroc": roc_auc_score(wrong, ranking),
            "precision": (wrong & flagged).sum() / max(flagged.sum(), 1),
            "recall": flagged[wrong].mean(),
            "f1": f1(wrong, flagged),
            "f1_sd": np.std([f1(wrong[s], flagged[s]) for s in samples]),
        }
    if chance is not None:
        row |= {
            "expected_errors": chance.sum(),
            "calibration_error": calibration_error(wrong, chance),
        }
    return row | {"seconds": finding.seconds, "tuned": finding.tuned}
