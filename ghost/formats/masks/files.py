"""The masks of a data set that keeps them as image files."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np

from ghost.dataset.columns import ReadOptions
from ghost.dataset.masks import BACKGROUND, VOID, Mask, MaskReading, MaskSet
from ghost.files.csv_in import column_key, quoted
from ghost.formats.masks.class_table import ClassTable
from ghost.formats.masks.inference import infer_legend
from ghost.formats.masks.legend import UNKNOWN, Legend, spelled
from ghost.formats.masks.naming import BACKGROUND_NAMES
from ghost.formats.masks.series import Chosen
from ghost.formats.masks.survey import Seen, Survey, is_solid, look_at
from ghost.formats.tree import Folder
from ghost.formats.walk import printable
from ghost.images.codecs import Unreadable, own_limits
from ghost.images.items import Item, content_of
from ghost.images.mask_files import Frame, Raw, frame_of, read_mask, resampled, upright
from ghost.parallel import threaded_map
from ghost.progress import Progress, counted

_SAME_SHAPE = 0.02  # by how much two aspect ratios may differ
_FEWEST_UNKNOWN = 16  # solid pixels, where the edges are soft


class Habits(NamedTuple):
    """What holds for the whole set."""

    legend: Legend
    are_unturned: bool  # whether masks lie on a photograph as it is stored, not as EXIF turns it
    are_scaled: bool  # whether most have another size than their images


class MaskFiles(MaskSet):
    """`images` has the path of each row's image, and `items` gives those of some rows."""

    def __init__(
        self,
        tree: Folder,
        chosen: Chosen,
        images: list[str],
        items: Callable[[np.ndarray], Iterator[Item]],
        tables: Callable[[], list[ClassTable]],
        options: ReadOptions,
        expected: list[bool],  # whether it is a fault for a row to have no mask
    ) -> None:
        self.tree, self.chosen, self.items, self.options = tree, chosen, items, options
        self.files = [sorted(chosen.masks.get(image, ())) for image in images]
        self.images, self.tables, self.expected = images, tables, expected
        self.known_habits: Habits | None = None
        self.rename: Callable[[Legend], Legend] | None = None  # for values that no table names

    def names(self) -> list[str]:
        return [printable(files[0]) if files else "" for files in self.files]

    def digests(self) -> list[bytes]:
        return [
            b"".join(sorted(hashlib.sha256(content_of(x)[0]).digest() for x in items))
            for items in self.contents(np.arange(len(self.files)))
        ]

    def fingerprint_parts(self) -> list[bytes]:
        named = [[table.entries for table in self.tables()], self.own_classes]
        return [*self.digests(), repr(named).encode(errors="replace")]

    def reading(self, cores: int = 1) -> MaskReading:
        legend, _, are_scaled = self.habits(cores)
        classes, how, warnings = legend.classes, legend.how, list(legend.warnings)
        if self.own_classes:
            classes, how = [BACKGROUND, *self.own_classes], ["each class has files of its own"]
        elif several := sum(len(files) > 1 for files in self.files):
            how = [*how, f"the several masks of {counted(several, 'image')} are joined"]
        if are_scaled:
            warnings.append("most masks have another size than their images, and are scaled to fit")
        named = (n for n, name in enumerate(classes) if column_key(name) in BACKGROUND_NAMES)
        return MaskReading(classes, next(named, None), "; ".join(how), warnings)

    def read(self, rows: np.ndarray, cores: int = 1) -> Iterator[Mask]:
        self.habits(cores)
        jobs = zip(rows.tolist(), self.items(rows), self.contents(rows), strict=True)
        while True:
            with own_limits():  # never across a yield, since two readers may take turns
                masks = [
                    *threaded_map(lambda job: self._mask(*job), islice(jobs, 2 * cores), cores)
                ]
            if not masks:
                return
            yield from masks

    @cached_property
    def own_classes(self) -> list[str]:
        return sorted(set(self.chosen.classes.values()))

    def contents(self, rows: np.ndarray) -> Iterator[list[Item]]:
        """Yield the mask files of each of these rows."""
        items = in_any_order(self.tree, [file for row in rows for file in self.files[row]])
        return (list(islice(items, len(self.files[row]))) for row in rows)

    def habits(self, cores: int = 1) -> Habits:
        """Return what holds for the whole set. The first call decodes every mask."""
        if self.known_habits:
            return self.known_habits
        rows = np.flatnonzero([*map(len, self.files)])
        survey, fits, done = Survey(), Counter[str](), 0
        progress = Progress("Reading the masks", lambda: done / len(rows))
        jobs = zip(self.items(rows), self.contents(rows), strict=True)
        with own_limits():
            for frame, masks in threaded_map(lambda job: _surveyed(*job), jobs, cores):
                for seen in masks:
                    survey.add(seen)
                    fits[_fit(seen.size, frame) if frame else "unknown"] += 1
                done += 1
                progress()
        tables = [] if self.own_classes else self.tables()
        legend = infer_legend(survey, tables, self.options, self.chosen.is_named_for_objects)
        are_scaled = 2 * fits["other"] > fits.total() > 2
        self.known_habits = Habits(legend, fits["unturned"] > fits["turned"], are_scaled)
        if self.rename:  # which may read masks by the legend so far
            self.known_habits = self.known_habits._replace(legend=self.rename(legend))
        return self.known_habits

    def frames(self, rows: np.ndarray) -> Iterator[Frame | None]:
        """Yield the size and the turn of each of these rows' images."""
        for item in self.items(rows):
            with own_limits():
                frame = frame_of(item)
            yield frame

    def read_as(self, original: MaskSet) -> None:
        if isinstance(original, MaskFiles):
            self.known_habits, self.own_classes = original.habits(), original.own_classes

    def agrees(self, row: int, meant: np.ndarray, found: np.ndarray, painted: np.ndarray) -> bool:
        from scipy.ndimage import binary_erosion

        # Where files overlap, the smaller shows, and a repaint may change which that is.
        wrong = (meant != found) & (
            painted if len(self.files[row]) > 1 or self.own_classes else True
        )
        with own_limits():
            raws = [*map(_raw, next(self.contents(np.array([row]))))]
        scale = max(max(meant.shape) / max(raw.values.shape) for raw in raws)
        if any(raw.is_lossy or sorted(raw.values.shape) != sorted(meant.shape) for raw in raws):
            wrong = binary_erosion(wrong, iterations=int(np.ceil(scale)) + 1)  # all but the edges
        return not wrong.any()

    def turn_of(self, raw: Raw, frame: Frame) -> int | None:
        """Return the EXIF orientation that sets this mask upright."""
        fit = _fit(raw.values.shape[::-1], frame)
        if raw.orientation or fit == "turned":
            return raw.orientation
        return frame.orientation if fit == "unturned" or self.habits().are_unturned else None

    def _mask(self, row: int, image: Item, items: list[Item]) -> Mask:
        if not items:
            return (
                Mask(None, "no_mask", "The image has no mask.")
                if self.expected[row]
                else Mask(None)
            )
        if (frame := frame_of(image)) is None:
            return Mask(None)
        masks = [self._one(*x, frame) for x in zip(self.files[row], items, strict=True)]
        if unusable := [mask for mask in masks if mask.pixels is None]:
            return unusable[0]
        joined, *rest = (mask.pixels for mask in masks if mask.pixels is not None)
        empty = 0 if self.own_classes else self.habits().legend.meanings.get(0, VOID)
        if rest:  # the smaller lies on top, as a tumour does in its organ
            joined, *rest = sorted([joined, *rest], key=lambda x: np.count_nonzero(x == empty))
        for pixels in rest:
            joined = np.where(
                (pixels == empty) | (pixels == VOID) & (joined != empty), joined, pixels
            )
        return next((mask for mask in masks if mask.problem), masks[0])._replace(pixels=joined)

    def _one(self, file: str, item: Item, frame: Frame) -> Mask:
        legend, name = self.habits().legend, printable(file)
        try:
            raw = _raw(item)
        except Unreadable as reason:
            return Mask(None, "no_mask", f"Its mask {name} cannot be read: {reason}.")
        pixels, problem, remark = legend.classify(raw), None, None
        if (unknown := pixels == UNKNOWN).any():
            pixels[unknown] = VOID
            if remark := _unknown_values(legend, raw, unknown):
                problem = "unknown_colours"
        if label := self.chosen.classes.get(file):
            is_marked = (pixels != VOID) & (pixels != legend.meanings.get(0))
            pixels = np.where(is_marked, self.own_classes.index(label) + 1, np.minimum(pixels, 0))
        pixels = upright(pixels.astype(np.int16), self.turn_of(raw, frame))
        (width, height), size = pixels.shape[::-1], frame.size
        if (width, height) != size and not self.habits().are_scaled:
            remark = f"The mask is {width} x {height}, but the image is {size[0]} x {size[1]}."
            if abs(width * size[1] / (height * size[0]) - 1) > _SAME_SHAPE:
                return Mask(None, "mask_size", remark)
            problem = "mask_size"
        return Mask(resampled(pixels, size), problem, remark)


