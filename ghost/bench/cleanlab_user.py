"""What a careful cleanlab user runs. As a program: LABELS.csv LABEL_COLUMN RESULT.npz DTYPE."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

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

NAME = "cleanlab"
SIDE = 224
BATCH = 8  # larger ones are slower on a CPU
INVERSE_PENALTY = 0.01
GROCERY_INVERSE_PENALTY = 0.1  # like the pooling and the whole picture, chosen for its AP


def pooled(output: Any) -> Any:
    """The class token and the mean patch, from transformers' output."""
    import torch

    return torch.cat([output.pooler_output, output.last_hidden_state[:, 1:].mean(1)], 1)


def features_of(files: list[Path], dtype: str) -> np.ndarray:
    import torch
    from transformers import AutoImageProcessor, AutoModel

    # Without AMX, PyTorch's fused attention is the slower one in bfloat16.
    is_plain = dtype == "bfloat16" and not torch.cpu._is_amx_tile_supported()
    options: dict[str, Any] = {
        "dtype": getattr(torch, dtype),
        "attn_implementation": "eager" if is_plain else None,
    }
    whole: dict[str, Any] = {"size": {"height": SIDE, "width": SIDE}, "do_center_crop": False}
    prepare = AutoImageProcessor.from_pretrained(PHOTO_BACKBONE, **whole)
    model = AutoModel.from_pretrained(PHOTO_BACKBONE, **options)
    features = np.empty((len(files), 2 * model.config.hidden_size), np.float32)
    with torch.inference_mode():
        for start in range(0, len(files), BATCH):
            pictures = [Image.open(file).convert("RGB") for file in files[start : start + BATCH]]
            inputs = prepare(pictures, return_tensors="pt").to(model.dtype)
            features[start : start + BATCH] = pooled(model(**inputs)).float().numpy()
    return features


def one_run(
    labels: np.ndarray, features: np.ndarray, inverse_penalty: float = INVERSE_PENALTY
) -> Finding:
    """5-fold logistic regression, then cleanlab's scores and its filter."""
    model, inputs = LogisticRegression(C=inverse_penalty), scale(features.astype(np.float32))
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    predicted = cross_val_predict(model, inputs, labels, cv=folds, method="predict_proba")
    flagged = find_label_issues(labels, predicted, n_jobs=1)
    return Finding(1 - get_label_quality_scores(labels, predicted), flagged)


def files_of(table: str) -> list[Path]:
    return [Path(table).parent / path for path in pyarrow.csv.read_csv(table)["path"].to_pylist()]


def check_table(
    table: str, column: str, result: str, embed: Callable[[list[Path]], np.ndarray]
) -> None:
    labels = np.unique(pyarrow.csv.read_csv(table)[column].to_pylist(), return_inverse=True)[1]
    found = one_run(labels, embed(files_of(table)), GROCERY_INVERSE_PENALTY)
    np.savez(result, ranking=found.ranking, flagged=found.flagged)


if __name__ == "__main__":
    table, column, result, dtype = sys.argv[1:]
    check_table(table, column, result, partial(features_of, dtype=dtype))
