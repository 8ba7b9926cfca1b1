"""What an answer costs: whole audits and `check_labels`, each beside cleanlab on the same cores."""

from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from ghost.api.check_labels import check_labels
from ghost.bench import cleanlab_user, suite
from ghost.bench.process import cost_of
from ghost.bench.results import write_results
from ghost.bench.scores import OURS, Finding, scores
from ghost.devices.hardware import describe_hardware
from ghost.devices.precision import best_dtype
from ghost.features.backbone import load_backbone
from ghost.features.checkpoint import CONFIG, PHOTO_BACKBONE, find_checkpoint
from ghost.features.embedder import LARGEST_SIDE
from ghost.files.arrow import read_arrow
from ghost.parallel import usable_cores
from ghost.presentation.figures.style import ACCENT, MUTED, new_figure
from ghost.results import layout

ROUNDS = 3
Row = dict[str, Any]


def _row(case: str, method: str, wrong: np.ndarray, found: Finding, cost: dict[str, float]) -> Row:
    quality = scores(wrong, found)
    return {"case": case, "method": method, "ap": quality["ap"], "f1": quality["f1"], **cost}


def _whole_audits(folder: Path, scratch: Path) -> list[Row]:
    problem, table = next(suite.READERS["grocery"](folder)), folder / "labels.csv"
    find_checkpoint(PHOTO_BACKBONE)  # so that no download is timed
    cost = cost_of(cleanlab_user.__name__, table, "noisy", scratch / "cleanlab.npz")
    found = Finding(**np.load(scratch / "cleanlab.npz"))
    rows = [_row("grocery, from the files", "cleanlab", problem.wrong, found, cost)]
    for method, out in {OURS: scratch / "cold", f"{OURS}, warm cache": scratch / "warm"}.items():
        options = "--label-column=noisy", "--device=cpu", f"--cache={scratch / 'cache'}"
        cost = cost_of("ghost", "audit", table, *options, f"--out={out}")
        found = Finding.of(read_arrow(out / layout.AUDIT)[0])
        rows.append(_row(rows[0]["case"], method, problem.wrong, found, cost))
    return [row | {"of_cleanlab": row["seconds"] / rows[0]["seconds"]} for row in rows]


def _from_features(problem: suite.Problem) -> list[Row]:
    """In turns, on one thread, where waiting threads add nothing to the CPU time."""
    labels = np.unique(problem.table["label"].to_numpy(), return_inverse=True)[1]
    features = problem.features
    assert features is not None
    methods: dict[str, Callable[[], Finding]] = {
        "cleanlab": partial(cleanlab_user.one_run, labels, features),
        OURS: lambda: Finding.of(check_labels(labels, features=features)),
    }
    times: dict[str, list[float]] = {name: [] for name in methods}
    found = {}
    with threadpool_limits(1):
        for name, method in [*methods.items()] * ROUNDS:
            start, found[name] = process_time(), method()
            times[name].append(process_time() - start)
    medians = {name: float(np.median(values)) for name, values in times.items()}
    return [
        _row(f"{problem.name}, from features", name, problem.wrong, found[name], {})
        | {"cpu_seconds": seconds, "of_cleanlab": seconds / medians["cleanlab"]}
        for name, seconds in medians.items()
    ]


def _fastest(work: Callable[[], object]) -> float:
    times = []
    for _ in range(10):
        start = perf_counter()
        work()
        times.append(perf_counter() - start)
    return min(times)


def _arithmetic() -> Row:
    """The backbone's rate on one thread, and that of a large matrix product in its float type."""
    device, checkpoint = torch.device("cpu"), find_checkpoint(PHOTO_BACKBONE)
    config, backbone = checkpoint.read(CONFIG), load_backbone(checkpoint, LARGEST_SIDE, device)
    tokens, width = (LARGEST_SIDE // config["patch_size"]) ** 2 + 1, config["hidden_size"]
    operations = config["num_hidden_layers"] * (24 * tokens * width**2 + 4 * tokens**2 * width)
    pictures = np.zeros((3, LARGEST_SIDE, LARGEST_SIDE, 3), np.uint8)
    square = torch.randn(1536, 1536).to(best_dtype(device))
    torch.set_num_threads(1)
    ours = operations * len(pictures) / _fastest(lambda: backbone.features(pictures))
    product = 2 * len(square) ** 3 / _fastest(lambda: square @ square)
    rates = {"backbone_gflops": ours / 1e9, "product_gflops": product / 1e9}
    return {"arithmetic": backbone.arithmetic, **rates}


def _plot(rows: list[Row], hardware: str) -> Figure:
    cases = {row["case"]: [r for r in rows if r["case"] == row["case"]] for row in rows}
    figure = new_figure(8, 1 + 0.55 * len(rows))
    heights = [len(case_rows) for case_rows in cases.values()]
    panels = figure.subplots(len(cases), sharex=True, height_ratios=heights, squeeze=False)[:, 0]
    for axes, (case, case_rows) in zip(panels, cases.items(), strict=True):
        methods, shares = ([row[key] for row in case_rows] for key in ("method", "of_cleanlab"))
        bars = axes.barh(methods, shares, color=[ACCENT if OURS in m else MUTED for m in methods])
        texts = [f"{r.get('seconds', r['cpu_seconds']):.1f} s, AP {r['ap']:.3f}" for r in case_rows]
        axes.bar_label(bars, texts, padding=3)
        axes.set_title(case, loc="left")
        axes.invert_yaxis()
        axes.margins(x=0.35)
    panels[-1].set_xlabel("Time, as a share of cleanlab's")
    figure.suptitle(hardware)
    return figure


def run_audit_benchmark(data: Path, out: Path) -> pa.Table:
    suite.require_sets(data, "grocery", "cifar10n")
    out.mkdir(parents=True, exist_ok=True)
    hardware = describe_hardware("cpu")
    with TemporaryDirectory(dir=out) as scratch:
        rows = _whole_audits(data / "grocery", Path(scratch))
    for problem in islice(suite.READERS["cifar10n"](data / "cifar10n"), 3):
        rows += _from_features(problem)
    rows[1] |= _arithmetic()
    settings = {"cores": usable_cores(), "rounds": ROUNDS}
    return write_results(out / "audit", rows, _plot(rows, hardware), hardware, settings)
