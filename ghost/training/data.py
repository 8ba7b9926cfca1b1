"""The training data as one tensor, and the order in which each member sees it."""

import warnings
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor


@dataclass(frozen=True)
class Member:
    """One network of an ensemble. Its seed fixes its first weights and its order."""

    name: str
    seed: int
    rows: np.ndarray  # trained on
    scored: np.ndarray

    def batches(self, epoch: int, steps: int, size: int) -> np.ndarray:
        """Rows [steps, size]. It depends on the epoch alone, so a resumed run sees the same."""
        shuffled = np.random.default_rng([self.seed, epoch]).permutation(self.rows)
        return np.resize(shuffled, (steps, size))


class Data:
    """`values` is uint8 [N, side, side, channels] or standardised features [N, D]."""

    def __init__(
        self,
        values: np.ndarray,
        labels: np.ndarray,
        classes: int,
        device: torch.device,
        ghost: bool | np.ndarray = True,
    ) -> None:
        self.classes, self.device = classes, device
        with warnings.catch_warnings(action="ignore"):  # that a read-only map is not writable
            self.values = torch.from_numpy(values)
        if device.type == "cuda" and values.nbytes < torch.cuda.mem_get_info(device)[0] / 3:
            self.values = self.values.to(device)
        self.labels = torch.tensor(labels, device=device)
        self.ghost = ghost if isinstance(ghost, bool) else torch.tensor(ghost, device=device)

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one input, channels first."""
        return self.values.shape[-1], *self.values.shape[1:-1]

    def inputs(self, rows: Tensor) -> Tensor:
        """The batch for rows [B, members], with the members side by side. Pixels are in 0..1."""
        values = self.values.index_select(0, rows.flatten().to(self.values.device)).to(self.device)
        if values.dim() == 2:
            return values.view(len(rows), -1).float()
        pixels = values.unflatten(0, rows.shape).permute(0, 2, 3, 1, 4).flatten(3)
        return pixels.float().div_(255).permute(0, 3, 1, 2)

    def ghost_of(self, rows: Tensor) -> bool | Tensor:
        return self.ghost if isinstance(self.ghost, bool) else self.ghost[rows.flatten()]
