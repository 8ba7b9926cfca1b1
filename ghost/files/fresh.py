"""New folders that appear whole or not at all, and never in another's place."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from filelock import FileLock, Timeout

from ghost.errors import GhostError
from ghost.files.atomic import PARTIAL

LOCK, CONTENT = "ghost.lock", "content"


def refuse_existing(path: Path, may_be_empty_folder: bool = False) -> None:
    if may_be_empty_folder and path.is_dir() and not any(path.iterdir()):
        return
    if os.path.lexists(path):
        raise GhostError(f"{path} already exists and is never overwritten; choose another --out")


@contextmanager
def scratch_beside(target: Path) -> Iterator[Path]:
    """It first clears away what a killed run left there, which may be as large as a data set."""
    home = target.with_name(f"{PARTIAL}{sha256(bytes(target)).hexdigest()[:8]}")
    for leftover in target.parent.glob(f"{PARTIAL}*/{LOCK}"):
        if _is_free(lock := FileLock(leftover)):
            lock.release()
            shutil.rmtree(leftover.parent, ignore_errors=True)
    lock = FileLock(home / LOCK)
    try:
        home.mkdir(parents=True, exist_ok=True)
        if not _is_free(lock):
            raise GhostError(f"another command is writing {target}")
        try:
            (home / CONTENT).mkdir()
            yield home / CONTENT
        finally:
            lock.release()
            shutil.rmtree(home, ignore_errors=True)
    except OSError as error:
        raise GhostError(f"cannot write {target}: {error}") from error


def _is_free(lock: FileLock) -> bool:
    try:
        lock.acquire(blocking=False)
    except (Timeout, OSError):
        return False
    return True


@contextmanager
def fresh_folder(out: Path) -> Iterator[Path]:
    refuse_existing(out, may_be_empty_folder=True)
    with scratch_beside(target := out.resolve()) as scratch:
        yield scratch
        refuse_existing(out, may_be_empty_folder=True)
        if not target.exists():
            scratch.rename(target)
            return
        for entry in list(scratch.iterdir()):  # somebody may be standing in that folder
            shutil.move(entry, target)
