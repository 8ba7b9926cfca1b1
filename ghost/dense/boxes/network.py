"""A detector of two small stages on patch tokens: centres on a fine grid, then each box refined.

Neither stage knows classes, so a rare class borrows from all the others.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ghost.dense.boxes.exemplars import Exemplars
from ghost.dense.boxes.tensors import bin_weights, boxes_around, centres_and_sides, middles, pooled
from ghost.devices.precision import best_dtype

FINE = 2  # cells along a patch's side
WIDTH, DILATIONS = 64, (1, 2, 1)
DETAIL_CHANNELS, BINS, REFINER_WIDTH = 16, 8, 128
VIEW = 1.6  # times a box's sides, is what the refiner sees


class Maps(NamedTuple):
    centres: Tensor  # [B, fine rows, fine columns]: the logit that an object's centre is here
    boxes: Tensor  # [B, fine rows, fine columns, 4]: that object's box
    details: Tensor  # [B, rows, channels, columns], for the refiner
    inside: Tensor  # [B, rows, columns]: the logit that the patch lies in a box


def network_dtype(device: torch.device) -> torch.dtype:
    """Half precision without bfloat16 would need its gradients scaled."""
    return torch.bfloat16 if best_dtype(device) == torch.bfloat16 else torch.float32


def _autocast(tokens: Tensor) -> torch.autocast:
    return torch.autocast(tokens.device.type, torch.bfloat16, tokens.dtype == torch.bfloat16)


class BoxNetwork(nn.Module):
    """Tokens are [B, rows, columns, channels] in `network_dtype`, and boxes are in patches."""

    usual_log_side: Tensor

    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        self.embed, self.embed_edges = nn.Linear(channels, WIDTH), nn.Linear(4, WIDTH, bias=False)
        self.convolutions = nn.ModuleList(
            nn.Conv2d(WIDTH, WIDTH, 3, padding=dilation, dilation=dilation)
            for dilation in DILATIONS
        )
        self.locate = nn.Linear(WIDTH, 5 * FINE**2 + 1)
        self.detail = nn.Linear(WIDTH, DETAIL_CHANNELS)
        self.view = nn.Linear(BINS**2 * (DETAIL_CHANNELS + 2) + 2, REFINER_WIDTH)
        self.mix, self.correct = (
            nn.Linear(REFINER_WIDTH, REFINER_WIDTH),
            nn.Linear(REFINER_WIDTH, 5),
        )
        self.exemplars = Exemplars(channels, classes)
        self.register_buffer("usual_log_side", torch.zeros(()))
        with torch.no_grad():
            for last in (self.locate, self.correct):
                last.weight.mul_(0.1)
                last.bias.zero_()
            self.locate.bias[:-1:5] = -3  # centres are rare

    def embedded(self, tokens: Tensor, edges: Tensor) -> Tensor:
        with _autocast(tokens):
            return self.embed(tokens) + self.embed_edges(edges)

    def forward(self, hidden: Tensor, is_image: Tensor | float = 1.0) -> Maps:
        """Take what `embedded` gave. `is_image` is 0 where a grid was padded."""
        with _autocast(hidden):
            hidden = hidden * is_image
            for convolution in self.convolutions:
                step = convolution(hidden.relu().permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
                hidden = hidden + step * is_image
            hidden = hidden.relu()
            located, details = self.locate(hidden).float(), self.detail(hidden) * is_image
        cells = _finer(located[..., :-1])
        down, across = (middles(count, cells) / FINE for count in cells.shape[1:3])
        places = torch.stack(torch.meshgrid(across, down, indexing="xy"), -1)
        sides = (cells[..., 3:] + self.usual_log_side).clamp(-2, 5).exp()
        boxes = boxes_around(places + cells[..., 1:3] * sides.detach().sqrt() / 2, sides)
        return Maps(cells[..., 0], boxes, details.mT.contiguous(), located[..., -1])

    def refine(self, tokens: Tensor, maps: Maps, boxes: Tensor) -> tuple[Tensor, Tensor]:
        """Return how well each of [B, N, 4] boxes fits an object, as a logit, and a better box."""
        centres, sides = centres_and_sides(boxes)
        views = boxes_around(centres, sides * VIEW)
        down, across = bin_weights(views, tokens.shape[1], tokens.shape[2], BINS)
        with _autocast(tokens):
            strips = down.flatten(1, 2) @ maps.details.flatten(2)
            details = strips.view(*boxes.shape[:2], -1, across.shape[-1]) @ across.mT
            seen = details.flatten(2), *_likeness_maps(tokens, boxes, down, across), sides.log()
            hidden = self.view(torch.cat([part.to(tokens.dtype) for part in seen], -1)).relu()
            output = self.correct(hidden + self.mix(hidden).relu()).float()
        return output[..., 0], boxes + 0.3 * output[..., 1:] * sides.repeat(1, 1, 2)


def edges_of(tokens: Tensor) -> Tensor:
    """Return [rows, columns, 4]: each patch's likeness to its neighbours, low at an outline."""
    unit = functional.normalize(tokens.float(), dim=-1)
    across, down = (unit[:, 1:] * unit[:, :-1]).sum(-1), (unit[1:] * unit[:-1]).sum(-1)
    padded = [(across, (1, 0)), (across, (0, 1)), (down, (0, 0, 1, 0)), (down, (0, 0, 0, 1))]
    return 4 * torch.stack([functional.pad(*each) for each in padded], -1) - 2.5


def _finer(grid: Tensor) -> Tensor:
    return grid.unflatten(3, (FINE, FINE, -1)).transpose(2, 3).flatten(3, 4).flatten(1, 2)


def _likeness_maps(
    tokens: Tensor, boxes: Tensor, down: Tensor, across: Tensor
) -> tuple[Tensor, Tensor]:
    """Show in each view what is like the box's middle, and what sets that apart from the view.

    Nothing here is learnt, so it outlines an object of a kind that training never met.
    """
    weights = (down.sum(2)[..., None] * across.sum(2)[..., None, :]).flatten(2)
    flat, middle = tokens.flatten(1, 2), pooled(tokens, boxes).float()
    contrast = middle - (weights / weights.sum(-1, keepdim=True)) @ flat

    def likeness(query: Tensor) -> Tensor:
        return (query @ flat.mT).unflatten(2, tokens.shape[1:3])

    alike = likeness(middle / middle.square().sum(-1, keepdim=True).clamp(min=1))
    contrast = contrast / contrast.square().sum(-1, keepdim=True).clamp(min=4)
    apart = (likeness(contrast) - (contrast * middle).sum(-1)[..., None, None] + 1).clamp(-2, 2)
    return 4 * (down @ alike @ across.mT).flatten(2), 2 * (down @ apart @ across.mT).flatten(2)
