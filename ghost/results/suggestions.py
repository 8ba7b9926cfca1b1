"""Suggestions for the images of a source that have no label."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from ghost.analysis.examples import Examples
from ghost.analysis.suggest import suggest
from ghost.files.arrow import read_arrow, write_arrow
from ghost.files.matrix import read_matrix
from ghost.results import layout
from ghost.results.extended import unlabelled_of
from ghost.results.store import Store

SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "suggested": pa.string(),
        "chance": pa.float64(),
        "rival": pa.string(),
        "p_rival": pa.float64(),
        "place": pa.int64(),  # in the order of asking
    }
)


def inputs_path(folder: Path) -> Path:
    return folder / layout.UNLABELLED / layout.INPUTS


def write_suggestions(store: Store, examples: Examples) -> None:
    """`examples` are in the order of the inputs."""
    if (unlabelled := unlabelled_of(store)) is None:
        return
    columns = {
        "id": unlabelled.index["id"],
        **{name: pa.nulls(len(unlabelled)) for name in SCHEMA.names[1:]},
    }
    columns["place"] = np.arange(len(unlabelled))
    if inputs_path(store.folder).exists():  # the user's own features may not cover them
        inputs = read_matrix(store.folder / layout.INPUTS), read_matrix(inputs_path(store.folder))
        found, names = suggest(inputs[0], examples, inputs[1]), pa.array(store.classes)
        columns |= {"suggested": names.take(found.classes[:, 0]), "chance": found.chances[:, 0]}
        columns |= {"rival": names.take(found.classes[:, 1]), "p_rival": found.chances[:, 1]}
        columns["place"] = np.argsort(found.order)
    table = pa.table(columns).cast(SCHEMA)
    write_arrow(store.folder / layout.SUGGESTIONS, table, classes=store.classes, settings={})


def read_suggestions(store: Store) -> pa.Table:
    """In the order of the unlabelled store."""
    if not store.notes["unlabelled"]:
        return SCHEMA.empty_table()
    return read_arrow(store.folder / layout.SUGGESTIONS)[0]
