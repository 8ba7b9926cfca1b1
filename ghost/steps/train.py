"""Training the runs of one job, and skipping those that are finished."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock

from ghost.analysis.examples import Examples
from ghost.analysis.folds import Folds
from ghost.devices.choice import claim_device
from ghost.devices.cpu import prepare_cpu
from ghost.devices.hardware import name_of
from ghost.files.matrix import read_matrix
from ghost.files.runs import is_finished, write_run
from ghost.log import log
from ghost.progress import Progress, counted
from ghost.results import layout
from ghost.results.plan import ENSEMBLE, Plan, run_count
from ghost.results.rows import Rows
from ghost.results.store import Store
from ghost.training.checkpoint import checkpoint_path, saved_epochs
from ghost.training.data import Data, Member
from ghost.training.loop import Trainer
from ghost.training.recipe import FOLDS
from ghost.training.scoring import score

# Held-out runs take seeds that no ensemble reaches.
FIRST_HELD_OUT_SEED = 1_000_000


def train_runs(
    folder: Path, role: str, numbers: Iterable[int], seeds: int, device: str, fall_back: bool = True
) -> None:
    """`seeds` is the size of the whole ensemble, for the estimate of the time left."""
    plan = Plan.read(folder)
    paths = {number: plan.run_path(folder, role, number) for number in numbers}
    with sole_training_of(folder, paths.values()):
        if missing := [number for number, path in paths.items() if not is_finished(path)]:
            with claim_device(device, fall_back=fall_back) as claimed:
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
    store, runs = Store.open(folder), plan.runs(folder)
    rows = Rows.of(store)
    inputs = read_matrix(folder / layout.INPUTS)
    data = Data(inputs, rows.labels, rows.classes, device, role == ENSEMBLE)
    if role != ENSEMBLE:
        examples = rows.examples(store, plan.evidence)
        members = _folds(folder, plan, role, numbers, inputs, examples)
        epoch_rows = int(examples.is_evidence.sum()) * (FOLDS - 1) // FOLDS
    else:
        trained_on, scored = np.arange(rows.train), np.arange(len(rows))
        members = [Member(plan.run_name(folder, role, n), n, trained_on, scored) for n in numbers]
        epoch_rows = rows.train

    def share() -> float:
        every = [plan.run_path(folder, role, n) for n in range(run_count(role, seeds))]
        # On Windows, a job cannot replace its checkpoint while another reads it.
        readable = (
            {member.name for member in members} if os.name == "nt" else {p.stem for p in every}
        )
        epochs = [
            saved_epochs(checkpoint_path(runs, p.stem)) if p.stem in readable else 0 for p in every
        ]
        ends = [span.stop for span in plan.recipe.cycle_spans(plan.recipe.cycles)]
        shares = [count / next((end for end in ends if end >= count), count) for count in epochs]
        done = np.where([path.exists() for path in every], 1, shares)
        return float(done.mean())

    title = (
        f"Training {counted(seeds, 'seed')}" if role == ENSEMBLE else f"Training the {role} folds"
    )
    trainer = Trainer(data, plan.recipe, epoch_rows, runs, after_epoch=Progress(title, share))
    trainer.cycles = plan.recipe.cycles if role == ENSEMBLE else 1
    started = time.monotonic()
    for trained in trainer.train(members):
        every = score(trained, data)
        for place, fit in trained.finished.items():
            member, scores = trained.members[place], every[place]
            write_run(
                runs / f"{member.name}.arrow",
                replace(scores, row=rows.order[scores.row]),
                classes=store.classes,
                settings=plan.settings(),
                role=role,
                seed=member.seed,
                fit=fit,
                **trained.notes,
            )
            checkpoint_path(runs, member.name).unlink(missing_ok=True)
    which = ", ".join(map(str, numbers))
    what = f"seeds {which}" if role == ENSEMBLE else f"{role} folds {which}"
    seconds = time.monotonic() - started
    log.info(f"Trained and scored {what} on {name_of(device)} in {seconds:.1f} s")


def _folds(
    folder: Path, plan: Plan, role: str, numbers: list[int], inputs: np.ndarray, examples: Examples
) -> list[Member]:
    folds = Folds.find(inputs, examples).of
    return [
        Member(
            plan.run_name(folder, role, fold),
            FIRST_HELD_OUT_SEED + fold,
            np.flatnonzero(examples.is_evidence & (folds != fold)),
            np.flatnonzero((folds == fold) | (folds < 0)),
        )
        for fold in numbers
    ]
