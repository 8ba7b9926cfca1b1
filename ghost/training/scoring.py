"""What a trained member says of each image."""

import numpy as np
import torch

from ghost.errors import GhostError
from ghost.files.runs import KEPT_CLASSES, Scores
from ghost.kernels import hom_distance
from ghost.training.data import Data
from ghost.training.loop import Trained

ROWS_AT_ONCE = {"cpu": 128, "cuda": 1024}


@torch.no_grad()
def score(trained: Trained, data: Data) -> list[Scores]:
    members, size = trained.members, ROWS_AT_ONCE[data.device.type]
    # Members may score different numbers of rows: pad to the longest and cut afterwards.
    longest, kept = max(len(m.scored) for m in members), min(KEPT_CLASSES, data.classes)
    all_rows = torch.from_numpy(np.stack([np.resize(m.scored, longest) for m in members], axis=1))
    shape = len(members), longest
    arrays: dict[str, np.ndarray] = {
        "label_distance": np.empty(shape, np.float32),
        "ghost_distance": np.empty(shape, np.float32),
        "ghost_class": np.empty(shape, np.int32),
        "nearest_distances": np.empty((*shape, kept), np.float16),
        "nearest_classes": np.empty((*shape, kept), np.uint16),
    }
    for start in range(0, longest, size):
        rows = all_rows[start : start + size].to(data.device)
        distances = hom_distance(trained.predict(data.inputs(rows))).unflatten(0, rows.shape)
        labels = data.labels[rows][..., None]
        results = (
            distances.gather(2, labels)[..., 0],
            *distances.scatter(2, labels, torch.inf).min(2),
            *distances.topk(kept, largest=False),
        )
        for array, result in zip(arrays.values(), results, strict=True):
            array[:, start : start + size] = result.transpose(0, 1).cpu().numpy()
    if not np.isfinite(arrays["label_distance"] + arrays["ghost_distance"]).all():
        raise GhostError("the trained network gives NaN distances; try a lower learning rate")
    return [
        Scores(member.scored, **{name: a[i, : len(member.scored)] for name, a in arrays.items()})
        for i, member in enumerate(members)
    ]
