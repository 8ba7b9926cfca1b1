"""The network that gives each cell of an image a class."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ghost.dense.masks.cells import CELLS_A_PATCH, CELLS_A_SIDE
from ghost.devices.precision import best_dtype

WIDTH, DETAILS = 80, 8


class MaskNetwork(nn.Module):
    """A patch says which classes it holds, and a few details for each cell say where.

    All classes share the details, so a rare one has few weights of its own to learn.
    """

    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        self.narrow = nn.Linear(channels, WIDTH)
        self.context = nn.Linear(9 * WIDTH, WIDTH)  # a 3 x 3 convolution, as a matrix for Muon
        self.details = nn.Linear(WIDTH, CELLS_A_PATCH * DETAILS)
        self.of_patch = nn.Linear(WIDTH, classes)
        self.of_details = nn.Linear(DETAILS, classes, bias=False)

    @property
    def classes(self) -> int:
        return self.of_patch.out_features

    def forward(self, tokens: Tensor, cells: slice = slice(None)) -> Tensor:
        """Return logits [B, rows, columns, cells, classes], from [B, rows, columns, channels]."""
        is_half = best_dtype(tokens.device) == torch.bfloat16
        with torch.autocast(tokens.device.type, torch.bfloat16, enabled=is_half):
            alone = self.narrow(tokens.to(torch.bfloat16 if is_half else torch.float32)).relu()
            kernel = self.context.weight.view(WIDTH, 3, 3, WIDTH).permute(0, 3, 1, 2)
            around = functional.conv2d(alone.permute(0, 3, 1, 2), kernel, self.context.bias, 1, 1)
            hidden = alone + around.relu().permute(0, 2, 3, 1)
            weight, bias = (
                part.unflatten(0, (CELLS_A_PATCH, DETAILS))[cells].flatten(0, 1)
                for part in (self.details.weight, self.details.bias)
            )
            details = functional.linear(hidden, weight, bias).unflatten(3, (-1, DETAILS))
            return (self.of_patch(hidden)[:, :, :, None] + self.of_details(details)).float()

    @torch.no_grad()
    def chances(self, tokens: Tensor) -> np.ndarray:
        """Return float32 [classes, height, width] over the cells of one image."""
        by_cell = self(tokens[None])[0].unflatten(2, (CELLS_A_SIDE, CELLS_A_SIDE))
        return by_cell.permute(4, 0, 2, 1, 3).flatten(3).flatten(1, 2).softmax(0).cpu().numpy()
