"""The places where a mask and a network that never saw it disagree, and what speaks for each."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image
from scipy import ndimage, sparse

from ghost.dense.masks.cells import VOID, resampled

NEIGHBOURS = np.ones((3, 3), bool)  # corners touch, or a thin diagonal would fall apart
FEWEST_CELLS, MOST_CANDIDATES = 6, 8
# A region is repainted whole unless the network is this sure of its class on this share of it.
SURE, MOST_CONFIRMED = 0.7, 0.1
UNLIKELY = 0.25  # a class with less than this share of the best one's chance
LEAST_CHANCE = 1e-6
FAR = 6  # cells from the nearest of a class, beyond which no uncertain outline explains it
GROWTH = 2  # cells by which a part may reach over the network's blurred outline
MEASURES = ("cells", "stray_surprise", "peak_margin", "core")

Window = tuple[slice, ...]


def connected_regions(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the number of each place's region, with 0 for void, and each region's class."""
    numbers, classes = np.zeros(labels.shape, np.int32), [VOID]
    for label, window in enumerate(ndimage.find_objects(labels + 1)):
        if window is not None:
            found, count = ndimage.label(is_class := labels[window] == label, NEIGHBOURS)
            np.add(found, len(classes) - 1, out=numbers[window], where=is_class)
            classes += [label] * count
    return numbers, np.array(classes)


@dataclass(frozen=True)
class Candidate:
    """Cells of one class in the mask, which the network takes for another."""

    label: int
    suggested: int
    cells: np.ndarray  # their places in the flattened grid
    region: int | None  # the mask's connected region, if all of it is meant


