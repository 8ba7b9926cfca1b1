"""The pictures of whole images, masks and proposals, for the file and for the server alike."""

import base64
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from PIL import Image

from ghost.dataset.regions import decode_region
from ghost.files.arrow import DamagedFile, read_arrow, write_arrow
from ghost.files.matrix import blocks
from ghost.parallel import threaded_map
from ghost.presentation import drawing
from ghost.presentation.scenes import Scenes
from ghost.presentation.table import PageTable
from ghost.presentation.thumbnails import webp
from ghost.results import layout

SERVED_SIDE = 2048
FIRST_SIDE, LATER_SIDE = 1024, 640  # in the file
FIRST_SHARE = 0.3  # of the room, for the images at the first side
FIRST_PAGE = 60  # tiles
CLOSE_UP_SIDE, SMALL_SIDE = 192, 128
ENTRY_BYTES = 28  # of a picture in the file, beside its content
KNOWN = layout.WORK / "page_scenes.arrow"
_IMAGES_AT_ONCE = 16


class Picture(NamedTuple):
    content: bytes
    kind: str  # what follows `image/` in its media type

    def as_text(self) -> str:
        """Return its `data:` address, without those letters."""
        return f"image/{self.kind};base64,{base64.b64encode(self.content).decode()}"


class ScenePictures:
    """`image` is a number among the scenes, and `proposal` one among the page's proposals."""

    def __init__(self, page: PageTable, scenes: Scenes) -> None:
        self.page, self.scenes, self.proposals = page, scenes, page.proposals

    def named(self, name: str, row: int) -> Picture | None:
        """Return what the page calls `name/row`, or None if there is no such picture."""
        page, image = self.page, int(self.page.scene_numbers[row])
        proposal = row - page.first_proposal
        if image < 0 or name not in ("small", "scene", "mask", "region"):
            return None
        if name == "mask":
            return self.mask(image, SERVED_SIDE)
        if name == "region":
            return self.region(proposal) if proposal >= 0 else None
        side = SERVED_SIDE if name == "scene" else FIRST_SIDE if proposal >= 0 else SMALL_SIDE
        for _, pixels in self.scenes.pixels(np.array([image]), side):
            is_close = name == "small" and proposal >= 0
            return (
                self.close_up(proposal, pixels) if is_close else Picture(webp(pixels, side), "webp")
            )
        return None

    def examples(self, rows: np.ndarray, side: int) -> list[str]:
        """Return base64 WebP of these rows: whole images, or proposals with their faults drawn."""
        images, first = self.page.scene_numbers[rows], self.page.first_proposal
        pixels = dict(
            self.scenes.pixels(np.unique(images), FIRST_SIDE if rows.max() >= first else side)
        )
        contents = (
            self.close_up(row - first, pixels[image], side).content
            if row >= first
            else webp(pixels[image], side)
            for row, image in zip(rows.tolist(), images.tolist(), strict=True)
            if image in pixels
        )
        return [base64.b64encode(content).decode() for content in contents]

    def mask(self, image: int, side: int) -> Picture | None:
        layer = self._mask_layer(image, side)
        return None if layer is None else Picture(drawing.as_png(layer), "png")

    def region(self, proposal: int) -> Picture | None:
        region = self._region(proposal)
        return None if region is None else Picture(drawing.region_svg(region), "svg+xml")

    def close_up(self, proposal: int, pixels: np.ndarray, side: int = CLOSE_UP_SIDE) -> Picture:
        """Return the part of the image that a proposal is about, with its fault drawn."""
        image, box = self.proposals.images[proposal], self.proposals.boxes[proposal]
        given, window = self.page.given_boxes[proposal], self.page.windows[proposal]
        view = drawing.CloseUp(pixels, self.scenes.sizes[image], window, side)
        kind = self.proposals.table["kind"][proposal].as_py()
        if kind == "background_box":
            view.frame(given)
        elif kind in ("missing_box", "loose_box"):
            if given.any():
                view.frame(given, "white")
            view.frame(box)
        elif kind == "wrong_region" and (region := self._region(proposal)) is not None:
            view.trace(drawing.outlines(region))
        elif layer := self._mask_layer(image, FIRST_SIDE):
            view.tint(layer)
        return Picture(webp(np.asarray(view.image), side), "webp")

    def _mask_layer(self, image: int, side: int) -> Image.Image | None:
        masks = self.scenes.masks
        if masks is None or (mask := masks[image]) is None:
            return None
        colours = [self.page.colours[name] for name in masks.classes]
        return drawing.mask_layer(mask, colours, masks.background, side)

    def _region(self, proposal: int) -> np.ndarray | None:
        row = self.proposals.table.slice(proposal, 1).to_pylist()[0]
        if row["kind"] != "wrong_region" or not row["region"]:
            return None
        return decode_region(row["region"], self.scenes.sizes[self.proposals.images[proposal]])


class _Job(NamedTuple):
    """One picture to make. Its key names all that it shows."""

    name: str
    row: int
    key: str
    make: Callable[..., Picture | None]
    needs_pixels: bool


