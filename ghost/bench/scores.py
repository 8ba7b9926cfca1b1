"""How well a method's ranking and flags match the known errors."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.metrics import average_precision_score, roc_auc_score

from ghost.files.arrow import to_array

OURS = "ghost-loss"
SURE_ABOVE = 0.9
EQUAL_RECALL = 0.8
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

    @classmethod
    def of(cls, table: pa.Table, seconds: float | None = None) -> "Finding":
        """From an audit's table, or that of `check_labels`."""
        chance = to_array(table["p_wrong"].fill_null(0))
        return cls(
            chance, np.isin(to_array(table["verdict"]), ("wrong", "doubtful")), chance, seconds
        )

    def take(self, rows: np.ndarray) -> "Finding":
        chance = None if self.chance is None else self.chance[rows]
        return Finding(self.ranking[rows], self.flagged[rows], chance, self.seconds, self.tuned)


def f1(wrong: np.ndarray, flagged: np.ndarray) -> float:
    return float(2 * (wrong & flagged).sum() / max(wrong.sum() + flagged.sum(), 1))


def calibration_error(wrong: np.ndarray, chance: np.ndarray) -> float:
    """The mean gap between stated and observed chance, over equal bins."""
    bins = np.minimum(chance * BINS, BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, chance - wrong)).sum() / len(wrong))


def false_alarms_at(recall: float, wrong: np.ndarray, ranking: np.ndarray) -> int:
    """The right labels that one reads on the way to that share of the errors, ties included."""
    last = np.sort(ranking[wrong])[::-1][int(np.ceil(recall * wrong.sum())) - 1]
    return int((~wrong & (ranking >= last)).sum())


def scores(wrong: np.ndarray, finding: Finding) -> dict[str, Any]:
    """The spread is a standard deviation over resamples of the images."""
    ranking, flagged, chance = finding.ranking, finding.flagged, finding.chance
    row: dict[str, Any] = {"errors": int(wrong.sum()), "flagged": int(flagged.sum())}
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
            "false_alarms_at_80": false_alarms_at(EQUAL_RECALL, wrong, ranking),
        }
    if chance is not None:
        row |= {
            "expected_errors": chance.sum(),
            "calibration_error": calibration_error(wrong, chance),
            "above_90": int((chance > SURE_ABOVE).sum()),
            "wrong_above_90": int(wrong[chance > SURE_ABOVE].sum()),
        }
    return row | {"seconds": finding.seconds, "tuned": finding.tuned}
