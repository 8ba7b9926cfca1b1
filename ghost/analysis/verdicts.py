"""From chances to verdicts. Arrays of chances are [rows, C], with the given label first."""

import numpy as np

VERDICTS = ("ok", "wrong", "ambiguous", "no_class", "not_judged")
OK, WRONG, AMBIGUOUS, NO_CLASS, NOT_JUDGED = range(len(VERDICTS))

WRONG_ABOVE = 0.5
RIVAL_FITS_FROM = 0.3
NEARER_TO_A_MISS = 0.5  # half-way from the hit zone to the miss zone
SURE_FROM = 0.9
FEWEST_EXAMPLES = 3
SMALL_CLASS = 30
BARELY_ABOVE_CHANCE = 0.15


def chance_wrong(with_label: np.ndarray) -> np.ndarray:
    """Summed over the rivals, since 1 minus the label's chance loses the small values."""
    return with_label[:, 1:].sum(axis=1, dtype=np.float64).clip(0, 1)


def best_rival(candidates: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest class other than the label, and its chance."""
    rows, column = np.arange(len(chances)), 1 + chances[:, 1:].argmax(axis=1)
    return candidates[rows, column], chances[rows, column]


def fits_no_class(
    from_image: np.ndarray, misfit: np.ndarray, isolation: np.ndarray, is_train: np.ndarray
) -> np.ndarray:
    """Missed by every class, and an outlier too: noisy labels alone make every class fit badly."""

    def is_outlier(values: np.ndarray, ranges: float) -> np.ndarray:
        low, high = np.quantile(values[is_train], [0.25, 0.75])
        return values > high + ranges * (high - low)

    missed = (misfit > NEARER_TO_A_MISS) & (is_outlier(misfit, 2) | is_outlier(isolation, 1.5))
    # Far from all training images, a judge's opinion is a guess.
    guessed = is_outlier(isolation, 3) & (from_image.max(axis=1) < SURE_FROM)
    return (missed & (from_image[:, 0] < 0.5)) | guessed


def recognised_shares(
    labels: np.ndarray, from_image: np.ndarray, is_train: np.ndarray, classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each class's training images, and the share of them in which the judges see their label."""
    examples = np.bincount(labels[is_train], minlength=classes)
    recognised = np.bincount(labels[is_train & (from_image.argmax(axis=1) == 0)], minlength=classes)
    return examples, recognised / examples.clip(min=1)


def learnt_nothing(examples: np.ndarray, recognised: np.ndarray) -> bool:
    """The judges do little better than guessing, as with features in the wrong order."""
    shares = recognised[examples >= FEWEST_EXAMPLES]
    return len(shares) > 1 and shares.mean() < BARELY_ABOVE_CHANCE + (
        1 - BARELY_ABOVE_CHANCE
    ) / len(shares)


def unlearnt_classes(examples: np.ndarray, recognised: np.ndarray) -> np.ndarray:
    """Classes so rare or so seldom recognised that doubt about one image means nothing."""
    needed = np.where(examples < SMALL_CLASS, 0.5, 0.25)
    return (examples < FEWEST_EXAMPLES) | (recognised < needed)


def decide(
    p_wrong: np.ndarray, rival_fit: np.ndarray, no_class: np.ndarray, not_judged: np.ndarray
) -> np.ndarray:
    """Positions in VERDICTS."""
    conditions = [not_judged, no_class, p_wrong > WRONG_ABOVE, rival_fit >= RIVAL_FITS_FROM]
    return np.select(conditions, [NOT_JUDGED, NO_CLASS, WRONG, AMBIGUOUS], OK)


def recovery(p_wrong: np.ndarray, planted: np.ndarray) -> dict[str, int]:
    """How many planted errors are called wrong, and how far down the list they lie."""
    ranks = 1 + np.flatnonzero(planted[np.argsort(-p_wrong, kind="stable")])
    median, ninetieth = np.quantile(ranks, [0.5, 0.9], method="inverted_cdf")
    return {
        "planted": len(ranks),
        "found": int((p_wrong[planted] > WRONG_ABOVE).sum()),
        "median_rank": int(median),
        "ninetieth_percentile_rank": int(ninetieth),
        "images": len(p_wrong),
    }
