"""What a dense head is. Sampling, folds, streaming and shards are the same for every one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

if TYPE_CHECKING:
    from torch import Tensor, nn

Observations = dict[str, pa.Table]  # a head's own tables, whose rows are joined over the images


class Picture(NamedTuple):
    row: int
    size: tuple[int, int]  # of the upright original, which may be larger than `pixels`
    pixels: np.ndarray


@dataclass(frozen=True)
class TokenGrid:
    """One image. The grid covers the whole of it, so a patch is width / columns pixels wide."""

    row: int  # among the set's whole images
    size: tuple[int, int]  # the upright original's width and height
    tokens: "Tensor"  # float16 [rows, columns, channels], centred and scaled, on the head's device


@dataclass(frozen=True)
class Outcome:
    proposals: pa.Table  # with columns of `ghost.results.proposals.SCHEMA`
    checked: list[str]  # the kinds of fault that were looked for
    remarks: list[str] = field(default_factory=list)
    figures: dict[str, Any] = field(default_factory=dict)


class DenseHead(ABC):
    """It holds the annotations of a set's whole images, by their rows."""

    name: str

    @abstractmethod
    def patches(self) -> int:
        """Return how many patches an image needs, for its smallest objects to be seen."""

    @abstractmethod
    def classes_of(self, row: int) -> np.ndarray | None:
        """Return the numbers of the classes in an image, or None if it must not be learnt from."""

    @abstractmethod
    def network(self, channels: int) -> "nn.Module":
        """Return an untrained network. All that it learns must be in its `state_dict`."""

    @abstractmethod
    def fit(self, network: "nn.Module", images: Sequence[TokenGrid], seed: int) -> None:
        """Train the network of one fold. Folds may run in threads, so draw only from `seed`."""

    @abstractmethod
    def examine(self, network: "nn.Module", image: TokenGrid) -> Observations:
        """Compare an image's annotations with a network that never saw it. Keep only a little."""

    @abstractmethod
    def conclude(self, observations: Observations | None, why_not: str | None) -> Outcome:
        """Turn all images' observations into proposals. Without them, `why_not` says why."""
