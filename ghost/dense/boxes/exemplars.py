"""The look of the boxes that a fold learnt from: it names an object, and says how usual it is."""

import torch
from torch import Tensor, nn
from torch.nn import functional

MOST_EXEMPLARS, NEIGHBOURS = 4096, 3
SHRINKAGE = 0.3  # of the classes' shared covariance, towards a sphere


class Exemplars(nn.Module):
    """Looks are unit vectors [boxes, channels] of the tokens that are pooled in each box."""

    looks: Tensor
    weight: Tensor
    bias: Tensor

    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("looks", torch.zeros(MOST_EXEMPLARS, channels))
        self.register_buffer("weight", torch.zeros(classes, channels))
        self.register_buffer("bias", torch.zeros(classes))

    def fit(self, looks: Tensor, labels: Tensor) -> None:
        """Keep each class's first looks in turn, and fit a linear discriminant to all."""
        counts = torch.bincount(labels, minlength=len(self.bias))
        by_class = labels.argsort(stable=True)
        turns = (
            torch.arange(len(labels), device=labels.device)
            - (counts.cumsum(0) - counts)[labels[by_class]]
        )
        kept = by_class[turns.argsort(stable=True)[:MOST_EXEMPLARS]]
        self.looks[: len(kept)] = looks[kept]

        means = (
            torch.zeros_like(self.weight).index_add(0, labels, looks) / counts.clamp(min=1)[:, None]
        )
        spread = looks - means[labels]
        covariance = (1 - SHRINKAGE) * spread.T @ spread / len(looks)
        covariance.diagonal().add_(SHRINKAGE * spread.square().mean() + 1e-5)
        # On the host, since CUDA's solver fails if several folds' threads load it at once.
        self.weight.copy_(torch.linalg.solve(covariance.cpu(), means.T.cpu()).T)
        self.bias.copy_(counts.log() - (self.weight * means).sum(1) / 2)

    def classes(self, looks: Tensor) -> Tensor:
        return functional.linear(looks, self.weight, self.bias).argmax(1)

    def typicality(self, looks: Tensor) -> Tensor:
        """Return the mean cosine to the nearest exemplars."""
        return (looks @ self.looks.T).topk(NEIGHBOURS).values.mean(1)
