"""A whole image as a grid of DINOv2's patch tokens, in its own aspect ratio and at any size."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ghost.features.backbone import load_backbone
from ghost.features.checkpoint import Checkpoint, Unusable
from ghost.features.dinov2 import Dinov2
from ghost.images.squares import as_image

DEPTHS = 0.25, 0.5, 0.75, 1.0  # of the blocks whose tokens are kept
# Attention grows with the square of the patches, so a larger grid is seen in overlapping tiles.
MOST_PATCHES_AT_ONCE, TILE, TILE_MARGIN = 1_400, 32, 2


def grid_of(width: int, height: int, patches: int) -> tuple[int, int]:
    """Return the rows and columns of about this many patches, in the image's aspect ratio."""
    scale = math.sqrt(patches / (width * height))
    rows, columns = (min(max(1, round(side * scale)), patches) for side in (height, width))
    return rows, columns


class PatchTokens:
    """A frozen DINOv2 that gives a vector for each patch. Threads may share it."""

    def __init__(
        self, checkpoint: Checkpoint, device: torch.device, depths: Sequence[float] = DEPTHS
    ) -> None:
        self.backbone = load_backbone(checkpoint, 224, device)
        if not isinstance(self.backbone.forward, Dinov2):
            raise Unusable(checkpoint.name, "only DINOv2 gives patch tokens")
        self.model = self.backbone.forward
        self.blocks = {math.ceil(len(self.model.blocks) * depth) for depth in depths}

    @torch.no_grad()
    def __call__(self, pixels: np.ndarray, rows: int, columns: int) -> Tensor:
        """Return float32 [rows, columns, channels], from uint8 [height, width, 1 or 3]."""
        patch = self.model.patch
        image = as_image(pixels).resize((columns * patch, rows * patch), Image.Resampling.BICUBIC)
        scaled = self.backbone.processor(np.array(image.convert("RGB"))[None])["pixel_values"]
        scaled = scaled.to(self.backbone.device)
        if rows * columns <= MOST_PATCHES_AT_ONCE:
            return self.model.patch_tokens(scaled, self.blocks)[0]
        grid = None
        for (seen_y, kept_y), (seen_x, kept_x) in product(tiles(rows), tiles(columns)):
            in_pixels = (slice(s.start * patch, s.stop * patch) for s in (seen_y, seen_x))
            tile = self.model.patch_tokens(scaled[:, :, *in_pixels], self.blocks)[0]
            grid = tile.new_empty(rows, columns, tile.shape[2]) if grid is None else grid
            grid[seen_y, seen_x][kept_y, kept_x] = tile[kept_y, kept_x]
        assert grid is not None
        return grid


def tiles(patches: int) -> Iterator[tuple[slice, slice]]:
    """Along one side: the patches that each tile sees, and those of its own that are kept."""
    count = max(1, math.ceil((patches - 2 * TILE_MARGIN) / (TILE - 2 * TILE_MARGIN)))
    for tile in range(count):
        first, last = patches * tile // count, patches * (tile + 1) // count
        start, stop = max(0, first - TILE_MARGIN), min(patches, last + TILE_MARGIN)
        yield slice(start, stop), slice(first - start, last - start)
