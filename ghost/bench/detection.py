"""Finding known errors: this tool against the baselines, and against itself with parts removed."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from shutil import rmtree
from time import perf_counter
from typing import Any

import numpy as np
import pyarrow as pa
from matplotlib.figure import Figure

from ghost.analysis.beliefs import infer_beliefs
from ghost.analysis.verdicts import WRONG_ABOVE, chance_wrong
from ghost.bench.baselines import area_under_margin, confident_learning
from ghost.bench.planting import plant_random, plant_swaps
from ghost.bench.results import write_results
from ghost.bench.scores import Finding, scores
from ghost.data.decode import decode
from ghost.data.store import Store
from ghost.errors import GhostError
from ghost.figures.style import ACCENT, MUTED, new_figure, plain
from ghost.files import layout
from ghost.files.arrow import to_array
from ghost.files.matrix import read_matrix
from ghost.launcher import audit
from ghost.stages.judge import gather_evidence
from ghost.stages.rows import Rows
from ghost.training.hardware import describe_hardware

OURS = "ghost-loss"
ABLATIONS = {
    "without ghost networks": {"strict", "neighbours", "ridge", "linear"},
    "without strict networks": {"ghost", "neighbours", "ridge", "linear"},
    "networks alone": {"strict", "ghost"},
}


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


def _ours(table: pa.Table, seconds: float | None) -> Finding:
    chance = to_array(table["p_wrong"].fill_null(0))
    return Finding(chance, to_array(table["verdict"]) == "wrong", chance, seconds)


def _compare(noise: Noise, folder: Path, settings: dict[str, Any]) -> list[dict[str, Any]]:
    if folder.exists():
        rmtree(folder)  # or finished runs would shorten the time
    start, settings = perf_counter(), settings | noise.settings
    table = audit(noise.source, folder, **settings)
    findings = {OURS: _ours(table, perf_counter() - start)}
    if noise.name.startswith("swaps"):
        grouped = audit(noise.source, folder, group_column="groups", **settings)
        findings[f"{OURS} with groups"] = _ours(grouped, None)

    store = Store.open(folder)
    rows, pairs = Rows.of(store), store.index.select(["id", "label"]).to_pylist()
    if unknown := [row["id"] for row in pairs if row["id"] not in noise.truth]:
        raise GhostError(f"{unknown[0]} has no value in the truth column")
    wrong = np.array([noise.truth[row["id"]] != row["label"] for row in pairs])
    evidence = gather_evidence(folder, rows)
    for name, judges in ABLATIONS.items():
        beliefs = infer_beliefs(evidence.only(judges), rows.train, rows.classes)
        chance = rows.in_store_order(chance_wrong(beliefs.with_label))
        findings[f"{OURS}, {name}"] = Finding(chance, chance > WRONG_ABOVE, chance)
    findings["the paper's rule"] = Finding(
        -to_array(table["ghost_mean"]), to_array(table["in_sanity"])
    )

    inputs = read_matrix(folder / layout.INPUTS)
    if inputs.ndim != 2:  # pixels: the baselines get their principal components
        inputs = read_matrix(folder / layout.DESCRIPTORS)
        inputs = inputs / inputs.std(dtype=np.float64)
    features = rows.in_store_order(inputs).astype(np.float32)
    findings |= confident_learning(features, store.labels, wrong)
    findings["area under the margin"] = area_under_margin(features, store.labels, wrong)
    return [{"labels": noise.name, "method": k, **scores(wrong, v)} for k, v in findings.items()]


def _plot(rows: list[dict[str, Any]]) -> Figure:
    names = list(dict.fromkeys(row["labels"] for row in rows if "ap" in row))
    figure = new_figure(3 + 2.8 * len(names), 6)
    panels = figure.subplots(2, max(len(names), 1), sharey=True, squeeze=False)
    for column, name in enumerate(names):
        own = [row for row in reversed(rows) if row["labels"] == name]
        methods = [row["method"] for row in own]
        colours = [ACCENT if m == OURS else "#9dbbdd" if OURS in m else MUTED for m in methods]
        for axes, key, title in zip(panels[:, column], ("ap", "f1"), ("AP", "F1"), strict=True):
            values, spread = ([row[k] for row in own] for k in (key, f"{key}_sd"))
            bars = axes.barh(methods, values, xerr=spread, color=colours)
            axes.bar_label(bars, fmt="%.3f", padding=2, size=8)
            axes.set(xlim=(0, 1.2), xticks=(0, 0.5, 1), xlabel=title)
            axes.spines[["top", "right"]].set_visible(False)
        panels[0, column].set_title(f"{plain(name, 24)}: {own[0]['errors']:,} errors")
    return figure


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
    if settings["features"] and any(shares.values()):
        raise GhostError("--plant and --swap make a new source, which --features does not fit")
    scratch = out / "detection"
    truth = decode(source, scratch / "truth", label_column=truth_column)
    rows = []
    for number, noise in enumerate(_noises(source, truth, label_columns, shares, scratch)):
        rows += _compare(noise, scratch / f"audit_{number}", settings)
    described = {key: str(value) for key, value in settings.items() if key != "features"}
    return write_results(out / "detection", rows, _plot(rows), describe_hardware("cpu"), described)
