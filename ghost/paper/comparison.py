"""Our figures beside the published ones, as Markdown."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from statistics import fmean

import numpy as np

from ghost.errors import GhostError
from ghost.files.atomic import write_text
from ghost.paper.ensemble import Ensemble

HIT = 0.1
UNPUBLISHED = "not published"


@dataclass(frozen=True)
class Published:
    title: str
    unanimous: int
    in_matrix: int
    with_15_hits: int | None = None
    with_20_hits: int | None = None
    under_a_fifth: int | None = None


PUBLISHED = {
    "mnist": Published("MNIST", 16_859, 71, with_15_hits=55),
    "fashion": Published("Fashion-MNIST", 39_074, 7_848, with_20_hits=1_123),
    "svhn": Published("SVHN", 15_516, 121),
    "cifar10": Published("CIFAR-10", 10_728, 15, under_a_fifth=1_812),
}
# The ghost is the true class in so many seeds; the label's distance; the true class's.
PUBLISHED_PROOF = {
    "none": (UNPUBLISHED, "0.22 (one run)", "1.10 (one run)"),
    "alone": ("20 of 20", "0.10 (one run)", "0.17"),
    "all": ("20 of 20", UNPUBLISHED, "0.14"),
}


def published_matrix(name: str) -> np.ndarray | None:
    """counts[ghost class, label], where the paper prints them."""
    path = Path(__file__).with_name("published") / f"{name}_sanity.csv"
    return np.loadtxt(path, int, delimiter=",", skiprows=1)[:, 1:] if path.exists() else None


def cosine(a: np.ndarray, b: np.ndarray) -> float:
    return float((a * b).sum() / max(np.linalg.norm(a) * np.linalg.norm(b), 1))


def write_comparison(folders: list[Path], proof: Path | None, out: Path) -> None:
    sections = {}
    for folder in folders:
        ensemble = Ensemble.open(folder)
        name = ensemble.store.notes["source"]["location"]
        if name not in PUBLISHED:
            raise GhostError(f"{folder} is not an audit of one of {', '.join(PUBLISHED)}")
        sections[name] = _section(name, ensemble)
    lines = [
        "# Comparison with the paper",
        "",
        "Deliège, Cioppa and Van Droogenbroeck, IEEE Access 8, 2020.",
    ]
    for name, paper in PUBLISHED.items():
        not_run = (
            f"Not run. Published: {paper.unanimous:,} unanimous, {paper.in_matrix:,} in the matrix."
        )
        lines += ["", f"## {paper.title}", "", *sections.get(name, [not_run])]
    if proof:
        lines += ["", "## Proof of concept", "", *_proof(proof)]
    write_text(out, "\n".join(lines) + "\n")


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> list[str]:
    def line(cells: Sequence[object]) -> str:
        shown = (f"{c:,}" if isinstance(c, int | np.integer) else str(c) for c in cells)
        return f"| {' | '.join(shown)} |"

    return [line(header), line(["---"] * len(header)), *map(line, rows)]


def _section(name: str, ensemble: Ensemble) -> list[str]:
    paper, settings, runs = PUBLISHED[name], ensemble.notes["settings"], ensemble.runs
    hardware, backends = (
        ", ".join(sorted({run[k] for run in runs})) for k in ("hardware", "backend")
    )
    counted = ensemble.counted(HIT)
    hits = ensemble.ghosts.hits[counted]
    counts = [
        ("Unanimous", ensemble.ghosts.unanimous.sum(), paper.unanimous),
        ("In the matrix", counted.sum(), paper.in_matrix),
        ("With 15 hits or more", (hits >= 15).sum(), paper.with_15_hits),
        ("With 20 hits", (hits >= 20).sum(), paper.with_20_hits),
        ("In the matrix at 0.2", ensemble.counted(0.2).sum(), paper.under_a_fifth),
    ]
    lines = [
        f"Preset `{settings['preset']}`, backbone `{settings['backbone']}`, {len(runs)} seeds of "
        f"{settings['epochs']} epochs, loss backend `{backends}`, on {hardware}.",
        "",
        *_table(
            ("Training images", "Ours", "Paper"), [(a, b, c or UNPUBLISHED) for a, b, c in counts]
        ),
    ]
    if (theirs := published_matrix(name)) is None:
        return lines
    ours, classes = ensemble.matrix(HIT), ensemble.store.classes
    largest = [np.argsort(-matrix, axis=None, kind="stable")[:10] for matrix in (theirs, ours)]
    cells = [divmod(cell, len(classes)) for cell in dict.fromkeys([*largest[0][:7], *largest[1]])]
    rows = [
        (
            f"{classes[cell[1]]} → {classes[cell[0]]}",
            *_standing(ours, cell),
            *_standing(theirs, cell),
        )
        for cell in cells
    ]
    return [
        *lines,
        "",
        f"The matrices have cosine {cosine(ours, theirs):.3f}. The paper's seven largest cells, "
        "and our ten:",
        "",
        *_table(("Label → ghost class", "Ours", "Rank", "Paper", "Rank"), rows),
    ]


def _standing(matrix: np.ndarray, cell: tuple[int, int]) -> tuple[int, int | str]:
    return matrix[cell], 1 + (matrix > matrix[cell]).sum() if matrix[cell] else "-"


def _proof(path: Path) -> list[str]:
    with path.open(encoding="utf-8") as file:
        runs = list(csv.DictReader(file))
    image, count = runs[0], len(PUBLISHED_PROOF)
    measures = ("Nearest other class is the true one", "Label's distance", "True class's distance")
    rows = [
        [run["ghosts"], *chain(*zip(_pooled([run]), PUBLISHED_PROOF[run["ghosts"]], strict=True))]
        for run in runs[:count]
    ]
    lines = [
        f"Image `{image['id']}`, a {image['truth']}, labelled {image['label']}. Distances are "
        "means over seeds. The paper labels MNIST's first image, a 5, as 0.",
        "",
        *_table(["Ghosts", *(title for m in measures for title in (m, "Paper"))], rows),
    ]
    if not (others := runs[count:]):
        return lines
    rows = [
        [ghosts, *_pooled([run for run in others if run["ghosts"] == ghosts])]
        for ghosts in PUBLISHED_PROOF
    ]
    about = f"The same runs gave {len(others) // count} other images a random wrong label."
    return [*lines, "", about, "", *_table(["Ghosts", *measures], rows)]


def _pooled(runs: list[dict[str, str]]) -> list[str]:
    """Return the three measures over these rows of poc.csv."""
    true, seeds = (sum(int(run[key]) for run in runs) for key in ("ghost_is_truth", "seeds"))
    means = (fmean(float(run[key]) for run in runs) for key in ("label_distance", "truth_distance"))
    return [f"{true} of {seeds}", *(f"{mean:.2f}" for mean in means)]
