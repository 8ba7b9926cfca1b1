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
from ghost.analysis.folds import Folds
from ghost.devices.choice import claim_device
from ghost.devices.cpu import prepare_cpu
from ghost.devices.hardware import name_of
from ghost.files.matrix import read_matrix
from ghost.files.runs import is_finished, write_run
from ghost.log import log
from ghost.results import layout
from ghost.results.plan import ENSEMBLE, Plan
from ghost.results.rows import Rows
from ghost.results.store import Store
from ghost.steps.training_progress import training_progress
from ghost.training.data import Data, Member
from ghost.training.epochs import checkpoint_path
from ghost.training.loop import Trainer
from ghost.training.recipe import FOLDS
from ghost.training.scoring import score

# Held-out runs take seeds that no ensemble reaches.
FIRST_HELD_OUT_SEED = 1_000_000


def train_runs(
    folder: Path,
    role: str,
    numbers: Iterable[int],
    seeds: int,
    device: str,
    in_worker: bool = False,
) -> None:
    """`seeds` is the size of the whole ensemble, for the estimate of the time left.

    A worker leaves the progress, and the runs for which it gets no card, to its pool's owner.
    """
    plan = Plan.read(folder)
    paths = {number: plan.run_path(folder, role, number) for number in numbers}
    with sole_training_of(folder, paths.values()):
        if missing := [number for number, path in paths.items() if not is_finished(path)]:
            with claim_device(device, fall_back=not in_worker) as claimed:
                _train(folder, plan, role, missing, seeds, claimed, in_worker)


@contextmanager
def sole_training_of(folder: Path, runs: Iterable[Path]) -> Iterator[None]:
    """A job that outlived its audit may still be at work on these runs: wait for it."""
    with ExitStack() as held:
        for run in runs:
            name = f"{run.parent.name}-{run.stem}.lock"
            held.enter_context(FileLock(folder / layout.LOCKS / name))
        yield


def _train(
    folder: Path,
    plan: Plan,
    role: str,
    numbers: list[int],
    seeds: int,
    device: torch.device,
    in_worker: bool,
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

    trainer = Trainer(data, plan.recipe, epoch_rows, runs)
    if not in_worker:
        trainer.after_epoch = training_progress(folder, role, seeds, {m.name for m in members})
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
