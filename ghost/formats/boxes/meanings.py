"""What a box's four numbers mean, in the forms that leave it open."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from ghost.errors import GhostError
from ghost.formats.boxes.base import Scene
from ghost.formats.boxes.shapes import between, centre_of, centred, edges_of, rectangle
from ghost.images.crops import Rectangle

_MOST_SHARE = 1.5  # if no number is larger, they are shares of the image's sides
_SLACK = 0.02  # of an image's side
_IMAGES_TO_TRY = 30


class Meaning(NamedTuple):
    words: str
    read: Callable[..., Rectangle]
    write: Callable[[Rectangle], Rectangle]


SIDES = Meaning("x, y, width and height", rectangle, lambda box: box)
CORNERS = Meaning("left, top, right and bottom", between, edges_of)
CENTRE = Meaning("the centre's x and y, width and height", centred, centre_of)


def interpret(
    scenes: list[Scene], meaning: Meaning | None, size_of: Callable[[Scene], tuple[int, int]]
) -> Meaning:
    """Turn the numbers, as they are written, into rectangles.

    If the `meaning` is not known, it is the one under which the boxes fit their images best.
    """
    numbers = [box.rectangle for scene in scenes for box in scene.boxes if not box.problem]
    are_shares = bool(numbers) and max(map(max, numbers)) <= _MOST_SHARE
    if meaning is None:
        rising = sum(x < right and y < bottom for x, y, right, bottom in numbers)
        possible = [*[CENTRE] * are_shares, SIDES, *[CORNERS] * (rising >= 0.9 * len(numbers))]
        meaning = _best_fit(scenes, possible, (lambda _: (1, 1)) if are_shares else size_of)
    for scene in scenes:
        scene.size = None if are_shares else scene.size or (0, 0)
        scene.boxes = [box._replace(rectangle=meaning.read(*box.rectangle)) for box in scene.boxes]
    return meaning


def _best_fit(
    scenes: list[Scene], possible: list[Meaning], size_of: Callable[[Scene], tuple[int, int]]
) -> Meaning:
    misfits = dict.fromkeys(possible, 0)
    boxed = [scene for scene in scenes if scene.boxes] if len(possible) > 1 else []
    for scene in boxed[:: max(1, len(boxed) // _IMAGES_TO_TRY)]:
        with suppress(GhostError):  # an image that cannot be read is reported when it is decoded
            size = size_of(scene)
            for meaning in possible:
                edges = (edges_of(meaning.read(*box.rectangle)) for box in scene.boxes)
                misfits[meaning] += sum(
                    any(
                        abs(edge / side - 0.5) > 0.5 + _SLACK
                        for edge, side in zip(reading, size * 2, strict=True)
                    )
                    for reading in edges
                )
    return min(possible, key=misfits.__getitem__)
