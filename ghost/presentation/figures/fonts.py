"""Fonts of this machine, for the characters that Matplotlib's own lacks."""

from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

OWN = "DejaVu Sans"


def add_fallback_fonts(figure: Figure) -> None:
    texts = figure.findobj(Text)
    wanted = {character for text in texts for character in text.get_text() if character.strip()}
    missing = wanted - _drawn_by(font_manager.findfont(OWN), wanted)
    if missing and (families := _families_for(frozenset(missing))):
        for text in (text for text in texts if missing & set(text.get_text())):
            text.set(fontfamily=[OWN, *families], fontweight="normal")  # few have a bold


def _drawn_by(file: str, characters: set[str]) -> set[str]:
    font = FT2Font(file)
    return {c for c in characters if font.scalable and font.get_char_index(ord(c))}


@cache
def _families_for(characters: frozenset[str]) -> list[str]:
    """From the files, since Matplotlib's list is as old as its first run."""
    missing, families = set(characters), []
    files = font_manager.findSystemFonts()
    for file in sorted(files, key=lambda f: ("Sans" not in f, "Regular" not in f, f)):
        with suppress(OSError, RuntimeError):  # not a font that FreeType reads
            if drawn := _drawn_by(file, missing):
                font_manager.fontManager.addfont(file)
                families.append(FT2Font(file).family_name)
                missing -= drawn
        if not missing:
            break
    return families
