"""Time, memory and disk of each step of an audit, on made-up data of growing size."""

import os
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

from ghost.bench.process import cost_of
from ghost.bench.results import write_results
from ghost.devices.hardware import describe_hardware
from ghost.files.matrix import blocks, write_matrix
from ghost.log import log
from ghost.presentation.figures.style import new_figure

FEATURES = 384
SEEDS, EPOCHS = 2, 1
SCENE_SIZE, BOXES_A_SCENE = (160, 120), 6


@dataclass(frozen=True)
class Case:
    rows: int
    classes: int
    kind: str  # features; images, of 32 px and trained from scratch; photographs; or scenes

    def __str__(self) -> str:
        return f"{self.rows:,} {self.kind}, {self.classes:,} classes"


CASES = [
    Case(100_000, 10, "features"),
    Case(1_000_000, 10, "features"),
    Case(100_000, 1_000, "features"),
    Case(20_000, 10, "images"),
    Case(200_000, 10, "images"),
    Case(5_000, 10, "photographs"),
    Case(50_000, 10, "photographs"),
    Case(500, 5, "scenes"),
    Case(5_000, 5, "scenes"),
]


def _make_photographs(case: Case, folder: Path) -> tuple[Path, list[str]]:
    """JPEG files in class folders, the first of 100 megapixels."""
    random = np.random.default_rng(0)
    patterns = random.integers(0, 128, (case.classes, 6, 8, 3), np.uint8)
    for row, label in enumerate(random.integers(case.classes, size=case.rows)):
        picture = Image.fromarray(patterns[label] + random.integers(0, 128, (6, 8, 3), np.uint8))
        (home := folder / "source" / str(label)).mkdir(parents=True, exist_ok=True)
        size = (400, 300) if row else (11_600, 8_700)
        picture.resize(size, Image.Resampling.BILINEAR).save(home / f"{row}.jpg")
    # The backbone holds one batch however many there are, and at full size would take hours.
    return folder / "source", ["--feature-size=28", "--cache=none"]


def _make_scenes(case: Case, folder: Path) -> tuple[Path, list[str]]:
    """A YOLO set of discs, whose colours are their classes, on blotchy backgrounds."""
    random = np.random.default_rng(0)
    (source := folder / "source").mkdir()
    (source / "classes.txt").write_text("".join(f"disc{k}\n" for k in range(case.classes)))
    colours, size = random.integers(0, 256, (case.classes, 3)).tolist(), np.array(SCENE_SIZE)
    for row in range(case.rows):
        blotches = Image.fromarray(random.integers(64, 192, (12, 16, 3), np.uint8))
        scene, lines = blotches.resize(SCENE_SIZE, Image.Resampling.BICUBIC), []
        for label in random.integers(case.classes, size=BOXES_A_SCENE):
            radii = random.uniform(8, 16, 2)
            centre = random.uniform(radii, size - radii)
            ImageDraw.Draw(scene).ellipse([*centre - radii, *centre + radii], (*colours[label],))
            lines.append(" ".join(map(str, [label, *centre / size, *2 * radii / size])))
        scene.save(source / f"{row}.jpg")
        (source / f"{row}.txt").write_text("\n".join(lines))
    return source, ["--feature-size=28", "--cache=none"]


def _make_source(case: Case, folder: Path) -> tuple[Path, list[str]]:
    """Noisy copies of one pattern a class, and the options that `ghost plan` needs."""
    if case.kind == "photographs":
        return _make_photographs(case, folder)
    if case.kind == "scenes":
        return _make_scenes(case, folder)
    random = np.random.default_rng(0)
    labels, side = random.integers(case.classes, size=case.rows), 32 if case.kind == "images" else 4
    images = random.integers(0, 192, (case.rows, side, side, 3), np.uint8)
    images += random.integers(0, 64, (case.classes, side, side, 3), np.uint8)[labels]
    np.savez(folder / "source.npz", images=images, labels=labels)
    if case.kind == "images":
        return folder / "source.npz", ["--backbone=small"]
    centres = 0.4 * random.standard_normal((case.classes, FEATURES))
    parts = (
        random.normal(centres[labels[block]]).astype(np.float16)
        for block in blocks(case.rows, 16_384)
    )
    write_matrix(folder / "features.npy", case.rows, parts)
    return folder / "source.npz", [f"--features={folder / 'features.npy'}"]


def _steps(audit: Path, source: Path, plan: list[str]) -> dict[str, list[Any]]:
    seeds = f"--seeds={SEEDS}"
    return {
        "decode": ["decode", source, "--out", audit, "--cores=1"],
        "plan": ["plan", audit, f"--epochs={EPOCHS}", *plan],
        "prepare": ["prepare", audit, "--cores=1", "--cache=none", "--device=cpu"],
        "train seeds": ["train", audit, seeds, "--device=cpu"],
        "aggregate": ["aggregate", audit, seeds],
        "twins": ["twins", audit, "--cores=1", "--cache=none", "--device=cpu"],
        "flaws": ["flaws", audit, "--cores=1"],
        "train folds": ["train", audit, "--role=strict", "--if-needed", "--device=cpu"],
        "neighbours": ["neighbours", audit],
        "judge": ["judge", audit],
        "self-check": ["judge", audit, "--planted"],
        "propose": ["propose", audit, "--cores=1", "--device=cpu"],
        "conclude": ["conclude", audit],
        "report": ["report", audit],
    }


def _measure(case: Case, scratch: Path) -> list[dict[str, Any]]:
    audit, rows, disk = scratch / "audit", [], 0.0
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    for step, arguments in _steps(audit, *_make_source(case, scratch)).items():
        used = cost_of("ghost", *arguments, environment=environment)
        before, disk = disk, sum(file.stat().st_size for file in audit.rglob("*")) / 1e6
        seconds, used["disk_mb"] = used["cpu_seconds"], disk - before
        rows.append({"case": str(case), "rows": case.rows, "step": step, **used})
        log.info(f"{case}, {step}: {seconds:.0f} s, {used['peak_mb']:,.0f} MB")
    return rows


def _plot(rows: list[dict[str, Any]], hardware: str) -> Figure:
    figure = new_figure(10, 5)
    time_axes, memory_axes = figure.subplots(1, 2, sharey=True)
    for case in dict.fromkeys(row["case"] for row in rows):
        selected = [row for row in reversed(rows) if row["case"] == case]
        steps = [row["step"] for row in selected]
        time_axes.plot([1e6 * row["cpu_seconds"] / row["rows"] for row in selected], steps, "o")
        memory_axes.plot([row["peak_mb"] for row in selected], steps, "o", label=case)
    time_axes.set(xscale="log", xlabel="Microseconds an image")
    memory_axes.set(xlim=(0, None), xlabel="Peak resident memory, MB")
    for axes in (time_axes, memory_axes):
        axes.grid(axis="y", alpha=0.3)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(f"An audit with {SEEDS} seeds and {EPOCHS} epoch, on {hardware}")
    return figure


def run_scale_benchmark(out: Path, quick: bool) -> pa.Table:
    out.mkdir(parents=True, exist_ok=True)
    rows = []
    for case in [Case(300, 3, "features")] if quick else CASES:
        with TemporaryDirectory(dir=out) as scratch:
            rows += _measure(case, Path(scratch))
    hardware, settings = describe_hardware("cpu", threads=1), {"seeds": SEEDS, "epochs": EPOCHS}
    return write_results(out / "scale", rows, _plot(rows, hardware), hardware, settings)
