"""Heads that are trained in folds, so that each image is examined by one that never saw it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np
import torch
from safetensors import torch as safetensors
from torch import Tensor, nn

from ghost.dense.base import DenseHead, Observations, Picture, TokenGrid
from ghost.dense.projection import linear, projection_of
from ghost.dense.sampling import FOLDS
from ghost.features.tokens import PatchTokens, grid_of
from ghost.parallel import threaded_map

PATCHES_FOR_THE_PROJECTION = 40_000

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass
class CrossValidation:
    heads: Sequence[DenseHead]
    backbone: PatchTokens
    patches: int  # for each image
    folds: np.ndarray  # of each image
    threads: int

    def project(self, pictures: Iterable[Picture]) -> Iterator[TokenGrid]:
        """Give each picture's tokens, on the main components of the first few's."""
        pictures = iter(pictures)
        first = list(islice(pictures, self.projection_images))
        tokens = list(self._map(self._tokens, first))
        self.projection = projection_of(tokens).to(self.device)
        grids = list(map(self._projected, first, tokens))
        return chain(grids, self._map(self._grid, pictures))

    def fit(self, grids: Sequence[TokenGrid]) -> Iterator[None]:
        """Train each head's network of each fold on the other folds. It yields as each is done."""
        self._build_networks()

        def fit_one(job: tuple[DenseHead, int]) -> None:
            head, fold = job
            others = (grid for grid in grids if self.folds[grid.row] != fold)
            teaching = [grid for grid in others if head.classes_of(grid.row) is not None]
            head.fit(self.networks[head.name][fold], teaching, fold)

        return self._map(fit_one, [(head, fold) for head in self.heads for fold in range(FOLDS)])

    def examine(self, images: Iterable[Picture | TokenGrid]) -> Iterator[dict[str, Observations]]:
        """Give what each head observes in each image, by the head's name."""

        @torch.no_grad()
        def examine_one(image: Picture | TokenGrid) -> dict[str, Observations]:
            grid = self._grid(image) if isinstance(image, Picture) else image
            fold = int(self.folds[grid.row])
            return {h.name: h.examine(self.networks[h.name][fold], grid) for h in self.heads}

        self.networks.eval()
        return self._map(examine_one, images)

    def weights(self) -> bytes:
        learnt = nn.ModuleDict({"networks": self.networks, "projection": self.projection})
        return safetensors.save({k: v.cpu().contiguous() for k, v in learnt.state_dict().items()})

    def load(self, weights: bytes) -> None:
        saved = safetensors.load(weights)
        self.projection = linear(saved.pop("projection.weight"), saved.pop("projection.bias"))
        self.projection.to(self.device)
        self._build_networks()
        self.networks.load_state_dict({k.removeprefix("networks."): v for k, v in saved.items()})

    @property
    def projection_images(self) -> int:
        return max(FOLDS, PATCHES_FOR_THE_PROJECTION // self.patches)

    @property
    def device(self) -> torch.device:
        return self.backbone.backbone.device

    def _build_networks(self) -> None:
        channels = self.projection.out_features
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            built = {h.name: [h.network(channels) for _ in range(FOLDS)] for h in self.heads}
        lists = {name: nn.ModuleList(networks) for name, networks in built.items()}
        self.networks: Any = nn.ModuleDict(lists).to(self.device)

    def _tokens(self, picture: Picture) -> Tensor:
        return self.backbone(picture.pixels, *grid_of(*picture.size, self.patches))

    def _projected(self, picture: Picture, tokens: Tensor) -> TokenGrid:
        return TokenGrid(picture.row, picture.size, self.projection(tokens).half())

    def _grid(self, picture: Picture) -> TokenGrid:
        return self._projected(picture, self._tokens(picture))

    def _map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Each on one thread, so that a result does not depend on the number of cores."""

        def alone(item: Item) -> Result:
            torch.set_num_threads(1)
            torch.set_flush_denormal(True)
            return work(item)

        return threaded_map(alone, items, self.threads)
