"""Counts of verdicts, and the estimated number of wrong labels with its interval."""

from typing import Any

import numpy as np

from ghost.analysis.verdicts import VERDICTS, Verdicts

# The interval allows for chance, and for all the odds being off by this factor either way.
ODDS_FACTOR = 2.0
UNSEEN = 0.1  # more errors, of which the images show nothing
DEVIATIONS = 1.645


def estimates(
    verdicts: Verdicts, groups: np.ndarray, names: list[str]
) -> dict[str, dict[str, Any]]:
    """For each name; `groups` holds each row's position in `names`."""

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(groups, values, len(names))

    p = verdicts.p_wrong * verdicts.judged
    images, judged, chance = (
        total(np.ones(len(p))),
        total(verdicts.judged),
        np.sqrt(total(p * (1 - p))),
    )
    low, high = (total(f * p / (1 - p + f * p)) for f in (1 / ODDS_FACTOR, ODDS_FACTOR))
    high *= 1 + UNSEEN
    low, high = np.floor(low - DEVIATIONS * chance), np.ceil(high + DEVIATIONS * chance)
    counts = {name: total(verdicts.verdict == number) for number, name in enumerate(VERDICTS)}
    expected, recognised = total(p), total(verdicts.recognised)
    return {
        name: {
            "images": int(images[i]),
            "verdicts": {verdict: int(count[i]) for verdict, count in counts.items()},
            "estimated_wrong": round(float(expected[i]), 2),
            "interval": [int(max(low[i], 0)), int(min(high[i], judged[i]))],
            "held_out_accuracy": round(recognised[i] / images[i], 4) if images[i] else None,
        }
        for i, name in enumerate(names)
    }
