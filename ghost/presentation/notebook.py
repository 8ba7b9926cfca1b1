"""An audit's summary as an object, which a notebook shows inline."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from ghost.presentation import charts
from ghost.presentation.html import render_for_notebook
from ghost.presentation.overview import map_facts, summary_facts
from ghost.presentation.problems import Findings, Problem, in_conflict
from ghost.presentation.scene_pictures import ScenePictures
from ghost.presentation.table import PageTable
from ghost.presentation.terminal import findings_lines
from ghost.presentation.thumbnails import thumbnail
from ghost.results.proposals import SCHEMA

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUSPECTS_SHOWN = 24
SIDE = 160
SUSPECT_COLUMNS = ("id", "label", "verdict", "p_wrong", "suggested", "rival")


@dataclass(frozen=True, repr=False)
class Report:
    """What `ghost.report` returns. A notebook shows it with pictures, and `print` as text."""

    findings: Findings
    table: pa.Table
    _suspect_rows: np.ndarray
    _feature_map: charts.FeatureMap | None
    _pictures: Callable[[np.ndarray], np.ndarray] | None  # of rows of the table
    _examples: Callable[[str], list[str]]
    _bars: dict[str, charts.Bars]
    _page: PageTable | None = None

    @property
    def verdict(self) -> str:
        """The findings in one sentence."""
        return self.findings.verdict

    @property
    def problems(self) -> list[Problem]:
        """Each has a `kind`, `count`, `headline` and `next_step`. The most harmful is first."""
        return self.findings.problems

    @property
    def suspects(self) -> pa.Table:
        """The rows of the table that are worth reading, worst first."""
        return self.table.select(SUSPECT_COLUMNS).take(self._suspect_rows)

    @property
    def proposals(self) -> pa.Table:
        """The suspected faults of boxes and masks that are worth a look, surest first."""
        if self._page is None:
            return SCHEMA.empty_table()
        return self._page.proposals.table.select(SCHEMA.names).take(self._page.proposals.open)

    @cached_property
    def figures(self) -> dict[str, "Figure"]:
        """`errors_by_class`, `class_balance` and, with features, `feature_map`."""
        from ghost.presentation.figures.charts import bars_figure, map_figure

        figures = {name: bars_figure(bars, bars.title) for name, bars in self._bars.items()}
        if self._feature_map:
            figures["feature_map"] = map_figure(self._feature_map, self.table)
        for figure in figures.values():
            # Without this, a notebook draws a figure only after pyplot has been used.
            vars(figure)["_repr_png_"] = partial(_png, figure)
        return figures

    def __repr__(self) -> str:
        return "\n".join(findings_lines(self.findings))

    def _repr_html_(self) -> str:
        facts = summary_facts(self.findings, self._bars, self._examples)
        facts |= map_facts(self._feature_map, self.table)
        shown = {"suspects": self._worst_suspects(), "proposals": self._surest_proposals()}
        return render_for_notebook(facts | shown)

    def _surest_proposals(self) -> list[dict[str, Any]]:
        page, proposals = self._page, self.proposals.slice(0, SUSPECTS_SHOWN).to_pylist()
        if page is None or not page.scenes or not proposals:
            return []
        rows = page.first_proposal + page.proposals.open[:SUSPECTS_SHOWN]
        pictures = ScenePictures(page, page.scenes).examples(rows, SIDE)
        return [p | {"picture": picture} for p, picture in zip(proposals, pictures, strict=True)]

    def _worst_suspects(self) -> list[dict[str, Any]]:
        rows = self._suspect_rows[:SUSPECTS_SHOWN]
        suspects = self.suspects.slice(0, SUSPECTS_SHOWN).to_pylist()
        pictures = self._pictures(rows) if self._pictures and len(rows) else [None] * len(rows)
        conflicts = in_conflict(self.table)[rows]
        for suspect, pixels, is_disputed in zip(suspects, pictures, conflicts, strict=True):
            other = suspect["rival" if suspect["suggested"] == suspect["label"] else "suggested"]
            suspect["other"] = None if suspect["verdict"] == "no_class" or is_disputed else other
            suspect["verdict"] = "copies differ" if is_disputed else suspect["verdict"]
            suspect["picture"] = None if pixels is None else thumbnail(pixels, SIDE)
        return suspects


def _png(figure: "Figure") -> bytes:
    figure.savefig(content := io.BytesIO(), format="png")
    return content.getvalue()
