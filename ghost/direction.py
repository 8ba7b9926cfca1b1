"""Arrows that keep their meaning between names in any script."""

from unicodedata import bidirectional

_LEFT_TO_RIGHT = "\u200e"


def pointing(start: str, end: str, arrow: str = " → ") -> str:
    """Unmarked, a name in Arabic or Hebrew may change places with the other, but not the arrow."""
    is_mixed = any(bidirectional(character) in ("R", "AL") for character in start + end)
    mark = _LEFT_TO_RIGHT * is_mixed
    return f"{mark}{start}{mark}{arrow}{end}{mark}"
