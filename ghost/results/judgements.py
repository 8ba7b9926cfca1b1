"""The judges' evidence, the fitted label model and the beliefs, as files."""

import json
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ghost.analysis.beliefs import Beliefs
from ghost.analysis.evidence import Evidence
from ghost.analysis.label_model import LabelModel
from ghost.files.arrow import FORMAT_VERSION, from_matrix, read_arrow, to_array, write_arrow
from ghost.files.atomic import write_text

_BY_ROW = ("candidates", "signals", "lead", "misfit", "isolation")


def _table(arrays: dict[str, np.ndarray]) -> pa.Table:
    return pa.table(
        {n: from_matrix(a.reshape(len(a), -1)) if a.ndim > 1 else a for n, a in arrays.items()}
    )


def save_evidence(path: Path, evidence: Evidence, **notes: Any) -> None:
    arrays = {name: getattr(evidence, name) for name in _BY_ROW}
    arrays["sample_place"] = np.full(len(evidence.lead), -1, np.int32)
    arrays["sample_place"][evidence.sample] = np.arange(len(evidence.sample))
    write_arrow(path, _table(arrays), judges=evidence.judges, **notes)


def read_evidence(path: Path) -> Evidence:
    table, notes = read_arrow(path)
    arrays, places = (
        {name: to_array(table[name]) for name in _BY_ROW},
        to_array(table["sample_place"]),
    )
    arrays["signals"] = arrays["signals"].reshape(*arrays["candidates"].shape, -1)
    sample = np.argsort(places)[(places < 0).sum() :]
    return Evidence(judges=tuple(notes["judges"]), sample=sample, **arrays)


def save_label_model(path: Path, model: LabelModel) -> None:
    saved = {"format_version": FORMAT_VERSION, **asdict(model)}
    write_text(path, json.dumps(saved, default=lambda array: array.tolist()))


def read_label_model(path: Path) -> LabelModel:
    saved = json.loads(path.read_bytes())
    values = {name: np.array(value) for name, value in saved["values"].items()}
    scales = np.array(saved["scales"], np.float32)
    leads, pairs = np.array(saved["leads"]), np.array(saved["pairs"])
    return LabelModel(saved["classes"], scales, leads, pairs, values, saved["highest_rate"])


def save_beliefs(path: Path, beliefs: Beliefs, order: np.ndarray, **notes: Any) -> None:
    write_arrow(
        path, _table({name: array[order] for name, array in vars(beliefs).items()}), **notes
    )


def beliefs_in(table: pa.Table) -> Beliefs:
    return Beliefs(*(to_array(table[field.name]) for field in fields(Beliefs)))
