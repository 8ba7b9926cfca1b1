"""Receipts for training jobs.

Snakemake deletes a job's outputs before it runs and when it fails. A job's output is therefore a
receipt that lists the run files, and finished runs are never at risk.
"""

import json
import os
from pathlib import Path

from ghost.files.atomic import write_text


def write_receipt(receipt: Path, folder: Path, files: list[Path]) -> None:
    sizes = {os.path.relpath(file, folder): file.stat().st_size for file in files}
    write_text(receipt, json.dumps(sizes, indent=1))
