"""Where a member's checkpoint lies, and how many epochs it holds. Nothing here needs torch."""

from pathlib import Path

from safetensors import SafetensorError, safe_open


def checkpoint_path(folder: Path, name: str) -> Path:
    return folder / f"{name}.checkpoint"


def saved_epochs(path: Path) -> int:
    """0 for a checkpoint that is absent or damaged, so that its member starts again."""
    try:
        # "pt" would open the file twice, and its own job may delete it in between.
        with safe_open(path, "numpy") as file:
            return int(file.metadata()["epochs"])
    except (OSError, SafetensorError):
        return 0
