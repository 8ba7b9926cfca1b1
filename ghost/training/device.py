"""Which device a job uses."""

import ctypes
import itertools
import os
import platform
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from ghost.errors import GhostError

JOBS_PER_GPU = 2
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from malloc.h


def choose_device(name: str) -> torch.device:
    if name not in ("auto", "cpu", "cuda"):
        raise GhostError(f"the device must be auto, cpu or cuda, not {name!r}")
    if name == "cuda" and not torch.cuda.is_available():
        raise GhostError("there is no CUDA device here; use --device cpu")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


@contextmanager
def claim_slot(locks: list[Path]) -> Iterator[int]:
    """The position of the first lock that no living process holds; waits until there is one."""
    for slot, path in itertools.cycle(enumerate(locks)):
        lock = FileLock(path)
        try:
            lock.acquire(timeout=0.1)
        except Timeout:
            continue
        try:
            yield slot
        finally:
            lock.release()
        return


@contextmanager
def claim_device(choice: str) -> Iterator[torch.device]:
    """Spread the jobs of one machine over its GPUs, since Snakemake gives them no ids."""
    if choose_device(choice).type == "cpu":
        yield torch.device("cpu")
        return
    scratch = Path(tempfile.gettempdir()) / f"ghost-loss-{os.getuid()}"
    # Triton's default cache is in the home folder, where jobs race over NFS.
    os.environ.setdefault("TRITON_CACHE_DIR", str(scratch / "triton"))
    torch.backends.cudnn.deterministic = True
    # By UUID, since a scheduler numbers each job's GPUs from 0.
    gpus = [torch.cuda.get_device_properties(i).uuid for i in range(torch.cuda.device_count())]
    locks = [scratch / f"{gpu}-{job}.lock" for job in range(JOBS_PER_GPU) for gpu in gpus]
    with claim_slot(locks) as slot:
        device = torch.device("cuda", slot % len(gpus))
        torch.cuda.set_device(device)
        yield device


@contextmanager
def threads_restored() -> Iterator[None]:
    threads = torch.get_num_threads()
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def prepare_cpu() -> None:
    # Dead units decay into denormal numbers, which slow a CPU many times over.
    torch.set_flush_denormal(True)
    keep_freed_memory()


def keep_freed_memory() -> None:
    """Or each step returns its activations to the system, and faults their pages in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_TRIM_THRESHOLD, 256 * 2**20)
        mallopt(M_MMAP_THRESHOLD, 32 * 2**20)
