"""What goes to a tool, and what comes back."""

from dataclasses import dataclass
from typing import NamedTuple

from ghost.images.crops import Rectangle

KEEP, DROP = "ghost-keep", "ghost-drop"  # offered beside the classes
IMAGES = "images"
BOX_NAME, STAMP = "ghost_box", "ghost_stamp"  # the fields by which boxes and images are known again


@dataclass(frozen=True)
class Suspect:
    file: str  # in the export's images/; its name says which image it is
    width: int
    height: int
    id: str
    label: str
    suggested: str
    verdict: str
    p_wrong: float

    @property
    def remark(self) -> str:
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
    stamp: str  # changes with its boxes, so that an answer about other boxes is not taken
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
