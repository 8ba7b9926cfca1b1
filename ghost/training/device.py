"""Which device a job uses."""

import itertools
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from ghost.errors import GhostError


def choose_device(name: str) -> torch.device:
    if name not in ("auto", "cpu", "cuda"):
        raise GhostError(f"the device must be auto, cpu or cuda, not {name!r}")
    if name == "cuda" and not torch.cuda.is_available():
        raise GhostError("there is no CUDA device here; use --device cpu")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


@contextmanager
def claim_slot(folder: Path) -> Iterator[int]:
    """The lowest number that no living process holds."""
    for slot in itertools.count():
        lock = FileLock(folder / f"{slot}.lock", blocking=False)
        try:
            lock.acquire()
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
    with claim_slot(scratch / "gpus") as slot:
        device = torch.device("cuda", slot % torch.cuda.device_count())
        torch.cuda.set_device(device)
        yield device


def prepare_cpu() -> None:
    """Dead units decay into denormal numbers, which slow a CPU many times over."""
    torch.set_flush_denormal(True)
