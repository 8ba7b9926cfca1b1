"""`ghost export`: the suspects and their images, in a folder that a labelling tool imports."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ghost.analysis.suspects import rows_to_review
from ghost.decisions.pixel_hashes import pixel_hashes_of
from ghost.decisions.tools import cvat, fiftyone, label_studio
from ghost.decisions.tools.answers import exported_stem
from ghost.decisions.tools.box_answers import AuditedImages
from ghost.decisions.tools.items import IMAGES, SentBox, SentImage, Suspect
from ghost.errors import GhostError
from ghost.files.fresh import fresh_folder
from ghost.formats.source import refuse_inside
from ghost.images.codecs import opened, orientation_of
from ghost.images.shown import as_png
from ghost.log import log
from ghost.progress import counted
from ghost.results.originals import Originals
from ghost.results.readers import read_audit
from ghost.results.store import Store

TOOLS = {"label-studio": label_studio, "cvat": cvat, "fiftyone": fiftyone}


def export(folder: Path, to: str, out: Path | None = None, limit: int | None = None) -> None:
    """Write an audit's suspects for a labelling tool, and say how to load them.

    Args:
        folder: The audit's folder.
        to: 'label-studio', 'cvat' or 'fiftyone'.
        out: A new folder; by default the tool's name, in the audit's folder.
        limit: The most suspects to send.
    """
    if to not in TOOLS:
        raise GhostError(f"--to is one of {', '.join(TOOLS)}, not {to!r}")
    store, out = Store.open(folder), (out or folder / to).absolute()
    if store.has_tags:
        raise GhostError(f"tags cannot be sent to a labelling tool; run `ghost review {folder}`")
    table, _ = read_audit(store)
    rows = rows_to_review(table)[:limit]
    if not len(rows):
        raise GhostError(f"{folder} has no suspects left to export")
    source = Path(store.notes["source"]["location"])
    if source.is_absolute():  # a built-in set has only a name
        refuse_inside(source, out)
    facts = table.select(["id", "label", "suggested", "verdict"]).take(rows).to_pylist()
    chances = table["p_wrong"].take(rows).fill_null(0).to_pylist()
    suspects = {
        row: Suspect("", 0, 0, **known, p_wrong=round(chance, 4))
        for row, known, chance in zip(rows.tolist(), facts, chances, strict=True)
    }
    tool, what = TOOLS[to], counted(len(rows), "suspect")
    with fresh_folder(out) as scratch:
        (scratch / IMAGES).mkdir()
        if store.has_boxes:
            images = _send_whole_images(store, suspects, scratch / IMAGES)
            tool.write_boxes(scratch, images, store.classes)
            what = f"{counted(len(images), 'image')} with all their boxes, for {what},"
            steps = [*tool.box_instructions(out), f"Give that file to `ghost apply {folder}`."]
        else:
            tool.write(scratch, _send_images(store, suspects, scratch / IMAGES), store.classes)
            steps = [*tool.instructions(out), "Give that file wherever a decisions file is taken."]
    log.info(f"Wrote {what} to {out}, worst first.")
    for number, step in enumerate(steps, 1):
        log.info(f"  {number}. {step}")


def _send_images(store: Store, suspects: dict[int, Suspect], folder: Path) -> list[Suspect]:
    """Write each suspect's image, under a name that says which it is."""
    rows, sent, sizes = np.array(list(suspects)), {}, store.sizes
    ranks, hashes = {row: rank for rank, row in enumerate(suspects)}, pixel_hashes_of(store, rows)
    for row, content, kind in Originals(store).files(np.sort(rows)):
        file = f"{exported_stem(ranks[row], row, store.labels[row], hashes[ranks[row]])}.{kind}"
        (folder / file).write_bytes(content)
        width, height = sizes[row].tolist()
        sent[row] = replace(suspects[row], file=file, width=width, height=height)
    return [sent[row] for row in suspects]


def _send_whole_images(store: Store, suspects: dict[int, Suspect], folder: Path) -> list[SentImage]:
    """Write each image that has a suspect box, under its own name."""
    audited, sent = AuditedImages(store), {}
    images = list(dict.fromkeys(store.index["image"].take(list(suspects)).to_pylist()))
    first_boxes = {audited.rows[image][0]: image for image in images}
    for row, content, kind in _whole_files(store, np.array(sorted(first_boxes))):
        image = first_boxes[row]
        (folder / (file := f"{audited.stems[image]}.{kind}")).write_bytes(content)
        boxes = [
            SentBox(name, label, view, suspects.get(box_row))
            for box_row, name, label, view in audited.boxes(image)
        ]
        picture = opened(content)
        size = picture.size[::-1] if (orientation_of(picture) or 0) >= 5 else picture.size
        sent[image] = SentImage(file, *size, image, audited.stamp(image), boxes)
    if lost := [image for image in images if image not in sent]:
        raise GhostError(f"{lost[0]} is gone or has changed since the audit; run the audit again")
    return [sent[image] for image in images]


def _whole_files(store: Store, rows: np.ndarray) -> Iterator[tuple[int, bytes, str]]:
    """The whole image of each of these rising boxes, as a file's content and suffix."""
    if not store.notes["whole_images"]:
        yield from ((row, as_png(pixels), "png") for row, pixels in Originals(store).scenes(rows))
        return
    box_of = dict(zip(store.image_rows[rows].tolist(), rows.tolist(), strict=True))
    for row, content, kind in Originals(store.images_store).files(np.array(list(box_of))):
        yield box_of[row], content, kind
