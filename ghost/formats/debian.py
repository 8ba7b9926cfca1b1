"""Fashion-MNIST from Debian's package, without root and without installing it."""

import shutil
import subprocess
from pathlib import Path

PACKAGE = "dataset-fashion-mnist"
INSTALLED = Path("/usr/share/datasets/fashion-mnist")


def has_apt() -> bool:
    return bool(shutil.which("apt-get") and shutil.which("dpkg-deb"))


def unpack_package(folder: Path) -> str | None:
    """Unpack the package under `folder`; what went wrong, if anything did."""
    apt = ["apt-get", "-q", "-o", "Acquire::Retries=1", "-o", "Acquire::http::Timeout=30"]
    if _run([*apt, "download", PACKAGE], folder):
        # The system's package lists are absent or stale, and only root may renew them.
        (folder / "lists" / "partial").mkdir(parents=True)
        apt += ["-o", f"Dir::State::Lists={folder / 'lists'}", "-o", f"Dir::Cache={folder}"]
        _run([*apt, "update"], folder)  # fails if any one repository does, even a needless one
        if fault := _run([*apt, "download", PACKAGE], folder):
            return fault
    return _run(["dpkg-deb", "-x", *map(str, folder.glob("*.deb")), str(folder)], folder)


def _run(command: list[str], folder: Path) -> str | None:
    """The command's last complaint if it fails."""
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode == 0:
        return None
    return done.stderr.strip().rpartition("\n")[2] or f"{command[0]} failed"
