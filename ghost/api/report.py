"""`ghost.report`: the summary of an audit, or of `check_labels`, for a notebook."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ghost.analysis import arrays
from ghost.analysis.feature_map import lay_out, rows_to_map
from ghost.analysis.standardise import Standardised
from ghost.analysis.suspects import rows_to_review, suspect_rows
from ghost.api.check_labels import error_bounds
from ghost.dataset.tags import NO_TAGS, label_of
from ghost.errors import GhostError
from ghost.formats.unlabelled import list_images
from ghost.log import quietly
from ghost.presentation.charts import FeatureMap, by_label
from ghost.presentation.notebook import SUSPECT_COLUMNS, Report
from ghost.presentation.overview import (
    EXAMPLE_SIDE,
    EXAMPLES,
    audit_bars,
    audit_examples,
    audit_findings,
    table_bars,
)
from ghost.presentation.problems import Findings, example_rows, findings_of, table_counts
from ghost.presentation.table import PageTable
from ghost.presentation.thumbnails import thumbnail
from ghost.results.notes import VERDICT_COLUMNS, with_empty_columns
from ghost.results.store import Store
from ghost.steps.decode import decode_unlabelled


def report(
    audit: str | os.PathLike[str] | pa.Table,
    *,
    images: Any = None,
    features: Any = None,
    splits: Any = None,
) -> Report:
    """Sum up an audit: a verdict, the problems by harm, charts, and the worst suspects.

    Args:
        audit: a result folder, or the table that `check_labels` returned.
        images: for a table, each row's image: an array, or a list of images or paths.
        features: for a table, `[rows, D]`. They give the map of the features.
        splits: for a table, each row's split. They divide the chart of the classes' sizes.

    Returns:
        An object that a notebook shows inline. It has `verdict`, `problems`, `suspects` and
        `proposals` (tables), and `figures` (matplotlib's, by name).
    """
    if isinstance(audit, pa.Table):
        return _of_a_table(audit, images, features, splits)
    if not isinstance(audit, str | os.PathLike):
        raise GhostError(
            f"give an audit's folder or the table of check_labels, not a {type(audit).__name__}"
        )
    if any(extra is not None for extra in (images, features, splits)):
        raise GhostError(
            "images, features and splits go with a table; an audit's folder has its own"
        )
    return _of_a_folder(Path(audit).expanduser())


def _of_a_folder(folder: Path) -> Report:
    page = PageTable.read(Store.open(folder))
    table, drawn = page.remaining, page.feature_map
    # The table lacks the rows that decisions dropped.
    in_store = pc.index_in(table["id"], page.store.index["id"]).to_numpy()
    if drawn:
        stays = np.isin(drawn.rows, in_store)
        drawn = replace(
            drawn, rows=np.searchsorted(in_store, drawn.rows[stays]), points=drawn.points[stays]
        )
    return Report(
        audit_findings(page),
        table,
        np.arange(0) if page.store.has_masks else rows_to_review(table),
        drawn,
        lambda rows: page.store.pictures(in_store[rows]),
        partial(audit_examples, page),
        audit_bars(page),
        page,
    )


def _of_a_table(table: pa.Table, images: Any, features: Any, splits: Any) -> Report:
    count = len(table)
    if "p_missing" in table.column_names and "rival" not in table.column_names:
        table = _with_tags_as_text(table)
    if lacking := [name for name in SUSPECT_COLUMNS[1:] if name not in table.column_names]:
        raise GhostError(f"this is not a table of check_labels: it has no column {lacking[0]!r}")
    if images is not None and (isinstance(images, str | os.PathLike) or len(images) != count):
        raise GhostError(
            f"images must be an array or a list with one for each of the {count:,} rows"
        )
    if "id" not in table.column_names:
        table = table.append_column("id", pa.array(np.arange(count)))
    if splits is not None:
        names = arrays.as_column(splits, "splits", count).cast(pa.string())
        table = table.select([c for c in table.column_names if c != "split"]).append_column(
            "split", names
        )
    pictures = None if images is None else partial(_pictures, images)
    suspects = rows_to_review(with_empty_columns(table, VERDICT_COLUMNS))
    findings = _findings(table, has_features=features is not None)
    drawn = (
        None if features is None else _mapped(arrays.as_matrix(features, "features", count), table)
    )
    return Report(
        findings,
        table,
        suspects,
        drawn,
        pictures,
        partial(_examples, table, suspects, pictures),
        table_bars(table),
    )


def _with_tags_as_text(table: pa.Table) -> pa.Table:
    """As a result folder's table has them."""
    for name in ("label", "suggested"):
        texts = [label_of(map(str, tags)) for tags in table[name].to_pylist()]
        table = table.set_column(table.column_names.index(name), name, pa.array(texts, pa.string()))
    return table.append_column("rival", table["suggested"])


def _findings(table: pa.Table, has_features: bool) -> Findings:
    summary = table_counts(table) | {"name": "labels", "class_count": len(table["label"].unique())}
    checked = ["labels"]
    if "missing" in table.column_names:
        tags = set(by_label(table)["label"].to_pylist()) - {NO_TAGS}
        summary |= {"task": "tags", "class_count": len(tags)}
    elif has_features or "no_class" in table["verdict"].unique().to_pylist():
        checked.append("strangers")
    with suppress(GhostError):  # a part of a table has no bounds
        summary |= {"interval": error_bounds(table), "found_wrong": 0, "spot_checked": 0}
        checked.append("bounds")
    return findings_of(summary, checked, "rows")


def _mapped(features: np.ndarray, table: pa.Table) -> FeatureMap:
    rows = rows_to_map(len(table), suspect_rows(table))
    return FeatureMap.scaled(rows, lay_out(Standardised.by(features, rows)[rows]))


def _examples(
    table: pa.Table,
    suspects: np.ndarray,
    pictures: Callable[[np.ndarray], np.ndarray] | None,
    problem: str,
) -> list[str]:
    rows = example_rows(table, suspects, problem)[:EXAMPLES]
    return [thumbnail(p, EXAMPLE_SIDE) for p in pictures(rows)] if pictures and len(rows) else []


def _pictures(images: Any, rows: np.ndarray) -> np.ndarray:
    """Only these are decoded, in the way that an audit would."""
    by_position = getattr(images, "iloc", images)
    with TemporaryDirectory() as scratch, quietly(True):
        listing = list_images([by_position[row] for row in rows.tolist()], Path(scratch))
        store = decode_unlabelled(listing, Path(scratch), 128, 1)
        for place, reason in listing.problems.items():
            raise GhostError(f"the image of row {rows[place]:,} cannot be shown: {reason}")
        return np.array(store.pictures(np.arange(len(rows))))
