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
    if choice == "cuda" and not torch.cuda.is_available():
        raise GhostError("the device is set to cuda, but PyTorch finds no GPU here")
    if choice == "cpu" or not torch.cuda.is_available():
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
