"""Training an audit's runs in a pool of processes on this machine."""

import math
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

from ghost import steps
from ghost.errors import NoFreeGpu
from ghost.files.cache import ResultCache
from ghost.files.runs import is_finished
from ghost.results.plan import ENSEMBLE, JUDGING, Plan, run_count
from ghost.settings import Request
from ghost.steps.training_progress import training_progress
from ghost.training.recipe import FOLDS
from ghost.workers import WorkerPool

SECONDS_BETWEEN_LOOKS = 0.5


class Training:
    def __init__(self, folder: Path, request: Request) -> None:
        self.folder, self.request, self.plan = folder, request, Plan.read(folder)
        self.cache = ResultCache("runs", self.plan.key, self.plan.settings(), request.device)
        # The folds are not known until the copies are.
        are_known = steps.is_up_to_date(steps.NEIGHBOURS, folder, request)
        folds = len(self.missing(JUDGING)) if are_known else FOLDS * self.plan.needs(JUDGING)
        self.workers = min(request.cores, max(folds, len(self.missing(ENSEMBLE))))
        self.pool: WorkerPool | None = None
        self.jobs: dict[Future[None], list[int]] = {}

    def missing(self, role: str) -> list[int]:
        """Return the runs that are still to be trained, after taking what the cache has."""
        count = run_count(role, self.request.seeds) * self.plan.needs(role)
        unfinished = self.plan.unfinished(self.folder, role, range(count))
        return [number for number in unfinished if not self.cache.restore(self._path(role, number))]

    def _path(self, role: str, number: int) -> Path:
        return self.plan.run_path(self.folder, role, number)

    @classmethod
    @contextmanager
    def started(cls, folder: Path, request: Request) -> Iterator["Training"]:
        """The workers load torch at once, while this process does other things."""
        training = cls(folder, request)
        if not training.workers:
            yield training
            return
        with WorkerPool(training.workers) as training.pool:
            for _ in range(training.workers):
                training.pool.submit(_load)
            yield training

    def begin(self, role: str) -> None:
        """Start on a role's runs, but leave one core to this process until `running`."""
        if self.pool:
            if self.workers == self.request.cores:
                self.pool.reserve_one()
            self._submit(role, self.missing(role))

    @contextmanager
    def running(self, role: str) -> Iterator[None]:
        """Train the unfinished runs of a role during the block, and wait for them at its end."""
        numbers, request = self.missing(role), self.request
        begun = {number for job_runs in self.jobs.values() for number in job_runs}
        self._submit(role, [n for n in numbers if n not in begun])
        if self.pool:
            self.pool.release()
        yield
        if self.jobs:
            self._wait(role)
        if numbers and (left := self.missing(role)):
            # A card in exclusive mode stays with the first process that used it, until that ends.
            if self.pool:
                self.pool.shutdown()
            self.pool = None
            _train(self.folder, role, left, request, in_worker=False)
        with self.cache:
            for number in sorted({*numbers, *begun}):
                if is_finished(path := self._path(role, number)):
                    self.cache.keep(path)

    def _wait(self, role: str) -> None:
        progress = training_progress(self.folder, role, self.request.seeds)
        while self.jobs:
            for job in wait(self.jobs, SECONDS_BETWEEN_LOOKS, FIRST_COMPLETED).done:
                del self.jobs[job]
                with suppress(NoFreeGpu):
                    job.result()
            progress()

    def _submit(self, role: str, numbers: list[int]) -> None:
        request = self.request
        while numbers and self.pool:
            # Ever smaller jobs, so that the workers finish together.
            share = math.ceil(len(numbers) / (2 * self.workers))
            size = request.seeds_per_job or min(share, request.job_size)
            job_runs, numbers = numbers[:size], numbers[size:]
            job = self.pool.submit(_train, self.folder, role, job_runs, request, in_worker=True)
            self.jobs[job] = job_runs


def _load() -> None:
    import_module("ghost.steps.train")


def _train(folder: Path, role: str, numbers: list[int], request: Request, in_worker: bool) -> None:
    from ghost.steps.train import train_runs

    train_runs(folder, role, numbers, request.seeds, request.device, in_worker)
