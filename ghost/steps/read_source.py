"""The first step: from a source to the decoded store."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from ghost.decisions.pixel_hashes import remember_lost_ids
from ghost.decisions.shifted_ids import remember_numbering
from ghost.files.arrow import DamagedFile
from ghost.files.keys import key_of
from ghost.results.answers import has_answers
from ghost.results.masks import Masks
from ghost.results.migrate import keep_feature_order
from ghost.results.store import Store
from ghost.steps.decode import decode


def read_source(folder: Path, source: str, **options: Any) -> str:
    """Its key is of the content, so that a source that was only touched costs nothing more."""
    keep_feature_order(folder)
    earlier = None
    with suppress(DamagedFile):
        earlier = Store.open(folder)
    store = decode(source, folder, **options)
    if earlier:
        remember_lost_ids(earlier, store)
    remember_numbering(store)
    groups = [store.index["group"].to_pylist(), store.together.to_pylist()]
    if "own" in store.index.column_names:
        groups += [column.to_pylist() for column in store.index["own"].flatten()]
    if has_answers(store):
        groups.append(store.index["answers"].to_pylist())
    notes = store.notes
    described = [notes["name"], notes["settings"], notes["skipped"]]
    described += [notes["unlabelled"], notes["whole_images"]]
    if (masks := Masks.of(store)) is not None:
        described.append(masks.fingerprint)
    return key_of(store.audit_id, store.full_digests, groups, store.notes["source"], described)
