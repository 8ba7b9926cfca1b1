"""Training the network of masks on random windows of images' tokens."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ghost.dense.masks.cells import CELLS_A_SIDE, VOID, resampled
from ghost.dense.masks.network import MaskNetwork

BATCH, WINDOW = 16, 10  # a window's side is in patches
EPOCHS, FEWEST_STEPS, MOST_STEPS = 5, 400, 2_000
MUON_RATE, ADAM_RATE, WARM_UP_SHARE = 0.02, 0.01, 0.05
DECAY = 0.5
# A class weighs as its share of the cells to this power, so that small ones are learnt too.
WEIGHT_POWER, HEAVIEST = -0.3, 10
CELL_STRIDE = 5  # each step takes every fifth cell of a patch: the rest add cost and little else

Example = tuple[Tensor, Tensor]  # tokens [rows, columns, channels], labels [rows, columns, cells]


def example_of(tokens: Tensor, mask: np.ndarray) -> Example:
    """Pair an image's tokens with the classes of each patch's cells."""
    rows, columns = tokens.shape[:2]
    cells = torch.from_numpy(resampled(mask, (rows * CELLS_A_SIDE, columns * CELLS_A_SIDE)))
    by_patch = cells.view(rows, CELLS_A_SIDE, columns, CELLS_A_SIDE).transpose(1, 2)
    return tokens, by_patch.flatten(2).to(tokens.device)


def train(network: MaskNetwork, examples: Sequence[Example], seed: int) -> None:
    """Minimise the cross-entropy of the cells that are not void."""
    patches = sum(tokens.shape[0] * tokens.shape[1] for tokens, _ in examples)
    steps = min(max(EPOCHS * patches // (BATCH * WINDOW**2), FEWEST_STEPS), MOST_STEPS)
    weights = _class_weights(examples, network.classes)
    matrices = [network.narrow.weight, network.context.weight]
    others = [part for part in network.parameters() if all(part is not m for m in matrices)]
    muon = torch.optim.Muon(matrices, MUON_RATE, weight_decay=DECAY, momentum=0.9, ns_steps=3)
    optimisers = {muon: MUON_RATE, torch.optim.AdamW(others, ADAM_RATE, fused=True): ADAM_RATE}
    for step, (tokens, labels) in enumerate(_batches(examples, steps, seed)):
        cells = slice(step % CELL_STRIDE, None, CELL_STRIDE)
        # With the classes ahead of the cells, the softmax of a few classes is far faster.
        logits = network(tokens, cells).flatten(0, 3).T[None]
        labels = labels[..., cells].flatten().long()[None]
        loss = functional.cross_entropy(logits, labels, weights, ignore_index=VOID, reduction="sum")
        (loss / labels.numel()).backward()
        done = (step + 0.5) / steps
        for optimiser, rate in optimisers.items():
            optimiser.param_groups[0]["lr"] = rate * min(done / WARM_UP_SHARE, 1 - done)
            optimiser.step()
            optimiser.zero_grad()


def _class_weights(examples: Sequence[Example], classes: int) -> Tensor:
    each = [torch.bincount(labels[labels != VOID], minlength=classes) for _, labels in examples]
    counts = torch.stack(each).sum(0) + 1
    return (counts / counts.max()).pow(WEIGHT_POWER).clamp(max=HEAVIEST)


def _batches(examples: Sequence[Example], steps: int, seed: int) -> Iterator[Example]:
    random = np.random.default_rng(seed)
    first_tokens, first_labels = examples[0]
    for batch in random.integers(len(examples), size=(steps, BATCH)):
        tokens = first_tokens.new_zeros(BATCH, WINDOW, WINDOW, first_tokens.shape[2])
        labels = first_labels.new_full((BATCH, WINDOW, WINDOW, first_labels.shape[2]), VOID)
        for place, number in enumerate(batch):
            window = tuple(_span(side, random) for side in examples[number][0].shape[:2])
            for stack, whole in zip((tokens, labels), examples[number], strict=True):
                part = whole[window]
                stack[place, : part.shape[0], : part.shape[1]] = part
        yield tokens, labels


def _span(side: int, random: np.random.Generator) -> slice:
    """Windows are drawn towards the edges, or the patches there would seldom be in one."""
    start = max(0, min(int(random.integers(side)) - WINDOW // 2, side - WINDOW))
    return slice(start, start + WINDOW)
