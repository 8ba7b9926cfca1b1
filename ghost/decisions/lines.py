"""A decision as it was typed or exported, before it is matched to an audit."""

from typing import NamedTuple

from ghost.images.crops import Rectangle

COLUMNS = ("id", "action", "label", "old_label", "picture")  # of every decisions file


class Line(NamedTuple):
    """About an image or a box of the set."""

    where: str
    id: str
    action: str
    label: str
    old_label: str
    picture: str
    by: int = 0  # which of an image's annotators it is from


class ProposalLine(NamedTuple):
    """About a proposal. An empty cell is taken from the proposal with that id."""

    where: str
    id: str
    action: str
    kind: str
    image: str = ""
    label: str = ""  # the class to give
    old_label: str = ""
    picture: str = ""
    box: str = ""
    old_box: str = ""
    region: str = ""
    mask: str = ""
    by: int = 0
    is_drawn: bool = False  # in a tool, beside the very boxes that the image has now


def box_cell(box: Rectangle | None) -> str:
    """Return one cell with spaces, which no spreadsheet takes for a number or a date."""
    return " ".join(f"{number:.2f}".rstrip("0").rstrip(".") for number in box or ())
