"""A labelling tool's export, as the lines of a decisions file."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ghost.decisions.lines import Line, ProposalLine, box_cell
from ghost.decisions.tools.box_answers import Corrections, read_corrections
from ghost.decisions.tools.exports import is_from_a_tool as is_from_a_tool
from ghost.decisions.tools.exports import read_export
from ghost.decisions.tools.items import DROP, KEEP
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.images.crops import Rectangle
from ghost.log import log
from ghost.progress import counted
from ghost.results.proposal_decisions import UNWANTED_IMAGE, Places, rounded
from ghost.results.store import Store

# An exported image is called <rank>_<row>_<class number>_<mark>. Tools may add to both ends.
_NAME = re.compile(r"[0-9]+_([0-9]{1,12})_([0-9]{1,5})_(p[0-9a-f]{16}(?:x[0-9]+)?|none)[^/]*$")


def exported_stem(rank: int, row: int, label: int, mark: str) -> str:
    return f"{rank:06}_{row}_{label}_{mark or 'none'}"


def tool_lines(path: Path, store: Store) -> Iterator[Line | ProposalLine]:
    """An image that has only the label that it went with is undecided."""
    if store.has_tags:
        raise GhostError(f"{path} is a labelling tool's export, which cannot decide tags")
    if store.has_boxes and (corrections := read_corrections(path, store)):
        yield from _box_lines(path, store, *corrections)
        return
    annotators = Counter[str]()
    for file, tags in read_export(path, lambda tool, content: tool.read(content)):
        where = f"{path}, image {file}"
        if not (name := _NAME.search(file)):
            raise GhostError(f"{where}: `ghost export` did not write this image, or it was renamed")
        row, number, mark = int(name[1]), int(name[2]), name[3].removeprefix("none")
        image = store.index["id"][row].as_py() if row < len(store) else file
        sent = store.classes[number] if number < len(store.classes) else ""
        others = sorted(tags - {sent, KEEP, DROP})
        if len(others) > 1 and DROP not in tags:
            raise GhostError(f"{where} has several new labels, {quoted(others)}; leave one")
        if DROP in tags or others or KEEP in tags:
            action = "drop" if DROP in tags else "relabel" if others else "keep"
            annotators[file] += 1
            yield Line(where, image, action, "".join(others[:1]), sent, mark, annotators[file])


def _box_lines(
    path: Path, store: Store, answers: list[Corrections], outdated: list[str]
) -> Iterator[Line | ProposalLine]:
    if outdated:
        log.warning(
            f"{path.name}: not used for {counted(len(outdated), 'image')} whose name or boxes have "
            f"changed since the export, such as {outdated[0]!r}"
        )
    places = Places(store)
    for annotator, answer in enumerate(answers):
        yield from _drawn_lines(f"{path}, image {answer.file}", places, answer, annotator)
        for row, new in answer.outcomes.items():
            box, old = (store.index[name][row].as_py() for name in ("id", "label"))
            action = "drop" if new is None else "keep" if new == old else "relabel"
            label = str(new) if action == "relabel" else ""
            yield Line(
                f"{path}, image {answer.file}",
                box,
                action,
                label,
                old,
                f"p{store.full_digests[row]:016x}",
                annotator,
            )


def _drawn_lines(where: str, places: Places, answer: Corrections, by: int) -> list[ProposalLine]:
    """A box that was drawn or moved is an accepted proposal, whether or not the audit made one."""
    if not (answer.is_dropped or answer.moved or answer.added or answer.rejected):
        return []
    store, image = places.store, answer.image
    size = places.size(image) * 2
    picture = f"p{store.images_store.full_digests[places.image_rows[image]]:016x}"
    line = ProposalLine(where, image, "accept", UNWANTED_IMAGE, image, picture=picture, by=by)

    def in_pixels(view: Rectangle) -> str:
        return box_cell(rounded(share * side for share, side in zip(view, size, strict=True)))

    lines = [line] * answer.is_dropped
    for row, view in answer.moved.items():
        old = {"old_label": store.index["label"][row].as_py()}
        old["old_box"] = box_cell(rounded(places.boxes[row]))
        lines.append(line._replace(kind="loose_box", box=in_pixels(view), **old))
    for label, view in answer.added:
        lines.append(
            line._replace(kind="missing_box", label=label, box=in_pixels(view), is_drawn=True)
        )
    for proposed in filter(None, map(places.proposed, answer.rejected)):
        lines.append(line._replace(id=proposed.id, action="reject", kind=proposed.kind))
    return lines
