"""cleanlab's scores of segmentation, on our held-out chances and tuned on the truth."""

from typing import Any

import numpy as np
from cleanlab.segmentation.rank import get_label_quality_scores
from sklearn.metrics import average_precision_score

from ghost.dense.masks.cells import VOID

SETTINGS: list[dict[str, Any]] = [
    *({"method": "softmin", "temperature": t} for t in (0.001, 0.01, 0.03, 0.1, 0.3, 1, 10)),
    *({"method": "num_pixel_issues", "downsample": factor, "n_jobs": 1} for factor in (2, 4)),
]


def tuned_cleanlab(
    labels: np.ndarray, chances: np.ndarray, is_faulty: np.ndarray
) -> dict[str, Any]:
    """Return its best average precision, and the settings that gave it.

    Args:
        labels: [images, height, width]. It knows no void, so there the labels are made right.
        chances: [images, classes, height, width].
    """
    is_void, classes = labels == VOID, np.arange(chances.shape[1])[:, None, None]
    labels = np.where(is_void, chances.argmax(1), labels)
    chances = np.where(is_void[:, None], labels[:, None] == classes, chances)
    tried = []
    for settings in SETTINGS:
        quality = get_label_quality_scores(labels, chances, verbose=False, **settings)[0]
        name = ", ".join(f"{key}={value}" for key, value in settings.items() if key != "n_jobs")
        tried.append({"ap": average_precision_score(is_faulty, -quality), "tuned": name})
    return max(tried, key=lambda scores: scores["ap"])
