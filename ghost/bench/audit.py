"""What an answer costs: whole audits and `check_labels`, beside peers on the same cores."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any

import numpy as np
import pyarrow as pa
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from ghost.api.check_labels import check_labels
from ghost.bench import cleanlab_user, suite
from ghost.bench.audit_runs import Run, our_runs, peer_runs
from ghost.bench.results import write_results
from ghost.bench.scores import OURS, Finding, scores
from ghost.devices.hardware import describe_hardware
from ghost.features.checkpoint import PHOTO_BACKBONE, find_checkpoint
from ghost.parallel import usable_cores
from ghost.presentation.figures.style import ACCENT, MUTED, new_figure

ROUNDS = 3
Row = dict[str, Any]


def _row(case: str, wrong: np.ndarray, run: Run) -> Row:
    quality = scores(wrong, run.found) if run.found else {}
    row = {"case": case, "method": run.method, "ap": quality.get("ap"), "f1": quality.get("f1")}
    return row | run.cost


def _whole_audits(folder: Path, scratch: Path) -> Iterator[Row]:
    wrong, table = next(suite.READERS["grocery"](folder)).wrong, folder / "labels.csv"
    find_checkpoint(PHOTO_BACKBONE)  # so that no download is timed
    for run in chain(our_runs(table, scratch), peer_runs(table, scratch)):
        yield _row("grocery, from the files", wrong, run)


def _from_features(problem: suite.Problem) -> list[Row]:
    """In turns, on one thread, where waiting threads add nothing to the CPU time."""
    labels = np.unique(problem.table["label"].to_numpy(), return_inverse=True)[1]
    features = problem.features
    assert features is not None
    methods: dict[str, Callable[[], Finding]] = {
        cleanlab_user.NAME: partial(cleanlab_user.one_run, labels, features),
        OURS: lambda: Finding.of(check_labels(labels, features=features)),
    }
    times: dict[str, list[float]] = {name: [] for name in methods}
    found = {}
    with threadpool_limits(1):
        for name, method in [*methods.items()] * ROUNDS:
            start, found[name] = process_time(), method()
            times[name].append(process_time() - start)
    case = f"{problem.name}, from features"
    runs = (Run(name, {"cpu_seconds": np.median(times[name])}, found[name]) for name in methods)
    return [_row(case, problem.wrong, run) for run in runs]


def _seconds(row: Row) -> float:
    return row.get("seconds") or row["cpu_seconds"]


def _with_ratios(rows: list[Row]) -> list[Row]:
    """Each time as a share of the plain cleanlab user's, once that is known."""
    plain = {row["case"]: _seconds(row) for row in rows if row["method"] == cleanlab_user.NAME}
    return [
        row | {"of_cleanlab": _seconds(row) / plain[row["case"]] if row["case"] in plain else None}
        for row in rows
    ]


def _plot(rows: list[Row], hardware: str) -> Figure:
    cases = {row["case"]: [r for r in rows if r["case"] == row["case"]] for row in rows}
    figure = new_figure(9, 1 + 0.3 * len(rows) + 0.6 * len(cases))
    heights = [len(case_rows) for case_rows in cases.values()]
    panels = figure.subplots(len(cases), height_ratios=heights, squeeze=False)[:, 0]
    for axes, (case, case_rows) in zip(panels, cases.items(), strict=True):
        methods = [row["method"] for row in case_rows]
        colours = [ACCENT if OURS in method else MUTED for method in methods]
        bars = axes.barh(methods, [*map(_seconds, case_rows)], color=colours)
        texts = [
            f"{_seconds(row):.1f} s" + (f", AP {row['ap']:.3f}" if row["ap"] else "")
            for row in case_rows
        ]
        axes.bar_label(bars, texts, padding=3)
        unit = "seconds" if "seconds" in case_rows[0] else "CPU seconds on one thread"
        axes.set_title(f"{case}: {unit}", loc="left")
        axes.invert_yaxis()
        axes.margins(x=0.35)
    figure.suptitle(hardware)
    return figure


def run_audit_benchmark(data: Path, out: Path) -> pa.Table:
    """The files are written again after each row, since the whole takes about 20 minutes."""
    suite.require_sets(data, "grocery", "cifar10n")
    out.mkdir(parents=True, exist_ok=True)
    hardware, settings = describe_hardware("cpu"), {"cores": usable_cores(), "rounds": ROUNDS}
    problems = islice(suite.READERS["cifar10n"](data / "cifar10n"), 3)
    from_features = chain.from_iterable(map(_from_features, problems))
    rows: list[Row] = []
    with TemporaryDirectory(dir=out) as scratch:
        for row in chain(_whole_audits(data / "grocery", Path(scratch)), from_features):
            rows = _with_ratios([*rows, row])
            table = write_results(out / "audit", rows, _plot(rows, hardware), hardware, settings)
    return table
