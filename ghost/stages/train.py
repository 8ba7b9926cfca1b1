"""Training the runs of one job, and skipping those that are finished."""

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock

from ghost.analysis.examples import Examples
from ghost.analysis.self_check import moved_at_random
from ghost.analysis.space import Copies
from ghost.data.store import Store
from ghost.files import layout
from ghost.files.matrix import read_matrix
from ghost.files.runs import is_finished, write_run
from ghost.progress import Progress, counted
from ghost.stages.plan import ENSEMBLE, ROLES, Plan, run_count
from ghost.stages.rows import Rows
from ghost.training.checkpoint import checkpoint_path, saved_epochs
from ghost.training.data import Data, Member
from ghost.training.device import claim_device, prepare_cpu
from ghost.training.loop import Trainer
from ghost.training.recipe import FOLDS
from ghost.training.scoring import score

# Held-out runs take seeds that no ensemble reaches.
FIRST_HELD_OUT_SEED = 1_000_000


def train_runs(folder: Path, role: str, numbers: Iterable[int], seeds: int, device: str) -> None:
    """`seeds` is the size of the whole ensemble, for the estimate of the time left."""
    plan = Plan.read(folder)
    paths = {number: plan.run_path(folder, role, number) for number in numbers}
    with sole_training_of(folder, paths.values()):
        if missing := [number for number, path in paths.items() if not is_finished(path)]:
            with claim_device(device) as claimed:
                _train(folder, plan, role, missing, seeds, claimed)


@contextmanager
def sole_training_of(folder: Path, runs: Iterable[Path]) -> Iterator[None]:
    """A job that outlived its audit may still be at work on these runs: wait for it."""
    with ExitStack() as held:
        for run in runs:
            name = f"{run.parent.name}-{run.stem}.lock"
            held.enter_context(FileLock(folder / layout.LOCKS / name))
        yield


def _train(
    folder: Path, plan: Plan, role: str, numbers: list[int], seeds: int, device: torch.device
) -> None:
    prepare_cpu()
    store, runs, kind = Store.open(folder), plan.runs(folder), ROLES[role]
    rows = Rows.of(store)
    inputs, examples = read_matrix(folder / layout.INPUTS), rows.examples(store, plan.evidence)
    labels = moved_at_random(rows.labels, rows.classes) if kind.planted else rows.labels
    data = Data(inputs, labels, rows.classes, device, kind.ghost)
    if kind.held_out:
        members = _folds(plan, role, numbers, inputs, examples)
        epoch_rows = int(examples.is_evidence.sum()) * (FOLDS - 1) // FOLDS
    else:
        trained_on, scored = np.arange(rows.train), np.arange(len(rows))
        members = [Member(plan.run_name(role, n), n, trained_on, scored) for n in numbers]
        epoch_rows = rows.train

    def share() -> float:
        every = [plan.run_path(folder, role, n) for n in range(run_count(role, seeds))]
        epochs = [saved_epochs(checkpoint_path(runs, path.stem)) for path in every]
        done = np.where([path.exists() for path in every], 1, np.divide(epochs, plan.recipe.epochs))
        return float(done.mean())

    title = (
        f"Training {counted(seeds, 'seed')}" if role == ENSEMBLE else f"Training the {role} folds"
    )
    trainer = Trainer(data, plan.recipe, epoch_rows, runs, after_epoch=Progress(title, share))
    started = time.monotonic()
    for trained in trainer.train(members):
        for member, scores in zip(trained.members, score(trained, data), strict=True):
            write_run(
                runs / f"{member.name}.arrow",
                replace(scores, row=rows.order[scores.row]),
                classes=store.classes,
                settings=plan.settings(),
                role=role,
                seed=member.seed,
                **trained.notes,
            )
            checkpoint_path(runs, member.name).unlink(missing_ok=True)
    which = ", ".join(map(str, numbers))
    what = f"seeds {which}" if role == ENSEMBLE else f"{role} folds {which}"
    print(f"Trained and scored {what} in {time.monotonic() - started:.1f} s", flush=True)


def _folds(
    plan: Plan, role: str, numbers: list[int], inputs: np.ndarray, examples: Examples
) -> list[Member]:
    folds = Copies.find(inputs, examples).folds
    return [
        Member(
            plan.run_name(role, fold),
            FIRST_HELD_OUT_SEED + FOLDS * ROLES[role].ghost + fold,
            np.flatnonzero(examples.is_evidence & (folds != fold)),
            np.flatnonzero((folds == fold) | (folds < 0)),
        )
        for fold in numbers
    ]
