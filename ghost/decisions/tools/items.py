"""What goes to a tool, and what comes back."""

from dataclasses import dataclass
from typing import NamedTuple

KEEP, DROP = "ghost-keep", "ghost-drop"  # offered beside the classes
IMAGES = "images"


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