def _raw(item: Item) -> Raw:
    content, fault = content_of(item)
    if fault:
        raise Unreadable(fault)
    return read_mask(content)


def _surveyed(image: Item, items: list[Item]) -> tuple[Frame | None, list[Seen]]:
    try:
        return frame_of(image), [look_at(_raw(item)) for item in items]
    except Unreadable:  # which `read` reports
        return None, []


def _fit(size: tuple[int, ...], frame: Frame) -> str:
    """How a mask's size compares with its image's. Only a quarter turn shows in the size."""
    shows_turn = (frame.orientation or 0) > 4 and frame.size != frame.size[::-1]
    if size == frame.size:
        return "turned" if shows_turn else "same"
    return "unturned" if shows_turn and size == frame.size[::-1] else "other"


def _unknown_values(legend: Legend, raw: Raw, unknown: np.ndarray) -> str | None:
    """A sentence on the pixels that have no known value, unless they are only soft edges."""
    if legend.is_soft:
        unknown = unknown & is_solid(raw.values)
        if unknown.sum() < _FEWEST_UNKNOWN:
            return None
    values, counts = np.unique(raw.values[unknown], return_counts=True)
    shown = legend.values_in(raw, values[np.argsort(-counts)]).tolist()
    names = [spelled(abs(value), legend.in_colours or value < 0) for value in shown]
    return f"No class has {quoted(names, 3)}, as {counted(int(counts.sum()), 'pixel')} do."


def in_any_order(tree: Folder, names: list[str]) -> Iterator[Item]:
    """Yield these files. A compressed tar is read once from its start, through a scratch file."""
    order = tree.fastest_order(names)
    if order == sorted(order):
        yield from tree.picker(names)(range(len(names)))
        return
    with TemporaryFile() as spool:
        places = {}
        for at, item in zip(order, tree.picker(names)(order), strict=True):
            places[at] = spool.tell(), spool.write(content_of(item)[0])
        for start, length in map(places.__getitem__, range(len(names))):
            spool.seek(start)
            yield spool.read(length)
