"""From the seeds' runs to the paper's columns and the sanity matrix."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from ghost.analysis.sanity import agreed_within, sanity_cells, summarise_ghosts
from ghost.files.arrow import write_arrow
from ghost.files.csv_out import write_csv
from ghost.files.runs import read_run
from ghost.presentation.findings import fit_findings, matrix_findings, nearest_findings
from ghost.results import layout
from ghost.results.plan import ENSEMBLE, Plan
from ghost.results.store import Store


def read_ensemble(folder: Path, seeds: int) -> tuple[np.ndarray, np.ndarray, list[dict]]:
    """Ghost classes and distances, [seeds, images], and each run's notes."""
    plan = Plan.read(folder)
    runs = [read_run(plan.run_path(folder, ENSEMBLE, seed)) for seed in range(seeds)]
    classes = np.stack([scores.ghost_class for scores, _ in runs])
    return classes, np.stack([scores.ghost_distance for scores, _ in runs]), [n for _, n in runs]


def aggregate(folder: Path, seeds: int, threshold: float) -> None:
    store, plan = Store.open(folder), Plan.read(folder)
    classes, distances, runs = read_ensemble(folder, seeds)
    ghosts = summarise_ghosts(classes, distances, threshold)
    # With two classes the other one is always the ghost, and the rule says nothing.
    counted = agreed_within(ghosts, threshold) & store.is_train & (len(store.classes) > 2)
    table = pa.table(
        {
            **{name: store.index[name] for name in ("id", "split", "index", "label")},
            "ghost_class": pa.array(store.classes).take(ghosts.commonest),
            "ghost_votes": ghosts.votes,
            "ghost_mean": ghosts.mean,
            "ghost_std": ghosts.std,
            "hits": ghosts.hits,
            "in_sanity": counted,
        }
    )
    cells, trained = sanity_cells(table), int(store.is_train.sum())
    write_csv(folder / layout.SANITY_CSV, cells)
    write_arrow(
        folder / layout.GHOSTS,
        table,
        classes=store.classes,
        settings=plan.settings() | {"seeds": seeds, "threshold": threshold},
        name=store.notes["name"],
        audit_id=store.audit_id,
        seeds=seeds,
        threshold=threshold,
        findings=[
            *matrix_findings(cells, trained, len(store.classes), seeds, threshold),
            *(nearest_findings(table, seeds) if not len(cells) and len(store.classes) > 2 else ()),
            *fit_findings([run.get("fit", 0) for run in runs] * (len(store.classes) > 2)),
        ],
    )
