"""How far the runs of a role have come, from their files. Nothing here needs torch."""

import os
from collections.abc import Container
from pathlib import Path

from ghost.progress import Progress, counted
from ghost.results.plan import ENSEMBLE, Plan, run_count
from ghost.training.epochs import checkpoint_path, saved_epochs


def training_progress(folder: Path, role: str, seeds: int, ours: Container[str] = ()) -> Progress:
    """`ours` names the runs that this very process trains."""
    plan = Plan.read(folder)
    runs = [plan.run_path(folder, role, number) for number in range(run_count(role, seeds))]
    ends = [span.stop for span in plan.recipe.cycle_spans(plan.recipe.cycles)]

    def share_of(run: Path) -> float:
        if run.exists():
            return 1
        # On Windows, a job cannot replace its checkpoint while another reads it.
        if os.name == "nt" and run.stem not in ours:
            return 0
        epochs = saved_epochs(checkpoint_path(run.parent, run.stem))
        return epochs / next((end for end in ends if end >= epochs), epochs)

    what = counted(seeds, "seed") if role == ENSEMBLE else "the judging folds"
    return Progress(f"Training {what}", lambda: sum(map(share_of, runs)) / len(runs))
