"""Receipts for training jobs.

Snakemake deletes a job's outputs before it runs and when it fails. A job's output is therefore a
receipt that lists the run files, and finished runs are never at risk.
"""

import json
import os
from pathlib import Path

from ghost.files import layout
from ghost.files.atomic import write_text


def write_receipt(receipt: Path, folder: Path, files: list[Path]) -> None:
    sizes = {os.path.relpath(file, folder): file.stat().st_size for file in files}
    write_text(receipt, json.dumps(sizes, indent=1))


def withdraw_stale_receipts(folder: Path) -> None:
    """Remove each receipt whose runs are no longer whole, so that its job runs again."""
    for receipt in (folder / layout.RECEIPTS).glob("*.json"):
        try:
            sizes = json.loads(receipt.read_bytes())
            whole = all((folder / file).stat().st_size == size for file, size in sizes.items())
        except (OSError, ValueError):
            whole = False
        if not whole:
            receipt.unlink(missing_ok=True)
