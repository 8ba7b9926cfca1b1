"""Batches of token grids, with what the first stage should make of each."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ghost.dense.boxes.network import FINE
from ghost.dense.boxes.tensors import centres_and_sides, middles

PATCHES_A_BATCH, MOST_IMAGES_A_BATCH = 2_700, 5
MOST_PATCHES_UNCUT, WINDOW = 1_400, 32
MOST_BARE_SHARE = 0.25  # as many as this share of the boxed images, since some were forgotten


class Example(NamedTuple):
    tokens: Tensor  # [rows, columns, channels]
    edges: Tensor
    boxes: Tensor  # [boxes, 4], in patches
    ignored: Tensor


class Batch(NamedTuple):
    tokens: Tensor
    edges: Tensor
    boxes: Tensor  # [B, most boxes, 4], padded with empty ones
    counts: Tensor  # [B]
    limits: Tensor  # [B, 1, 2]: each grid's own columns and rows
    is_image: Tensor  # [B, rows, columns, 1]
    inside: Tensor  # [B, rows, columns]: 1 in a box
    centres: Tensor  # [B, fine rows, fine columns]: a bell around each box's centre
    owners: Tensor  # the same shape: whose bell it is
    is_taught: Tensor  # the same shape: 0 in padding and in ignored regions


def batches(examples: Sequence[Example], dtype: torch.dtype, seed: int) -> Iterator[Batch]:
    """Yield batches without end. Grids of one shape go together, which saves padding."""
    random = np.random.default_rng(seed)
    shapes = np.array([example.tokens.shape[:2] for example in examples])
    patches = np.median(shapes.prod(axis=1))
    patches = patches if patches <= MOST_PATCHES_UNCUT else WINDOW**2
    size = min(max(2, round(PATCHES_A_BATCH / patches)), MOST_IMAGES_A_BATCH)
    has_boxes = np.array([len(example.boxes) > 0 for example in examples])
    boxed, bare = np.flatnonzero(has_boxes), np.flatnonzero(~has_boxes)
    while True:
        rows = np.append(boxed, random.permutation(bare)[: int(MOST_BARE_SHARE * len(boxed))])
        aspects = np.log(shapes[rows, 1] / shapes[rows, 0]) + random.normal(0, 0.05, len(rows))
        runs = np.array_split(rows[aspects.argsort()], max(1, len(rows) // size))
        for run in random.permutation(len(runs)):
            yield _batch([_window(examples[row], random) for row in runs[run]], dtype)


def _window(example: Example, random: np.random.Generator) -> Example:
    """Cut a large grid to a window, which mostly holds a box."""
    limits = np.array(example.tokens.shape[1::-1])
    if limits.prod() <= MOST_PATCHES_UNCUT:
        return example
    sides, spot = np.minimum(limits, WINDOW), random.random(2) * limits
    if len(example.boxes) and random.random() < 0.75:
        spot = (
            centres_and_sides(example.boxes[random.integers(len(example.boxes))])[0].cpu().numpy()
        )
    left, top = low = (spot - random.random(2) * sides).clip(0, limits - sides).round().astype(int)
    corner, far = (example.boxes.new_tensor([*pair, *pair]) for pair in (low, sides))
    boxes = example.boxes - corner
    cut = torch.minimum(boxes.clamp(min=0), far)
    is_kept = centres_and_sides(cut)[1].prod(-1) > 0.5 * centres_and_sides(boxes)[1].prod(-1)
    window = slice(top, top + sides[1]), slice(left, left + sides[0])
    ignored = torch.cat([example.ignored - corner, cut[~is_kept]])
    return Example(example.tokens[window], example.edges[window], cut[is_kept], ignored)


def _batch(examples: Sequence[Example], dtype: torch.dtype) -> Batch:
    rows, columns = (max(example.tokens.shape[axis] for example in examples) for axis in (0, 1))
    first = examples[0]
    tokens, edges, is_image = (
        first.tokens.new_zeros(len(examples), rows, columns, channels, dtype=dtype)
        for channels in (first.tokens.shape[2], 4, 1)
    )
    for number, example in enumerate(examples):
        place = number, slice(example.tokens.shape[0]), slice(example.tokens.shape[1])
        tokens[place], edges[place], is_image[place] = example.tokens, example.edges, 1
    one_empty = first.boxes.new_zeros(1, 4)
    boxes = pad_sequence([one_empty, *(e.boxes for e in examples)], batch_first=True)[1:]
    ignored = pad_sequence([one_empty, *(e.ignored for e in examples)], batch_first=True)[1:]
    counts = boxes.new_tensor([len(example.boxes) for example in examples])
    limits = boxes.new_tensor([[example.tokens.shape[1::-1]] for example in examples])
    centres, owners = _bells(boxes, rows * FINE, columns * FINE)
    is_taught = is_image[..., 0].repeat_interleave(FINE, 1).repeat_interleave(FINE, 2).float()
    is_taught *= ~_covered(ignored * FINE, rows * FINE, columns * FINE, 0) | (centres > 0.2)
    inside = _covered(boxes, rows, columns, 0.5).float()
    return Batch(tokens, edges, boxes, counts, limits, is_image, inside, centres, owners, is_taught)


def _bells(boxes: Tensor, rows: int, columns: int) -> tuple[Tensor, Tensor]:
    """A bell widens with the root of its box's side, or large objects would drown small ones."""
    centres, sides = centres_and_sides(boxes)
    spread = (0.3 * sides.sqrt()).clamp(min=0.2)

    def along(axis: int, count: int) -> Tensor:
        places = middles(count, boxes)[:, None] / FINE
        squares = ((places - centres[:, None, :, axis]) / spread[:, None, :, axis]).square()
        bell = (-0.5 * (squares - squares.amin(1, keepdim=True)).clamp(max=40)).exp()
        return bell * (sides[:, None, :, axis] > 0)

    heights, owners = (along(1, rows)[:, :, None] * along(0, columns)[:, None]).max(-1)
    return heights, owners


def _covered(boxes: Tensor, rows: int, columns: int, least_reach: float) -> Tensor:
    centres, sides = centres_and_sides(boxes)
    reach = (sides / 2).clamp(min=least_reach) * (sides > 0)
    across, down = (
        ((middles(count, boxes) - centres[..., axis, None]).abs() < reach[..., axis, None]).float()
        for axis, count in enumerate((columns, rows))
    )
    return down.mT @ across > 0
