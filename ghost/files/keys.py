"""Keys, and the record that each finished step leaves beside its files."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

KEY_LENGTH = 16


def key_of(*parts: Any) -> str:
    """A hash of JSON values and contiguous arrays."""
    digest = hashlib.sha256()
    for part in parts:
        content = part.data if hasattr(part, "data") else json.dumps(part, sort_keys=True).encode()
        digest.update(hashlib.sha256(content).digest())
    return digest.hexdigest()[:KEY_LENGTH]


def hash_files(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:12]
