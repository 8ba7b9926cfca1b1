"""Copies and related images in sets as they were published: what is found, and what dropped."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ghost.api.image_checks import find_copies
from ghost.bench.check_scores import Row
from ghost.bench.scores import OURS
from ghost.checks.leaks import has_copy_in_train
from ghost.results.copies import group_numbers


def _without_names(files: list[Path], folder: Path) -> list[Path]:
    """Copies of the files, under names that say nothing."""
    numbers = np.random.default_rng(0).permutation(len(files))
    renamed = [folder / f"{n}x{file.suffix}" for n, file in zip(numbers, files, strict=True)]
    for old, new in zip(files, renamed, strict=True):
        new.write_bytes(old.read_bytes())
    return renamed


def _leak_rows(
    case: str, files: list[Path], is_train: np.ndarray, truth: np.ndarray, folder: Path
) -> list[Row]:
    """`truth` has the images that leak. The names are evidence, so they are also taken away."""
    rows = []
    for title, paths in {case: files, f"{case}, renamed": _without_names(files, folder)}.items():
        copies, related = group_numbers(find_copies(paths))
        leaks, possible = (has_copy_in_train(g, is_train) & ~is_train for g in (copies, related))
        counts = {"errors": truth, "found": possible & truth, "false": possible & ~truth}
        counts["found_as_copies"] = leaks & truth
        rows.append({"case": title, "method": OURS, **{k: int(x.sum()) for k, x in counts.items()}})
    return rows


def _fruits(data: Path, folder: Path) -> list[Row]:
    """The leaks are augmentations of training images, most of them flipped inside their boxes."""
    files = sorted((data / "fruits").glob("*/images/*.jpg"))
    is_train = np.array([file.parts[-3] == "train" for file in files])
    originals = np.array([file.name.partition(".rf.")[0] for file in files])
    truth = np.isin(originals, originals[is_train]) & ~is_train
    return _leak_rows("fruits", files, is_train, truth, folder)


def _street_frames(data: Path, folder: Path) -> list[Row]:
    """CamVid's training frames are a second apart. Every fourth is held out, so all those leak."""
    files = sorted((data / "camvid/train").iterdir())
    is_train = np.arange(len(files)) % 4 != 2
    return _leak_rows("street frames", files, is_train, ~is_train, folder)


def _solar_cells(data: Path, folder: Path) -> list[Row]:
    """Parts from one line, some cut from neighbouring wafers. Any spare counts as false."""
    files = sorted((data / "elpv-dataset").rglob("cell*.png"))
    copies, related = group_numbers(find_copies(files))
    spares = (copies >= 0).sum() - (copies.max() + 1)
    counts = {"images": len(files), "false": int(spares), "related": int((related >= 0).sum())}
    return [{"case": "solar cells", "method": OURS, **counts}]


CASES: dict[str, Callable[[Path, Path], list[Row]]] = {
    "fruits": _fruits,
    "camvid": _street_frames,
    "elpv-dataset": _solar_cells,
}
