"""Finding known errors in a source of the user's own, beside the baselines."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from shutil import rmtree
from time import perf_counter
from typing import Any

import numpy as np
import pyarrow as pa

from ghost.api.audit import audit
from ghost.bench.comparison import compare
from ghost.bench.detection_plot import plot_detection
from ghost.bench.planting import plant_random, plant_swaps
from ghost.bench.results import write_results
from ghost.bench.scores import OURS, Finding, scores
from ghost.devices.hardware import describe_hardware
from ghost.errors import GhostError
from ghost.files.arrow import to_array
from ghost.results.store import Store
from ghost.steps.decode import decode


@dataclass(frozen=True)
class Noise:
    """Labels to audit. The truth stays here: an audit is given only `source` and `settings`."""

    name: str
    source: str
    truth: dict[str, str]  # by id
    settings: dict[str, Any] = field(default_factory=dict)


def _noises(
    source: str, truth: Store, columns: list[str], shares: dict[str, float | None], scratch: Path
) -> Iterator[Noise]:
    known = dict(zip(truth.index["id"].to_pylist(), truth.index["label"].to_pylist(), strict=True))
    for column in columns:
        yield Noise(column, source, known, {"label_column": column})
    for kind, plant in (("random", plant_random), ("swaps", plant_swaps)):
        if share := shares[kind]:
            path = scratch / f"{kind}.npz"
            names = {f"train/{i}": str(name) for i, name in enumerate(plant(truth, share, path))}
            yield Noise(f"{kind} {share:.0%}", str(path), names)


def _compare(noise: Noise, folder: Path, settings: dict[str, Any]) -> list[dict[str, Any]]:
    if folder.exists():
        rmtree(folder)  # or finished runs would shorten the time
    start, settings = perf_counter(), settings | noise.settings
    table = audit(noise.source, folder, **settings)
    seconds, ids = perf_counter() - start, table["id"].to_pylist()
    if unknown := [image for image in ids if image not in noise.truth]:
        raise GhostError(f"{unknown[0]} has no value in the truth column")
    truth = np.array([noise.truth[image] for image in ids])
    rows = compare(noise.name, folder, truth, seconds)

    more = {
        "the paper's rule": Finding(-to_array(table["ghost_mean"]), to_array(table["in_sanity"]))
    }
    if noise.name.startswith("swaps"):
        grouped = audit(noise.source, folder, group_column="groups", **settings)
        more[f"{OURS} with groups"] = Finding.of(grouped)
    wrong = to_array(table["label"]) != truth
    return rows + [{"labels": noise.name, "method": k, **scores(wrong, v)} for k, v in more.items()]


def run_detection_benchmark(
    source: str,
    out: Path,
    truth_column: str | None,
    label_columns: list[str],
    shares: dict[str, float | None],
    **settings: Any,
) -> pa.Table:
    """`shares` says how many errors to plant, for the kinds `random` and `swaps`."""
    if not (label_columns and truth_column) and not any(shares.values()):
        raise GhostError("give --truth-column and --label-column, or --plant, or --swap")
    if settings.get("features") and any(shares.values()):
        raise GhostError("--plant and --swap make a new source, which --features does not fit")
    scratch = out / "detection"
    truth = decode(source, scratch / "truth", label_column=truth_column)
    rows = []
    for number, noise in enumerate(_noises(source, truth, label_columns, shares, scratch)):
        rows += _compare(noise, scratch / f"audit_{number}", settings)
    described = {key: str(value) for key, value in settings.items() if key != "features"}
    figure, hardware = plot_detection(rows), describe_hardware("cpu")
    return write_results(out / "detection", rows, figure, hardware, described)
