"""What goes to a tool, and what comes back."""

from dataclasses import dataclass
from typing import NamedTuple

from ghost.images.crops import Rectangle

KEEP, DROP = "ghost-keep", "ghost-drop"  # offered beside the classes
PROPOSAL = "ghost-proposal"  # the label of a proposed box, until a person gives it a class
IMAGES = "images"
BOX_NAME, STAMP = "ghost_box", "ghost_stamp"  # the fields by which boxes and images are known again
_ADVICE = {
    "missing_box": "A missing {}? To accept, give this box its class; to reject, delete it.",
    "loose_box": "A better box for the {}? To accept, give it its class; to reject, delete it.",
    "background_box": "This box seems to hold no object. If so, delete it.",
}


@dataclass(frozen=True)
class Suspect:
    file: str  # in the export's images/; its name says which image it is
    width: int
    height: int
    id: str
    label: str
    suggested: str
    verdict: str  # or the kind of a proposal
    p_wrong: float

    @property
    def remark(self) -> str:
        if advice := _ADVICE.get(self.verdict):
            return f"{advice.format(self.suggested)} Chance: {self.p_wrong:.0%}."
        return (
            f"{self.id} is labelled {self.label}. Verdict: {self.verdict}. Chance of a wrong "
            f"label: {self.p_wrong:.0%}. Suggested: {self.suggested}."
        )


class Answer(NamedTuple):
    file: str
    tags: set[str]  # the classes, KEEP and DROP that the image has now


@dataclass(frozen=True)
class SentBox:
    name: str  # such as box3, by which it is known again
    label: str
    view: Rectangle  # in shares of the upright image
    suspect: Suspect | None


@dataclass(frozen=True)
class SentImage:
    """A whole image of a detection set, with all its boxes."""

    file: str  # in the export's images/
    width: int
    height: int
    id: str
    # It changes with the boxes, so that an answer about other boxes is not taken. The names of
    # the proposed boxes follow, so that a deleted one is known.
    stamp: str
    boxes: list[SentBox]


class ReturnedBox(NamedTuple):
    name: str  # '' if it is new, or the tool has not kept it
    label: str
    view: Rectangle
    is_kept: bool = False  # a person has confirmed its label


class ReturnedImage(NamedTuple):
    file: str
    stamp: str
    boxes: list[ReturnedBox]
    is_dropped: bool = False
    precision: float = 1e-6  # how far the tool's rounding may shift an edge, in shares
