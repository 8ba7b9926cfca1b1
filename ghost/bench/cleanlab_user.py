"""What a careful cleanlab user runs. As a program: LABELS.csv LABEL_COLUMN RESULT.npz."""

import sys
from pathlib import Path

import numpy as np
import pyarrow.csv
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.preprocessing import scale

from ghost.bench.scores import Finding
from ghost.features.checkpoint import PHOTO_BACKBONE

BATCH = 8  # larger ones are slower on a CPU
INVERSE_PENALTY = 0.01


def features_of(files: list[Path]) -> np.ndarray:
    import torch
    from transformers import AutoImageProcessor, AutoModel

    prepare = AutoImageProcessor.from_pretrained(PHOTO_BACKBONE)
    model = AutoModel.from_pretrained(PHOTO_BACKBONE)
    parts = []
    with torch.inference_mode():
        for start in range(0, len(files), BATCH):
            pictures = [Image.open(file).convert("RGB") for file in files[start : start + BATCH]]
            parts.append(model(**prepare(pictures, return_tensors="pt")).pooler_output.numpy())
    return np.concatenate(parts)


def one_run(labels: np.ndarray, features: np.ndarray) -> Finding:
    """5-fold logistic regression, then cleanlab's scores and its filter."""
    model, inputs = LogisticRegression(C=INVERSE_PENALTY), scale(features.astype(np.float32))
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    predicted = cross_val_predict(model, inputs, labels, cv=folds, method="predict_proba")
    flagged = find_label_issues(labels, predicted, n_jobs=1)
    return Finding(1 - get_label_quality_scores(labels, predicted), flagged)


def main(table: str, column: str, result: str) -> None:
    rows = pyarrow.csv.read_csv(table).to_pydict()
    labels = np.unique(rows[column], return_inverse=True)[1]
    found = one_run(labels, features_of([Path(table).parent / path for path in rows["path"]]))
    np.savez(result, ranking=found.ranking, flagged=found.flagged)


if __name__ == "__main__":
    main(*sys.argv[1:])
