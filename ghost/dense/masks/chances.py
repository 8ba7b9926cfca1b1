"""The chance that a suspect region or mask is a fault.

The weights follow logistic regressions on faults that were planted in six sets, which
docs/masks.md names.
"""

import numpy as np
import pyarrow as pa
from scipy.special import expit, logit

from ghost.dense.base import Observations
from ghost.dense.masks.habits import Confusions
from ghost.dense.masks.regions import FAR, MEASURES

HIGHEST = 0.99  # a chance of 1 stands for a fact
# Networks are surer on some sets than on others, so scores are measured from the set's own: the
# image at this quantile is taken to be sound, and to have these log odds.
SOUND_QUANTILE, SOUND_LOG_ODDS = 0.7, -3.8
# For a set with hardly a disagreement, and for one in which most images have a fault.
OFFSETS = -22.5, -12
# The shares of faulty images at which the weights were fitted.
REGION_RATE, PLACEMENT_RATE = 0.1, 0.02
PRIOR_IMAGES = 20  # that have those rates, beside the set's own
RATE_SHIFTS = -1.0, 0.5  # how far a set's own rate may move the log odds
WELL_PLACED_QUANTILE, MISFIT_FLOOR = 0.75, 0.02
MUTUAL_FROM = 0.15  # with fewer mutual misses, most of what is drawn is right: it is no stray mask


def region_chances(observations: Observations, confusions: Confusions) -> np.ndarray:
    """Return one for each of the candidates. It is 0 where either class was not learnt."""
    candidates, is_learnt = observations["candidates"], confusions.learnt_classes()
    if not len(candidates):
        return np.zeros(0)
    rows, labels, suggested = (candidates[n].to_numpy() for n in ("row", "label", "suggested"))
    is_believed = is_learnt[labels] & is_learnt[suggested]
    scores = np.where(is_believed, _region_scores(candidates, confusions), -np.inf)
    highest = np.full(confusions.drawn.shape[0], -np.inf)
    np.maximum.at(highest, rows, scores)
    highest = highest[observations["placements"]["row"].to_numpy()]
    sound = np.quantile(highest, SOUND_QUANTILE, method="lower")
    offset = np.clip(SOUND_LOG_ODDS - sound, *OFFSETS)
    return HIGHEST * expit(scores + offset + _rate_shift(highest + offset, REGION_RATE))


def placement_chances(placements: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """Return for each mask the chance that it is shifted, and that it is otherwise misplaced."""
    misfit, shifted, repainted = (
        np.log(placements[f"{way}misfit"].to_numpy() + MISFIT_FLOOR)
        for way in ("", "shifted_", "repainted_")
    )
    median, sound = np.quantile(misfit, [0.5, WELL_PLACED_QUANTILE])
    # Where a network often fails, or a mask is one blob, a fit or a misfit may be an accident.
    spread = sound - median
    regions = np.log(placements["regions"].to_numpy().clip(1, 10))
    gain = np.log((misfit - shifted).clip(min=0) + 0.05)
    distance = np.log1p(placements["cells_shifted"].to_numpy().clip(max=FAR))
    mutual = placements["mutual_misses"].to_numpy()
    unexplained = np.minimum(shifted, repainted) - sound
    # Another image's mask fits best somewhere else, or else far worse than any sound one.
    strays = np.logaddexp(1.5 * unexplained + 5 * distance, 8 * unexplained.clip(max=1.4) + 1)
    log_odds = (
        2.4 * gain + 3.3 * distance - 2.4 * (shifted - sound) + 1.7 * regions - 5 * spread - 4.8,
        strays + 0.6 * np.log(mutual + MISFIT_FLOOR) + 2.4 * regions - 3 * spread - 12,
    )
    is_shifted, is_other = (expit(x + _rate_shift(x, PLACEMENT_RATE)) for x in log_odds)
    is_other *= (mutual / MUTUAL_FROM).clip(max=1) ** 2
    return HIGHEST * is_shifted, HIGHEST * is_other * (1 - is_shifted)


def _region_scores(candidates: pa.Table, confusions: Confusions) -> np.ndarray:
    surprise, margin, core = (
        candidates[name].to_numpy().astype(float).clip(min=0) for name in MEASURES[1:]
    )
    commonness = np.log(confusions.commonness(candidates) + 0.003)
    return 4.5 * np.log1p(surprise) + 2.5 * np.log1p(margin) + 2.3 * core - 0.8 * commonness


def _rate_shift(log_odds: np.ndarray, fitted_rate: float) -> float:
    """Move the images' log odds to the set's own rate of faults, which EM finds."""
    shift = 0.0
    for _ in range(30):
        faults = expit(log_odds + shift).sum() + PRIOR_IMAGES * fitted_rate
        rate = faults / (len(log_odds) + PRIOR_IMAGES)
        shift = float(np.clip(logit(rate) - logit(fitted_rate), *RATE_SHIFTS))
    return shift
