"""The memory and time that a job asks of a cluster. Both double at a retry, twice at most."""

import json
import math
from functools import cache
from pathlib import Path

from ghost.errors import GhostError
from ghost.files.matrix import read_matrix
from ghost.results import layout

BASE_MEMORY_MB = 2_000
BASE_MINUTES = 10
SAFETY = 3
# Assumed, against one core: the 8 TFLOP/s of a T4 are a hundred times a core's.
GPU_SPEED_UP = 50
# Per image. Memory-mapped inputs come on top, since a scheduler may count their pages.
MEMORY_KB = {"decode": 2, "features": 1, "prepare": 5, "train": 1, "twins": 2, "analyse": 2}
MEMORY_KB |= {"names": 6, "dense": 20}
DENSE_SAMPLE_MB, DENSE_SAMPLE_SECONDS, DENSE_SECONDS = 1_000, 600, 0.6  # the last is for an image
NAMES_MODEL_MB, NAMES_SECONDS = 1_000, 0.4  # the vision-language model, and an image on one core
SECONDS = {
    "decode": 0.01,
    "features": 0.0,
    "prepare": 0.001,
    "train": 0.0,
    "twins": 0.005,
    "analyse": 0.002,
    "names": 0.01,
    "dense": 0.002,
}


@cache
def guess_images(name: str) -> int:
    """Before decoding: a folder's files, a table's lines, or a guess from the bytes."""
    from ghost.formats.source import find_source

    try:
        return find_source(name).guess_images()
    except GhostError:
        return 0


def _sizes(step: str, folder: Path, source: str) -> dict[str, float]:
    if step == "decode":
        return {"images": guess_images(source)}
    plan, inputs = folder / layout.PLAN, folder / layout.INPUTS
    sizes = json.loads(plan.read_bytes())["sizes"] if plan.exists() else {}
    if (folder / layout.IMAGES).exists():
        sizes["images"] = len(read_matrix(folder / layout.IMAGES))
    return sizes | {"mapped_mb": inputs.stat().st_size / 1e6 if inputs.exists() else 0}


def _growth(attempt: int) -> int:
    """Many retries are for resuming under a time limit, and no node has 2 TB for them."""
    return 2 ** min(attempt - 1, 2)


def memory_mb(step: str, folder: Path, source: str, attempt: int) -> int:
    sizes = _sizes(step, folder, source)
    growing = sizes.get("mapped_mb", 0) + sizes.get("images", 0) * MEMORY_KB[step] / 1000
    growing += NAMES_MODEL_MB * (step == "names") + DENSE_SAMPLE_MB * (step == "dense")
    return math.ceil(BASE_MEMORY_MB + growing) * _growth(attempt)


def minutes(
    step: str,
    folder: Path,
    source: str,
    attempt: int,
    runs: int = 0,
    shards: int = 1,
    on_gpu: bool = False,
) -> int:
    sizes = _sizes(step, folder, source)
    seconds, in_networks = (
        sizes.get("images", 0) * SECONDS[step],
        runs * sizes.get("run_seconds", 0),
    )
    if step in ("features", "prepare") and "feature_seconds" in sizes:
        seconds += sizes.get("images", 0) * SECONDS["decode"] / shards
        in_networks += sizes["feature_seconds"] / shards
    in_networks += sizes.get("images", 0) * NAMES_SECONDS * (step == "names")
    if step == "dense":
        in_networks += DENSE_SAMPLE_SECONDS + sizes.get("images", 0) * DENSE_SECONDS / shards
    seconds += in_networks / (GPU_SPEED_UP if on_gpu else 1)
    return math.ceil(BASE_MINUTES + SAFETY * seconds / 60) * _growth(attempt)
