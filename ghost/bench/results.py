"""A benchmark's three files."""

from pathlib import Path
from typing import Any

import pyarrow as pa
from matplotlib.figure import Figure

from ghost.files.arrow import write_arrow
from ghost.files.csv_out import write_csv
from ghost.log import log
from ghost.presentation.figures.style import save


def write_results(
    stem: Path, rows: list[dict[str, Any]], figure: Figure, hardware: str, settings: dict[str, Any]
) -> pa.Table:
    names = dict.fromkeys(name for row in rows for name in row)
    columns = {name: [row.get(name) for row in rows] for name in names}
    table = pa.table(columns | {"hardware": [hardware] * len(rows)})
    write_arrow(stem.with_suffix(".arrow"), table, classes=[], settings=settings, hardware=hardware)
    write_csv(stem.with_suffix(".csv"), table)
    save(figure, stem.with_suffix(".png"))
    log.info(f"Wrote {stem}.arrow, .csv and .png")
    return table
