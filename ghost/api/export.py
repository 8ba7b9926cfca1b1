"""`ghost export`: the suspects and their images, in a folder that a labelling tool imports."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.analysis.suspects import rows_to_review
from ghost.decisions.pixel_hashes import pixel_hashes_of
from ghost.decisions.tools import cvat, fiftyone, label_studio
from ghost.decisions.tools.answers import exported_stem
from ghost.decisions.tools.box_answers import AuditedImages
from ghost.decisions.tools.items import IMAGES, PROPOSAL, SentBox, SentImage, Suspect
from ghost.errors import GhostError
from ghost.files.fresh import fresh_folder
from ghost.formats.source import refuse_inside
from ghost.images.codecs import opened, orientation_of
from ghost.images.shown import as_png
from ghost.log import log
from ghost.progress import counted
from ghost.results.originals import Originals
from ghost.results.proposals import BOX_KINDS
from ghost.results.readers import read_audit
from ghost.results.reviewed_proposals import ReviewedProposals
from ghost.results.store import Store

TOOLS = {"label-studio": label_studio, "cvat": cvat, "fiftyone": fiftyone}
ON_PROPOSALS = (
    f"A proposed box has the label {PROPOSAL}. Give it a class to accept it, or delete it to "
    "reject it."
)


def export(folder: Path, to: str, out: Path | None = None, limit: int | None = None) -> None:
    """Write an audit's suspects for a labelling tool, and say how to load them.

    Args:
        folder: The audit's folder.
        to: 'label-studio', 'cvat' or 'fiftyone'.
        out: A new folder; by default the tool's name, in the audit's folder.
        limit: The most suspects and proposed boxes to send.
    """
    if to not in TOOLS:
        raise GhostError(f"--to is one of {', '.join(TOOLS)}, not {to!r}")
    store, out = Store.open(folder), (out or folder / to).absolute()
    if store.has_tags or store.has_masks:
        what = "tags" if store.has_tags else "masks"
        raise GhostError(f"{what} cannot be sent to a labelling tool; run `ghost review {folder}`")
    table, _ = read_audit(store)
    rows, proposals = _surest(table, ReviewedProposals.audited(store), limit)
    if not len(rows) and not len(proposals):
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
    if len(proposals):
        what += f" and {counted(len(proposals), 'proposal')}"
    with fresh_folder(out) as scratch:
        (scratch / IMAGES).mkdir()
        if store.has_boxes:
            images = _send_whole_images(store, suspects, proposals, scratch / IMAGES)
            tool.write_boxes(scratch, images, [*store.classes, *[PROPOSAL] * bool(len(proposals))])
            what = f"{counted(len(images), 'image')} with all their boxes, for {what},"
            steps = tool.box_instructions(out)
            steps[-1:-1] = [ON_PROPOSALS] * bool(len(proposals))
        else:
            tool.write(scratch, _send_images(store, suspects, scratch / IMAGES), store.classes)
            steps = tool.instructions(out)
    steps.append("Give that file wherever a decisions file is taken.")
    log.info(f"Wrote {what} to {out}, worst first.")
    for number, step in enumerate(steps, 1):
        log.info(f"  {number}. {step}")


def _surest(
    audit: pa.Table, review: ReviewedProposals, limit: int | None
) -> tuple[np.ndarray, pa.Table]:
    """The rows of the suspects, and the proposals on boxes, that are among the `limit` surest."""
    rows, proposals = rows_to_review(audit), review.table.take(review.listed)
    proposals = proposals.filter(pc.is_in(proposals["kind"], pa.array(BOX_KINDS)))
    chances = np.append(audit["p_wrong"].fill_null(0).to_numpy()[rows], proposals["chance"])
    labels = int((np.argsort(-chances, kind="stable")[:limit] < len(rows)).sum())
    return rows[:labels], proposals.slice(0, limit and limit - labels)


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


def _send_whole_images(
    store: Store, suspects: dict[int, Suspect], proposals: pa.Table, folder: Path
) -> list[SentImage]:
    """Write each image that has a suspect box or a proposal, under its own name."""
    audited, sent, proposed = AuditedImages(store), {}, {}
    suspects, chances = dict(suspects), defaultdict[str, float](float)
    for row, suspect in suspects.items():
        image = store.index["image"][row].as_py()
        chances[image] = max(chances[image], suspect.p_wrong)
    for found in proposals.to_pylist():
        label, chance = found["label"] or "", round(found["chance"], 4)
        facts = found["id"], label, found["suggested"] or label, found["kind"], chance
        chances[found["image"]] = max(chances[found["image"]], chance)
        if found["kind"] == "background_box":
            suspects[audited.places.box_rows[found["annotation"]]] = Suspect("", 0, 0, *facts)
        else:
            proposed[found["id"]] = Suspect("", 0, 0, *facts)
    images = sorted(chances, key=lambda image: -chances[image])
    for image, content, kind in _whole_files(audited, images):
        (folder / (file := f"{audited.stems[image]}.{kind}")).write_bytes(content)
        boxes = [
            SentBox(name, label, view, suspects.get(row))
            for row, name, label, view in audited.boxes(image)
        ]
        new = [
            SentBox(name, PROPOSAL, view, proposed[proposal.id])
            for name, (proposal, view) in audited.proposed_boxes(image).items()
            if proposal.id in proposed
        ]
        picture = opened(content)
        size = picture.size[::-1] if (orientation_of(picture) or 0) >= 5 else picture.size
        stamp = " ".join([audited.stamp(image), *(box.name for box in new)])
        sent[image] = SentImage(file, *size, image, stamp, [*boxes, *new])
    if lost := [image for image in images if image not in sent]:
        raise GhostError(f"{lost[0]} is gone or has changed since the audit; run the audit again")
    return [sent[image] for image in images]


def _whole_files(audited: AuditedImages, images: list[str]) -> Iterator[tuple[str, bytes, str]]:
    """Each of these whole images that is still there, with its file's content and suffix."""
    store = audited.store
    if not store.notes["whole_images"]:
        first_boxes = {audited.rows[image][0]: image for image in images}
        scenes = Originals(store).scenes(np.array(sorted(first_boxes)))
        yield from ((first_boxes[row], as_png(pixels), "png") for row, pixels in scenes)
        return
    names = {audited.places.image_rows[image]: image for image in images}
    for row, content, kind in Originals(store.images_store).files(np.array(sorted(names))):
        yield names[row], content, kind
