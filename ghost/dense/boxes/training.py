"""Training the box network of one fold, in a bounded number of steps."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from ghost.dense.boxes.muon import Muon
from ghost.dense.boxes.network import BoxNetwork, Maps, network_dtype
from ghost.dense.boxes.targets import Batch, Example, batches
from ghost.dense.boxes.tensors import boxes_around, centres_and_sides, clipped, iou

STEPS_BY_IMAGES = (0, 0), (50, 200), (100, 200), (300, 600)  # with more, it learns a set by heart
WARM_UP_STEPS, DECAYING_SHARE = 20, 0.7
DROPPED_CHANNELS, NOISE = 0.15, 0.4
JITTERED_BOXES, FOUND_BOXES = 24, 12  # that the refiner sees in each image
# What looks like an object and has no box may be a missing one. These bound its pull.
SURE_CENTRE, MAY_BE_MISSING = 0.3, 0.1


class Randomness:
    """All that a fold draws, from its own generator, since folds may share a process."""

    def __init__(self, seed: int, device: torch.device) -> None:
        self.generator, self.device = torch.Generator(device).manual_seed(seed), device
        self._noise = self.normal(0)

    def uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self.generator, device=self.device)

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self.generator, device=self.device)

    def noise_like(self, tensor: Tensor) -> Tensor:
        """Drawing it anew would cost as much as a layer, so it is cut from one long draw."""
        size = tensor.numel()
        if len(self._noise) < 2 * size:
            self._noise = self.normal(4 * size).to(tensor.dtype)
        start = int(self.uniform(1) * size)
        return self._noise[start : start + size].view(tensor.shape)


def train(network: BoxNetwork, examples: Sequence[Example], seed: int) -> None:
    """Fit both stages at once. At least one example must have a box."""
    device = examples[0].tokens.device
    dtype, random = network_dtype(device), Randomness(seed, device)
    sides = centres_and_sides(torch.cat([example.boxes for example in examples]))[1]
    network.usual_log_side.copy_(sides.log().median())
    network.convolutions.to(memory_format=torch.channels_last)
    layers = network.embed, *network.convolutions, network.view, network.mix
    optimiser = Muon(network, [layer.get_parameter("weight") for layer in layers], dtype)
    boxed = sum(len(example.boxes) > 0 for example in examples)
    image_counts, step_counts = np.transpose(STEPS_BY_IMAGES)
    steps = round(float(np.interp(boxed, image_counts, step_counts)))
    boxes_an_image = len(sides) / boxed
    for step, batch in enumerate(islice(batches(examples, dtype, seed), steps)):
        kept = random.uniform(len(batch.tokens), 1, 1, batch.tokens.shape[3]) > DROPPED_CHANNELS
        hidden = network.embedded(
            batch.tokens * (kept / (1 - DROPPED_CHANNELS)).to(dtype), batch.edges
        )
        deviation = hidden.detach()[:, ::4, ::4].float().std()
        maps = network(hidden + random.noise_like(hidden) * (NOISE * deviation), batch.is_image)
        loss = _map_loss(maps, batch, boxes_an_image) + _refiner_loss(network, maps, batch, random)
        network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 3.0, foreach=True)
        optimiser.step(min((step + 1) / WARM_UP_STEPS, 1, (1 - step / steps) / DECAYING_SHARE))


def _map_loss(maps: Maps, batch: Batch, boxes_an_image: float) -> Tensor:
    """Quality focal loss on the centres, generalised IoU on their boxes, and a plain one inside."""
    near = (batch.centres > 0.2).nonzero(as_tuple=True)
    images, owners, heights = near[0], batch.owners[near], batch.centres[near]
    masses = torch.zeros_like(batch.boxes[..., 0]).index_put((images, owners), heights, True)
    shares = heights / masses[images, owners].clamp(min=1).sqrt()  # a large box has more cells
    chances = maps.centres.sigmoid()
    focus = (
        torch.where(batch.centres < 0.05, chances.clamp(max=SURE_CENTRE), chances) - batch.centres
    )
    centres = (
        cross_entropy(maps.centres, batch.centres, reduction="none")
        * focus.square()
        * batch.is_taught
    )
    misfit = 1 - iou(maps.boxes[near], batch.boxes[images, owners], generalised=True)
    inside = cross_entropy(maps.inside, batch.inside, batch.is_image[..., 0].float())
    centre_loss = centres.sum() / (boxes_an_image * len(batch.boxes))
    box_loss = (misfit * shares).sum() / (boxes_an_image * len(batch.boxes))
    return 0.3 * centre_loss + 0.7 * box_loss + inside


def _refiner_loss(network: BoxNetwork, maps: Maps, batch: Batch, random: Randomness) -> Tensor:
    """It sees the given boxes disturbed, and those that the first stage believes in."""
    count = len(batch.boxes)
    with torch.no_grad():
        belief = (maps.centres.sigmoid() ** 3 * batch.is_taught).flatten(1) + 1e-12
        cells = torch.multinomial(belief, FOUND_BOXES, True, generator=random.generator)
        found = _taken(maps.boxes.flatten(1, 2), cells)
        picks = (random.uniform(count, JITTERED_BOXES) * batch.counts[:, None]).long()
        given = _taken(batch.boxes, picks)
        given = torch.where(batch.counts[:, None, None] > 0, given, found[:, :1])
        given = _jittered(given, 0.3 * random.uniform(count, JITTERED_BOXES, 1), random)
        boxes = clipped(torch.cat([given, _jittered(found, 0.05, random)], 1), batch.limits)
        overlaps, nearest = iou(boxes[:, :, None], batch.boxes[:, None]).max(-1)
        targets = _taken(batch.boxes, nearest)
        weights = (batch.counts[:, None].clamp(1, 16) / 4).sqrt()
        scales = (centres_and_sides(boxes)[1] + centres_and_sides(targets)[1]).repeat(1, 1, 2)
    fits, better = network.refine(batch.tokens, maps, boxes)
    fit_loss = cross_entropy(fits, ((overlaps - 0.3) / 0.6).clamp(0, 1), reduction="none")
    forgiving = -torch.log1p(-(1 - MAY_BE_MISSING) * fits.sigmoid())
    fit_loss = torch.where(overlaps < 0.2, forgiving, fit_loss)
    edge_loss = ((better - targets).abs() / scales).sum(-1) * (overlaps > 0.3)
    return ((2 * fit_loss + 3 * edge_loss) * weights).mean()


def _taken(boxes: Tensor, picks: Tensor) -> Tensor:
    return boxes.gather(1, picks[..., None].expand(-1, -1, 4))


def _jittered(boxes: Tensor, deviation: Tensor | float, random: Randomness) -> Tensor:
    centres, sides = centres_and_sides(boxes)
    shift, stretch, growth = (random.normal(*boxes.shape[:2], 5) * deviation).split(2, -1)
    return boxes_around(centres + sides * shift, sides * (stretch + growth).exp())
