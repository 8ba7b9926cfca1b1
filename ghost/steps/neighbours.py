"""Finding each image's nearest images among those that are evidence."""

from pathlib import Path

import pyarrow as pa
from threadpoolctl import threadpool_limits

from ghost.analysis.space import map_space
from ghost.files.arrow import from_matrix, write_arrow
from ghost.files.matrix import read_matrix
from ghost.results import layout
from ghost.results.plan import Plan
from ghost.results.rows import Rows
from ghost.results.store import Store


def find_neighbours(folder: Path) -> None:
    store = Store.open(folder)
    examples = Rows.of(store).examples(store, Plan.read(folder).evidence)
    with threadpool_limits(1):  # sums then round alike on any number of cores
        space = map_space(read_matrix(folder / layout.INPUTS), examples)
    table = pa.table({"neighbours": from_matrix(space.neighbours), "isolation": space.isolation})
    write_arrow(folder / layout.NEIGHBOURS, table, classes=store.classes, settings={})
