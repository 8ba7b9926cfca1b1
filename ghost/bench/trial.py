"""An audit that stops at its verdicts: no seed is trained, and no page or figure is drawn."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa

from ghost import steps
from ghost.features.vectors import save_vectors
from ghost.formats.memory import save_source
from ghost.results import layout
from ghost.results.plan import JUDGING, Plan, run_count
from ghost.settings import Request
from ghost.steps.folder import claimed


def folder_for(name: str, out: Path) -> Path:
    """Where a set's audit is kept, so that a second run repeats only what has changed."""
    return out / "detection" / re.sub(r"\W+", "_", name.lower())


def judge(
    source: pa.Table | Path, folder: Path, features: np.ndarray | None = None, **settings: object
) -> None:
    """Run the steps that the verdicts rest on, with the default settings but for `settings`."""
    with claimed(folder, None, ()):
        inputs = folder / layout.GIVEN
        path = source if isinstance(source, Path) else save_source(source, inputs)
        settings["source"] = str(path.absolute())
        if features is not None:
            settings["features"] = str(save_vectors(features, "features", inputs).absolute())
        request = Request.model_validate(settings | {"cores": 1, "self_check": False})
        for step in (steps.DECODE, steps.PLAN, steps.PREPARE, steps.TWINS):
            step.update(folder, request)
        if (plan := Plan.read(folder)).needs(JUDGING):
            from ghost.steps.train import train_runs

            folds = plan.unfinished(folder, JUDGING, range(run_count(JUDGING, request.seeds)))
            train_runs(folder, JUDGING, folds, request.seeds, request.device)
        finding = steps.NEIGHBOURS, steps.NAMES, steps.FLAWS, steps.EVIDENCE
        for step in (*finding, steps.JUDGE, steps.CONCLUDE):
            step.update(folder, request)
