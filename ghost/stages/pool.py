"""Training an audit's runs in a pool of processes on this machine."""

import math
from collections.abc import Iterator
from concurrent.futures import Executor, as_completed
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from ghost.files.matrix import blocks
from ghost.parallel import worker_pool
from ghost.settings import Request
from ghost.stages.plan import ENSEMBLE, JUDGING, Plan, run_count


class Training:
    def __init__(self, folder: Path, request: Request) -> None:
        self.folder, self.request, plan = folder, request, Plan.read(folder)
        self.missing = {
            role: plan.unfinished(
                folder, role, range(run_count(role, request.seeds) * plan.needs(role))
            )
            for role in (JUDGING, ENSEMBLE)
        }
        self.workers = min(request.cores, max(map(len, self.missing.values())))
        self.pool: Executor | None = None

    @classmethod
    @contextmanager
    def started(cls, folder: Path, request: Request) -> Iterator["Training"]:
        """The workers load torch at once, while this process does other things."""
        training = cls(folder, request)
        if not training.workers:
            yield training
            return
        with worker_pool(training.workers) as training.pool:
            for _ in range(training.workers):
                training.pool.submit(_load)
            yield training

    @contextmanager
    def running(self, role: str) -> Iterator[None]:
        """Train the unfinished runs of a role during the block, and wait for them at its end."""
        jobs, numbers, request = [], self.missing[role], self.request
        if numbers and self.pool:
            size = request.seeds_per_job or min(
                request.job_size, math.ceil(len(numbers) / self.workers)
            )
            jobs = [
                self.pool.submit(
                    _train, self.folder, role, numbers[block], request.seeds, request.device
                )
                for block in blocks(len(numbers), size)
            ]
        yield
        for job in as_completed(jobs):
            job.result()


def _load() -> None:
    import_module("ghost.stages.train")


def _train(folder: Path, role: str, numbers: list[int], seeds: int, device: str) -> None:
    from ghost.stages.train import train_runs

    train_runs(folder, role, numbers, seeds, device)
