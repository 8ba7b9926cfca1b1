"""The first step: from a source to the decoded store."""

from pathlib import Path
from typing import Any

from ghost.data.decode import decode
from ghost.files.keys import key_of
from ghost.stages.given import remember_order_of_format_1


def read_source(folder: Path, source: str, **options: Any) -> str:
    """Its key is of the content, so that a source that was only touched costs nothing more."""
    remember_order_of_format_1(folder)
    store = decode(source, folder, **options)
    groups = store.index["group"].to_pylist()
    described = [store.notes[name] for name in ("name", "settings", "skipped")]
    return key_of(store.audit_id, store.full_digests, groups, store.notes["source"], described)
