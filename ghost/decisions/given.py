"""The decisions that an audit is given: in files, or along with a corrected set."""

from pathlib import Path

from ghost.decisions.reading import Decided, read_decisions
from ghost.decisions.verified import verified_labels_file
from ghost.results.extended import extended
from ghost.results.store import Store
from ghost.settings import NO_DECISIONS


def given_decisions(store: Store, files: list[str] | None) -> Decided:
    """Read the `files` of an audit's settings, over what came verified with its source."""
    paths = [Path(file) for file in files or () if file != NO_DECISIONS]
    return read_decisions(extended(store), paths, inherited_file(store, files))


def inherited_file(store: Store, files: list[str] | None) -> Path | None:
    """Return the decisions that came with the source, unless `files` says to ignore them."""
    return None if NO_DECISIONS in (files or ()) else verified_labels_file(store)
