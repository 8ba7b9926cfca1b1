"""What the ghost is good for: naming people's second choice, and training on noisy labels."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
from matplotlib.figure import Figure

from ghost.api.audit import audit
from ghost.bench import suite
from ghost.bench.detection_suite import people_split
from ghost.bench.label_noise import CROSS_ENTROPY, GHOST, LENGTHS, SEEDS, STRICT, accuracies
from ghost.bench.results import write_results
from ghost.devices.hardware import describe_hardware
from ghost.files.arrow import to_array
from ghost.presentation.figures.style import ACCENT, INK, MUTED, new_figure

Row = dict[str, Any]


def second_choices(votes: np.ndarray, labels: np.ndarray, table: pa.Table) -> Iterator[Row]:
    """How often a column names the class with the most votes but the label's; ties count."""
    classes = np.unique(labels)
    others = np.where(classes == labels[:, None], 0, votes)
    cases = {"people split": people_split(votes, labels), "any dissent": others.any(axis=1)}
    for case, rows in cases.items():
        for column in ("ghost_class", "rival"):
            named = np.searchsorted(classes.astype(str), to_array(table[column]).astype(str))
            share = (others[np.arange(len(named)), named] == others.max(axis=1))[rows].mean()
            spread = {"share": share, "sd": np.sqrt(share * (1 - share) / rows.sum())}
            yield {"case": case, "method": column, "epochs": None, "images": rows.sum(), **spread}


def _under_noise(folder: Path) -> Iterator[Row]:
    problems = list(islice(suite.READERS["cifar10n"](folder), 3))
    (names, truth), features = (
        np.unique(problems[0].truth, return_inverse=True),
        problems[0].features,
    )
    assert features is not None
    yield from accuracies("clean", features, truth, truth)
    for problem in problems:
        labels = np.searchsorted(names, problem.table["label"].to_numpy())
        yield from accuracies(problem.name.split()[-1], features, labels, truth)


def _plot(rows: list[Row]) -> Figure:
    figure = new_figure(12, 3.6)
    titles = {None: "Names people's second choice, CIFAR-10H"}
    lengths = {epochs: f"Accuracy on CIFAR-10N, {epochs} epochs" for epochs in LENGTHS}
    colours = {
        "ghost_class": ACCENT,
        "rival": MUTED,
        GHOST: ACCENT,
        STRICT: INK,
        CROSS_ENTROPY: MUTED,
    }
    for axes, (epochs, title) in zip(
        figure.subplots(1, 3), (titles | lengths).items(), strict=True
    ):
        own = [row for row in rows if row["epochs"] == epochs]
        for place, method in enumerate(dict.fromkeys(row["method"] for row in own)):
            cases, shares, spreads = (
                [row[key] for row in own if row["method"] == method]
                for key in ("case", "share", "sd")
            )
            places = np.arange(len(cases)) + 0.15 * place
            axes.errorbar(places, shares, spreads, fmt="o", color=colours[method], label=method)
        axes.set_xticks(np.arange(len(cases)) + 0.075 * place, cases)
        axes.set(title=title, xlim=(-0.4, len(cases) - 0.3))
        axes.legend(frameon=False)
    figure.axes[2].sharey(figure.axes[1])
    figure.axes[1].autoscale(axis="y")
    return figure


def run_ghost_benchmark(data: Path, out: Path) -> pa.Table:
    suite.require_sets(data, "cifar10h", "cifar10n")
    out.mkdir(parents=True, exist_ok=True)
    [voted] = suite.READERS["cifar10h"](data / "cifar10h")
    assert voted.votes is not None
    with TemporaryDirectory(dir=out) as scratch:
        table = audit(voted.table, scratch, self_check=False)
    rows = [*second_choices(voted.votes, voted.truth, table), *_under_noise(data / "cifar10n")]
    return write_results(
        out / "ghost", rows, _plot(rows), describe_hardware("cpu"), {"seeds": SEEDS}
    )
