"""What a trained member says of each image."""

import numpy as np
import torch

from ghost.errors import GhostError
from ghost.files.runs import KEPT_CLASSES, Scores
from ghost.kernels import hom_distance
from ghost.training.data import Data
from ghost.training.loop import Trained

ROWS_AT_ONCE = {"cpu": 256, "cuda": 1024}


@torch.no_grad()
def score(trained: Trained, data: Data) -> list[Scores]:
    members, size = trained.members, ROWS_AT_ONCE[data.device.type]
    # Members may score different numbers of rows: pad to the longest and cut afterwards.
    longest, kept = max(len(m.scored) for m in members), min(KEPT_CLASSES, data.classes)
    all_rows = torch.from_numpy(np.stack([np.resize(m.scored, longest) for m in members], axis=1))
    own, ghost = (np.empty((len(members), longest), np.float32) for _ in range(2))
    ghost_class = np.empty((len(members), longest), np.int32)
    near = np.empty((len(members), longest, kept), np.float16)
    near_class = np.empty((len(members), longest, kept), np.uint16)
    for start in range(0, longest, size):
        rows = all_rows[start : start + size].to(data.device)
        distances = hom_distance(trained.network(data.inputs(rows))).unflatten(0, rows.shape)
        labels = data.labels[rows][..., None]
        results = (
            distances.gather(2, labels)[..., 0],
            *distances.scatter(2, labels, torch.inf).min(2),
            *distances.topk(kept, largest=False),
        )
        for array, result in zip((own, ghost, ghost_class, near, near_class), results, strict=True):
            array[:, start : start + size] = result.transpose(0, 1).cpu().numpy()
    if not (np.isfinite(own).all() and np.isfinite(ghost).all()):
        raise GhostError("the trained network gives NaN distances; try a lower learning rate")
    arrays = own, ghost_class, ghost, near_class, near
    return [
        Scores(member.scored, *(array[i, : len(member.scored)] for array in arrays))
        for i, member in enumerate(members)
    ]
