"""The judges' evidence and the beliefs, as files."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ghost.analysis.beliefs import Beliefs
from ghost.analysis.evidence import Evidence
from ghost.files.arrow import from_matrix, to_array, write_arrow
from ghost.results import layout
from ghost.results.migrate import read_upgraded

_BY_ROW = ("candidates", "signals", "margin", "misfit", "isolation", "outside")


def _table(arrays: dict[str, np.ndarray]) -> pa.Table:
    return pa.table(
        {n: from_matrix(a.reshape(len(a), -1)) if a.ndim > 1 else a for n, a in arrays.items()}
    )


def save_evidence(path: Path, evidence: Evidence, **notes: Any) -> None:
    arrays = {name: getattr(evidence, name) for name in _BY_ROW}
    arrays["sample_place"] = np.full(len(evidence.margin), -1, np.int32)
    arrays["sample_place"][evidence.sample] = np.arange(len(evidence.sample))
    write_arrow(path, _table(arrays), judges=evidence.judges, **notes)


def read_evidence(folder: Path) -> Evidence:
    table, notes = read_upgraded(folder, layout.EVIDENCE)
    arrays, places = (
        {name: to_array(table[name]) for name in _BY_ROW},
        to_array(table["sample_place"]),
    )
    arrays["signals"] = arrays["signals"].reshape(*arrays["candidates"].shape, -1)
    sample = np.argsort(places)[(places < 0).sum() :]
    return Evidence(judges=tuple(notes["judges"]), sample=sample, **arrays)


def save_beliefs(path: Path, beliefs: Beliefs, order: np.ndarray, **notes: Any) -> None:
    write_arrow(
        path, _table({name: array[order] for name, array in vars(beliefs).items()}), **notes
    )


def beliefs_in(table: pa.Table) -> Beliefs:
    return Beliefs(*(to_array(table[field.name]) for field in fields(Beliefs)))