class Comparison:
    """A mask [height, width] beside the held-out chances [classes, ...] of its image's cells."""

    def __init__(self, mask: np.ndarray, chances: np.ndarray) -> None:
        self.mask, self.chances, self.shape = mask, chances, chances.shape[1:]
        self.flat_chances = chances.reshape(len(chances), -1)
        self.labels, self.predicted = resampled(mask, self.shape), chances.argmax(0)
        self.label_chances = np.take_along_axis(chances, self.labels[None], 0).ravel()
        self.surprises = -np.log(self.label_chances + LEAST_CHANCE)
        self.pixel_regions, self.region_classes = connected_regions(mask)
        self.regions = resampled(self.pixel_regions, self.shape).ravel()
        self.region_sizes = np.bincount(self.regions, minlength=len(self.region_classes))
        # The regions that are large enough to be judged. Number 0 is void.
        self.judged_regions = np.flatnonzero(self.region_sizes[1:] >= FEWEST_CELLS) + 1
        self._distances: dict[int, np.ndarray] = {}

    def candidates(self) -> list[Candidate]:
        """Return the most surprising disagreements, in that order. No two share a cell."""
        wholes = list(self._whole_regions())
        found = [*wholes, *self._parts([whole.region for whole in wholes])]
        return sorted(found, key=self._stray_surprise, reverse=True)[:MOST_CANDIDATES]

    def measures(self, candidate: Candidate) -> dict[str, float]:
        """Return `MEASURES`: what this image alone says of a candidate."""
        cells = candidate.cells
        suggested = np.log(self.flat_chances[candidate.suggested, cells] + LEAST_CHANCE)
        margins = np.sort(suggested + self.surprises[cells])
        return {
            "cells": len(cells),
            "stray_surprise": self._stray_surprise(candidate),
            "peak_margin": margins[-max(3, len(cells) // 4) :].mean(),
            "core": ndimage.binary_erosion(self._inside(candidate)).sum() / len(cells),
        }

    def pixels_of(self, candidate: Candidate) -> np.ndarray:
        """Return which of the mask's pixels to repaint. All are of the candidate's class."""
        pixels = np.zeros(self.mask.shape, bool, order="F")  # the order of COCO's run lengths
        if candidate.region is not None:
            window = self._region_windows[candidate.region - 1]
            pixels[window] = self.pixel_regions[window] == candidate.region
        else:
            window, is_likelier = _enlarged(self._margins_around(candidate), self.mask.shape)
            pixels[window] = is_likelier & (self.mask[window] == candidate.label)
        return pixels

    def _region_means(self, values: np.ndarray) -> np.ndarray:
        """Return the mean of [cells, ...] over each of `judged_regions`."""
        cells = len(self.regions)
        members = 1 / self.region_sizes[self.regions], (self.regions, np.arange(cells))
        weights = sparse.coo_array(members, (len(self.region_sizes), cells)).tocsr()
        return weights[self.judged_regions] @ values

    def _whole_regions(self) -> Iterator[Candidate]:
        best = self._region_means(self.flat_chances.T).argmax(1)
        is_wrong = best != self.region_classes[self.judged_regions]
        is_wrong &= self._region_means(self.label_chances > SURE) <= MOST_CONFIRMED
        for region, suggested in zip(self.judged_regions[is_wrong], best[is_wrong], strict=True):
            cells = np.flatnonzero(self.regions == region)
            yield Candidate(self.region_classes[region], suggested, cells, region)

    def _parts(self, taken: list[int | None]) -> Iterator[Candidate]:
        """The pieces of larger regions, such as an object that was left to the background."""
        is_unlikely = self.label_chances < UNLIKELY * self.flat_chances.max(0)
        is_unlikely &= ~np.isin(self.regions, np.array(taken, int))
        unlikely = np.where(is_unlikely.reshape(self.shape), self.labels, VOID)
        parts, classes = connected_regions(unlikely)
        for part in np.flatnonzero(np.bincount(parts.ravel())[1:] >= FEWEST_CELLS) + 1:
            cells = np.flatnonzero(parts == part)
            yield Candidate(classes[part], self.flat_chances[:, cells].sum(1).argmax(), cells, None)

    def _margins_around(self, candidate: Candidate) -> np.ndarray:
        """For each cell, a number that is positive if it belongs to this part."""
        against = np.maximum(self.chances[candidate.label], UNLIKELY * self.chances.max(0))
        margins = self.chances[candidate.suggested] - against
        # It spreads over the rest of its object, but not along the outlines of others.
        is_open = (margins > 0) & (self.labels == candidate.label)
        is_open &= self._distances_to(candidate.suggested) > GROWTH
        spread = ndimage.binary_propagation(self._inside(candidate), NEIGHBOURS, is_open)
        near = ndimage.binary_dilation(spread, NEIGHBOURS, GROWTH)
        return np.where(near, margins, -np.abs(margins) - LEAST_CHANCE)

    @cached_property
    def _region_windows(self) -> list[Window]:
        return ndimage.find_objects(self.pixel_regions)

    def _inside(self, candidate: Candidate) -> np.ndarray:
        inside = np.zeros(self.shape, bool)
        inside.flat[candidate.cells] = True
        return inside

    def _stray_surprise(self, candidate: Candidate) -> float:
        """The mean surprise, where a cell counts less the nearer it is to the suggested class.

        Most of a network's mistakes are outlines that it draws a little too wide.
        """
        distances = self._distances_to(candidate.suggested).ravel()[candidate.cells]
        return (self.surprises[candidate.cells] * distances / FAR).mean()

    def _distances_to(self, label: int) -> np.ndarray:
        if label not in self._distances:
            found = ndimage.distance_transform_cdt(self.labels != label)
            self._distances[label] = np.where(found < 0, FAR, found).clip(max=FAR)
        return self._distances[label]


def _enlarged(margins: np.ndarray, shape: tuple[int, ...]) -> tuple[Window, np.ndarray]:
    """The pixels at which the cells' margins are positive, within a window that holds them all."""
    scales = np.divide(shape, margins.shape)
    cells = np.argwhere((margins > 0) | (margins == margins.max()))
    first = ((cells.min(0) - 1) * scales).clip(min=0).astype(int)
    last = np.minimum(np.ceil((cells.max(0) + 2) * scales), shape).astype(int)
    box = (*(first / scales)[::-1], *np.minimum(last / scales, margins.shape)[::-1])
    size = (last - first)[::-1].tolist()
    smooth = Image.fromarray(margins).resize(size, Image.Resampling.BILINEAR, box)
    return tuple(map(slice, first, last)), np.asarray(smooth) > 0
