"""What a vision-language model made of the classes' names, as a result folder keeps it."""

from pathlib import Path
from typing import TypedDict

import numpy as np
import pyarrow as pa

from ghost.analysis.name_chances import NameChances
from ghost.files.arrow import from_matrix, read_arrow, to_array, write_arrow
from ghost.results import layout
from ghost.results.records import follows_its_inputs, recorded_key


class NamesTrial(TypedDict):
    agreement: float  # of the model's answers with the labels, on random rows
    is_used: bool  # False if that is no better than guessing


def save_names(folder: Path, trial: NamesTrial | None, found: NameChances | None) -> None:
    """Without a `trial`, the model was not asked; with nothing `found`, it does not judge."""
    found = found or NameChances(np.arange(0), np.empty((0, 1), np.float16), 0)
    table = pa.table({"row": found.asked, "chances": from_matrix(found.chances)})
    write_arrow(folder / layout.NAMES, table, classes=[], settings={}, trial=trial)


def read_name_chances(folder: Path, rows: int) -> NameChances | None:
    """In the order of `Rows`. None if the model does not judge."""
    if not _has_names(folder) or not len(table := read_arrow(folder / layout.NAMES)[0]):
        return None
    return NameChances(to_array(table["row"]), to_array(table["chances"]), rows)


def read_names_trial(folder: Path) -> NamesTrial | None:
    """None unless this audit was thorough."""
    return read_arrow(folder / layout.NAMES)[1]["trial"] if _has_names(folder) else None


def _has_names(folder: Path) -> bool:
    return recorded_key(folder, "names") is not None and follows_its_inputs(folder, "names")