class ScenePacker:
    """Chooses the whole images that the file has room for, each with its mask and its proposals."""

    def __init__(self, page: PageTable, scenes: Scenes, rows: np.ndarray, cores: int) -> None:
        """`rows` are those that the file lists."""
        self.page, self.scenes, self.cores = page, scenes, cores
        self.maker = ScenePictures(page, scenes)
        self.pictures: dict[tuple[str, int], str] = {}
        self.first_shown = set(page.lists["proposals"][:FIRST_PAGE].tolist())
        self.proposals: dict[int, list[int]] = {}
        for row in rows[rows >= page.first_proposal].tolist():
            self.proposals.setdefault(int(page.scene_numbers[row]), []).append(row)
        # The page is written again for the matrix and for each round of decisions.
        self.path, self.used = page.store.folder / KNOWN, dict[str, str]()
        self.known: dict[str, str] = {}
        with suppress(DamagedFile):
            self.known = dict(zip(*read_arrow(self.path)[0].to_pydict().values(), strict=True))

    def pack(self, wanted: np.ndarray, others: np.ndarray, room: float) -> int:
        """Take the images of the `wanted` rows in their order, and return the bytes spent.

        Those of the `others` follow if all are likely to fit, or if they have masks, which a
        small picture does not show.
        """
        first, rest = self._images_of(wanted), self._images_of(np.concatenate([wanted, others]))
        spent, count = self._add(first, FIRST_SIDE, FIRST_SHARE * room)
        more, later = self._add(first[count:], LATER_SIDE, room - spent)
        spent, rest = spent + more, rest[len(first) :]
        each = more / later if later else spent / max(count, 1)
        has_room = self.scenes.masks is not None or each * len(rest) <= room - spent
        if count + later == len(first) and has_room:
            spent += self._add(rest, LATER_SIDE, room - spent)[0]
        if self.used.keys() - self.known.keys():
            table = pa.table({"key": [*self.used], "picture": [*self.used.values()]})
            write_arrow(self.path, table, classes=[], settings={})
        return spent

    def _images_of(self, rows: np.ndarray) -> np.ndarray:
        images = self.page.scene_numbers[rows]
        images = images[np.sort(np.unique(images, return_index=True)[1])]
        return images[images >= 0]

    def _add(self, images: np.ndarray, side: int, room: float) -> tuple[int, int]:
        """Return the bytes spent, and how many of the images fit."""
        spent = 0
        for count, pictures in enumerate(self._made(images, side)):
            cost = sum(len(text) + ENTRY_BYTES for text in pictures.values())
            if spent + cost > room:
                return spent, count
            self.pictures |= pictures
            spent += cost
        return spent, len(images)

    def _made(self, images: np.ndarray, side: int) -> Iterator[dict[tuple[str, int], str]]:
        for block in blocks(len(images), _IMAGES_AT_ONCE):
            jobs = {image: self._jobs(image, side) for image in images[block].tolist()}
            lacking = [
                image
                for image, its in jobs.items()
                if any(job.needs_pixels and job.key not in self.known for job in its)
            ]
            pixels = dict(self.scenes.pixels(np.array(lacking, np.intp), side)) if lacking else {}
            parts = ((its, pixels.get(image)) for image, its in jobs.items())
            yield from threaded_map(self._run, parts, self.cores)

    def _run(self, part: tuple[list[_Job], np.ndarray | None]) -> dict[tuple[str, int], str]:
        (jobs, pixels), made = part, {}
        for job in jobs:
            text = self.known.get(job.key)
            if text is None and not (job.needs_pixels and pixels is None):
                picture = job.make(pixels) if job.needs_pixels else job.make()
                text = picture and picture.as_text()
            if text:
                made[job.name, job.row] = self.used[job.key] = text
        return made

    def _jobs(self, image: int, side: int) -> list[_Job]:
        page, masks, row = self.page, self.scenes.masks, self.page.first_scene + image
        side = min(side, longest := int(self.scenes.sizes[image].max()))
        content = f"{self.scenes.index['full_digest'][image]}/{side}"
        painted = "" if masks is None else f"{masks.fingerprint}/{page.store.audit_id}/{image}"
        jobs = [
            _Job("scene", row, content, lambda pixels: Picture(webp(pixels, side), "webp"), True),
            _Job("mask", row, f"{painted}/{side}", partial(self.maker.mask, image, side), False),
        ]
        for row in self.proposals.get(image, ()):
            number = row - page.first_proposal
            key = f"{page.ids[row]}/{page.given_boxes[number]}/{painted}/{content}"
            region, close_up = (
                partial(f, number) for f in (self.maker.region, self.maker.close_up)
            )
            jobs.append(_Job("region", row, f"region/{key}", region, False))
            # The page cuts the other close-ups from the whole image, which is sharp enough.
            if row in self.first_shown or longest > 2 * side:
                jobs.append(_Job("small", row, f"small/{key}", close_up, True))
        return jobs
