"""A set of real pictures with known copies, flaws and strangers, written as files."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from PIL import Image

from ghost.bench import faults

UNTOUCHED, STRANGER = "untouched", "stranger"


@dataclass(frozen=True)
class FaultySet:
    """The methods are given `table`, and nothing else."""

    table: pa.Table  # image (a path) and label
    kinds: np.ndarray  # the name of the edit or flaw that made each row
    originals: np.ndarray  # the row that each is a copy of, or else itself

    @property
    def paths(self) -> list[str]:
        return self.table["image"].to_pylist()


def plant(
    folder: Path,
    pictures: list[Path],
    labels: list[str],
    each: int,
    flaws: tuple[faults.Edit, ...] = (),
    strangers: tuple[Image.Image, ...] = (),
) -> FaultySet:
    """`each` copies of every kind are added, and `each` pictures get every flaw."""
    random, rows = np.random.default_rng(0), len(pictures)
    paths, labels = [str(path.resolve()) for path in pictures], list(labels)
    kinds, originals = [UNTOUCHED] * rows, list(range(rows))
    chosen = iter(random.permutation(rows).tolist())

    def saved(picture: Image.Image, row: int) -> str:
        picture.save(path := folder.resolve() / f"planted_{row}.png", compress_level=1)
        return str(path)

    def add(picture: Image.Image, label: str, kind: str, original: int) -> None:
        paths.append(saved(picture, len(paths)))
        labels.append(label)
        kinds.append(kind)
        originals.append(original)

    for edit in faults.EDITS * each:
        row = next(chosen)
        add(edit(Image.open(paths[row]), random), labels[row], edit.__name__, row)
    for flaw in flaws * each:
        row = next(chosen)
        paths[row], kinds[row] = saved(flaw(Image.open(paths[row]), random), row), flaw.__name__
    for stranger in strangers:
        add(stranger, labels[random.integers(rows)], STRANGER, len(paths))
    return FaultySet(
        pa.table({"image": paths, "label": labels}), np.array(kinds), np.array(originals)
    )
