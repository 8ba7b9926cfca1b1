"""Which device a job uses."""

import getpass
import itertools
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from ghost.errors import GhostError, NoFreeGpu
from ghost.log import log

CPU = torch.device("cpu")
JOBS_PER_GPU = 2
LEAST_FREE_BYTES = 2**30


def choose_device(name: str) -> torch.device:
    with claim_device(name) as device:
        return device


@contextmanager
def claim_device(
    choice: str, *, mps: bool = False, fall_back: bool = True
) -> Iterator[torch.device]:
    """Spread the jobs of one machine over its GPUs, since Snakemake gives them no ids.

    Where no card can be had, `auto` says why and takes the CPU, if it may `fall_back`.
    """
    if choice not in ("auto", "cpu", "cuda"):
        raise GhostError(f"the device must be auto, cpu or cuda, not {choice!r}")
    if choice == "cpu" or not torch.cuda.is_available():
        if choice == "cuda":
            raise GhostError("there is no CUDA device here; use --device cpu")
        is_apple = mps and choice == "auto" and torch.backends.mps.is_available()
        yield torch.device("mps") if is_apple else CPU
        return
    scratch = Path(tempfile.gettempdir()) / f"ghost-loss-{_user()}"
    # Triton's default cache is in the home folder, where jobs race over NFS.
    os.environ.setdefault("TRITON_CACHE_DIR", str(scratch / "triton"))
    torch.backends.cudnn.deterministic = True
    try:
        gpu, lock = _wait_for_a_turn(scratch)
    except NoFreeGpu as error:
        if choice == "cuda" or not fall_back:
            raise
        log.warning(f"{error}, so this runs on the CPU")
    else:
        try:
            torch.cuda.set_device(gpu)
            yield torch.device("cuda", gpu)
        finally:
            lock.release()
        return
    yield CPU


def _user() -> object:
    return os.getuid() if hasattr(os, "getuid") else getpass.getuser()  # containers have no name


def _wait_for_a_turn(scratch: Path) -> tuple[int, FileLock]:
    """It waits only while other jobs of ours hold cards, since those will end."""
    # By UUID, since a scheduler numbers each job's GPUs from 0.
    names = [torch.cuda.get_device_properties(i).uuid for i in range(torch.cuda.device_count())]
    while True:
        faults, must_wait = {}, False
        for job, gpu in itertools.product(range(JOBS_PER_GPU), range(len(names))):
            lock = FileLock(scratch / f"{names[gpu]}-{job}.lock")
            try:
                lock.acquire(blocking=False)
            except Timeout:
                must_wait = True
                continue
            if not (fault := _fault_of(gpu)):
                return gpu, lock
            faults[gpu] = fault
            lock.release()
        if not must_wait:
            raise NoFreeGpu(f"no GPU can be used ({'; '.join(faults.values())})")
        time.sleep(0.2)


def _fault_of(gpu: int) -> str | None:
    """CUDA also lists cards that this torch has no code for, or that another process holds."""
    try:
        free = torch.cuda.mem_get_info(gpu)[0] + torch.cuda.memory_reserved(gpu)
        if free < LEAST_FREE_BYTES:
            return f"GPU {gpu} has only {free / 2**20:,.0f} MB free"
        _run_a_kernel(gpu)
    except RuntimeError as error:
        return f"GPU {gpu}: {str(error).splitlines()[0]}"
    return None


def _run_a_kernel(gpu: int) -> None:
    torch.ones(1, device=f"cuda:{gpu}").add(1).item()
