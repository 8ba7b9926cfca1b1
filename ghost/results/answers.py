"""People's answers in a result folder, and the consensus that the judging step finds."""

import numpy as np
import pyarrow as pa

from ghost.analysis.beliefs import Beliefs
from ghost.analysis.consensus.outcome import Consensus, find_consensus
from ghost.analysis.consensus.prior import AnsweredPrior
from ghost.analysis.prior import Prior
from ghost.dataset.answers import Answers
from ghost.files.arrow import from_matrix, read_arrow, to_array, write_arrow
from ghost.results import layout
from ghost.results.store import Store


def has_answers(store: Store) -> bool:
    return "answers" in store.index.column_names


def answers_of(store: Store) -> Answers:
    return Answers.of(store.index["answers"].combine_chunks(), store.classes)


def write_consensus(store: Store, beliefs: Beliefs, order: np.ndarray) -> None:
    """`order` has the position in `beliefs` of each of the store's rows."""
    if not has_answers(store):
        return
    found = find_consensus(answers_of(store), beliefs.candidates[order], beliefs.from_image[order])
    columns = {"contenders": from_matrix(found.contenders), "chances": from_matrix(found.chances)}
    write_arrow(
        store.folder / layout.CONSENSUS,
        pa.table(columns | {"gain": found.gain}),
        classes=store.classes,
        settings={},
        annotators=found.annotators.to_pydict(),
    )


def read_consensus(store: Store) -> Consensus:
    table, notes = read_arrow(store.folder / layout.CONSENSUS)
    arrays = {name: to_array(table[name]) for name in table.column_names}
    return Consensus(**arrays, annotators=pa.table(notes["annotators"]))


def with_answers(prior: Prior, store: Store) -> Prior:
    """The same prior, for a set with one answer an image."""
    if not has_answers(store):
        return prior
    return AnsweredPrior.of(prior, read_consensus(store), answers_of(store))
