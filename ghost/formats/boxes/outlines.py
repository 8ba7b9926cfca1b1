"""The polygons and run lengths of a detection set, drawn as masks."""

import hashlib
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ghost.dataset.classes import natural_key
from ghost.dataset.masks import BACKGROUND, VOID, VOID_NAMES, Mask, MaskReading, MaskSet
from ghost.dataset.regions import Size, filled
from ghost.errors import GhostError
from ghost.files.csv_in import column_key, quoted
from ghost.formats.boxes.base import FAULTS, Box, Scene, Shape
from ghost.formats.boxes.reading import Reading
from ghost.formats.boxes.shapes import Detail, outline_of
from ghost.formats.walk import printable
from ghost.images.codecs import Unreadable, own_limits
from ghost.images.mask_files import Frame, frame_of, resampled, upright

_MOST_UNPAINTED = 0.6  # of a repainted region; an outline that is relabelled keeps its own edge
_FEWEST_TO_COMPARE = 50  # pixels


class Drawn(NamedTuple):
    """An object on the upright image. It keeps only the rectangle that holds its pixels."""

    box: Box
    window: tuple[slice, slice]
    pixels: np.ndarray
    is_void: bool  # as a crowd is, or a box with no outline


def outlined_share(scenes: list[Scene], least: Detail) -> float:
    """Return the share of the objects that have at least this detail."""
    found = [box.detail >= least for scene in scenes for box in scene.boxes if not box.problem]
    return sum(found) / max(1, len(found))


class Outlines(MaskSet):
    are_outlines = True

    def __init__(self, reading: Reading) -> None:
        self.source, self.form, self.scenes = reading, reading.form, reading.scenes

    def reading(self, cores: int = 1) -> MaskReading:
        how = "the outlines are drawn on a background; crowds, and boxes with no outline, are void"
        if self._void:
            how += f", as is {quoted(sorted(self._void))}"
        return MaskReading(self.classes, 0, how, [])

    @cached_property
    def classes(self) -> list[str]:
        objects = {x for x in self._labels - self._void if column_key(x) != BACKGROUND}
        return [BACKGROUND, *sorted(objects, key=natural_key)]

    def names(self) -> list[str]:
        return [printable(scene.file) if scene.boxes else "" for scene in self.scenes]

    def digests(self) -> list[bytes]:
        return [b""] * len(self.scenes)  # a copy's boxes are compared instead

    def fingerprint_parts(self) -> list[bytes]:
        tree, files = self.form.tree, self.form.files
        ordered = [files[at] for at in tree.fastest_order(files)]
        return [hashlib.sha256(content).digest() for content in tree.contents(ordered)]

    def read(self, rows: np.ndarray, cores: int = 1) -> Iterator[Mask]:
        for row, (frame, objects) in zip(rows.tolist(), self.objects(rows), strict=True):
            scene = self.scenes[row]
            if frame is None or scene in self.source.repeats:  # its first row has its outlines
                yield Mask(None)
            elif scene.boxes and not _fits(scene.size, frame):
                sizes = (
                    " x ".join(f"{side:g}" for side in x) for x in (scene.size or (), frame.size)
                )
                remark = "The outlines are for {}, but the image is {}.".format(*sizes)
                yield Mask(None, "mask_size", remark)
            else:
                yield Mask(self.painted(objects, frame.size))

    def agrees(self, row: int, meant: np.ndarray, found: np.ndarray, painted: np.ndarray) -> bool:
        missed = (found != meant)[painted]
        return len(missed) < _FEWEST_TO_COMPARE or missed.mean() <= _MOST_UNPAINTED

    def objects(self, rows: np.ndarray) -> Iterator[tuple[Frame | None, list[Drawn]]]:
        """Yield the objects of each of these rising rows, the one that lies lowest first."""
        scenes = [self.scenes[row] for row in rows]
        images = self.source.images.picker([scene.image for scene in scenes])(range(len(scenes)))
        for scene, item, shapes in zip(scenes, images, self.form.shapes(scenes), strict=True):
            with own_limits():
                frame = frame_of(item)
            found = [
                self._drawn(scene, box, shapes.get(box.key), frame) for box in scene.boxes if frame
            ]
            objects = [drawn for drawn in found if drawn]
            if not self.form.draws_in_order:
                objects.sort(key=lambda drawn: (not drawn.is_void, -int(drawn.pixels.sum())))
            yield frame, objects

    def painted(self, objects: list[Drawn], size: Size) -> np.ndarray:
        pixels = np.zeros(size[::-1], np.int16)
        for drawn in objects:
            number = VOID if drawn.is_void else self._numbers.get(drawn.box.label, 0)
            pixels[drawn.window][drawn.pixels] = number
        return pixels

    @cached_property
    def _labels(self) -> set[str]:
        return {box.label for scene in self.scenes for box in scene.boxes if not box.problem}

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.classes)}

    @cached_property
    def _void(self) -> set[str]:
        words = [*filter(None, map(column_key, (self.form.options.void or "").split(",")))]
        if words == ["none"]:
            return set()
        if unknown := set(words) - set(map(column_key, self._labels)):
            raise GhostError(f"--void {min(unknown)} is no class of {quoted(sorted(self._labels))}")
        return {label for label in self._labels if column_key(label) in (*words, *VOID_NAMES)}

    def _drawn(self, scene: Scene, box: Box, shape: Shape | None, frame: Frame) -> Drawn | None:
        turn = frame.turn_from(scene.size)
        size = frame.size[::-1] if turn else frame.size
        is_void = bool(box.problem) or box.label in self._void
        try:
            pixels = None if shape is None else _pixels(shape, size, scene.size is None)
        except (*FAULTS, GhostError, Unreadable):  # its box is all that is known of it
            pixels = None
        if pixels is None:
            is_void, pixels = True, _pixels([outline_of(box.rectangle)], size, scene.size is None)
        pixels = upright(pixels, turn)
        ys, xs = np.flatnonzero(pixels.any(axis=1)), np.flatnonzero(pixels.any(axis=0))
        if not len(ys):
            return None
        window = slice(ys[0], ys[-1] + 1), slice(xs[0], xs[-1] + 1)
        return Drawn(box, window, pixels[window].copy(), is_void)


def _pixels(shape: Shape, size: Size, is_in_shares: bool) -> np.ndarray:
    if callable(shape):
        return resampled(shape(size), size)
    scale = size if is_in_shares else (1, 1)
    return filled([np.multiply(p, np.resize(scale, len(p))).tolist() for p in shape], size)


def _fits(stated: tuple[float, float] | None, frame: Frame) -> bool:
    if not stated or not all(stated) or frame.turn_from(stated):
        return True
    return bool(np.abs(np.subtract(stated, frame.size)).max() <= 1)
