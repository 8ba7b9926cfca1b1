"""report.html: the findings and their images in one file that needs no server."""

import base64
import hashlib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc
from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from jinja2.utils import htmlsafe_json_dumps

from ghost.decisions.proposal_lines import proposal_cells, proposal_choices
from ghost.decisions.reading import choices_of
from ghost.files.atomic import write_text
from ghost.presentation.overview import overview
from ghost.presentation.packing import packed
from ghost.presentation.pictures import packed_pictures, typical_count, wanted_rows
from ghost.presentation.table import PageTable
from ghost.results import layout
from ghost.results.proposal_decisions import OnProposals, ProposalDecision, as_proposed
from ghost.results.readers import Outcomes, taken_decisions
from ghost.results.store import Store
from ghost.version import __version__

BUDGET = 24_000_000  # bytes
TABLE_SHARE = 0.35  # of the budget, at most
ROW_BYTES = 60  # beside its id
LINE_TIMES = 4  # what a proposal's line of a decisions file makes of that
STYLES = ("base", "summary", "findings", "review", "scene")


def write_report(folder: Path, *, budget: int = BUDGET, cores: int = 1) -> Path:
    """Write report.html, of at most `budget` bytes, and return its path."""
    store = Store.open(folder)
    page = PageTable.read(store)
    typical, wanted = page.typical(typical_count(len(store.classes))), wanted_rows(page)
    examples = np.array([row for rows in typical.values() for row in rows], np.intp)
    rows = _listed_rows(page, np.concatenate([examples, wanted]), TABLE_SHARE * budget)
    places = dict(zip(rows.tolist(), range(len(rows)), strict=True))
    typical = {k: [places[row] for row in part if row in places] for k, part in typical.items()}
    data = page_data(page, rows, typical, taken_decisions(store))
    data["proposedLines"] = proposed_lines(page, rows)
    facts = overview(page) | {"file": None, "ranked_from": 0}
    facts["pictured"] = dict.fromkeys(page.lists, 0)
    room = budget - len(render(data, facts).encode())
    examples, wanted = (part[np.isin(part, rows)] for part in (examples, wanted))
    pictures = packed_pictures(page, examples, wanted, rows, room, cores)
    data["pictures"] = [f"{name}/{places[row]}" for name, row in pictures]
    scenes = page.scene_numbers[[row for name, row in pictures if name == "scene"]]
    shown = [row for _, row in pictures] + rows[np.isin(page.scene_numbers[rows], scenes)].tolist()
    facts["pictured"] = {name: int(np.isin(part, shown).sum()) for name, part in page.lists.items()}
    write_text(folder / layout.PAGE, render(data, facts, pictures.values()))
    return folder / layout.PAGE


def page_data(
    page: PageTable, rows: np.ndarray, typical: dict[int, list[int]], earlier: Outcomes
) -> dict[str, Any]:
    """All that data.js describes, for a page with no pictures, no server and no proposed lines."""
    return packed(page, rows) | {
        "key": storage_key(page),
        "seeds": page.notes["seeds"],
        "typical": typical,
        "earlier": decision_rows(page.store, earlier, page.proposals.earlier),
        "served": None,
        "pictures": [],
        "proposedLines": [],
        "decidedLines": lines_of(page.labelled, page.proposals.earlier.values()),
    }


def lines_of(store: Store, decisions: Iterable[ProposalDecision]) -> list[dict[str, str]]:
    """Return each decision's line of a decisions file, by column."""
    lines = proposal_cells(store, [*decisions]).to_pylist()
    return [{n: cell for n, cell in line.items() if cell or "region" not in n} for line in lines]


def proposed_lines(page: PageTable, rows: np.ndarray) -> list[dict[str, str]]:
    """Return the lines that would accept the proposals among these rows."""
    numbers = rows[rows >= page.first_proposal] - page.first_proposal
    return lines_of(page.labelled, as_proposed(page.labelled, numbers)) if len(numbers) else []


def row_costs(page: PageTable) -> np.ndarray:
    """Return about how many bytes each row takes in the page."""
    costs = pc.binary_length(page.ids).to_numpy() + ROW_BYTES
    texts = (pc.binary_length(page.proposals.table[name]) for name in ("region", "remark"))
    costs[page.first_proposal :] *= LINE_TIMES
    costs[page.first_proposal :] += sum(2 * text.fill_null(0).to_numpy() for text in texts)
    return costs


def _listed_rows(page: PageTable, first: np.ndarray, room: float) -> np.ndarray:
    """All of them if they fit. Else `first`, the other copies, and then the most doubtful.

    Of the proposals, it has those that are in a list or decided. An image comes with all its boxes.
    """
    decided = page.first_proposal + np.flatnonzero(page.proposals.table["decision"].is_valid())
    rest = (page.lists[name] for name in ("copies", "proposals", "unlabelled", "all"))
    rows = np.concatenate([first, decided, *rest])
    if page.scenes:
        rows = _with_their_images(page, rows)
    rows = rows[np.sort(np.unique(rows, return_index=True)[1])]
    rows, left_out = np.split(rows, [np.count_nonzero(row_costs(page)[rows].cumsum() <= room)])
    cut_short = page.scene_numbers[left_out[left_out < page.first_proposal]]
    return np.sort(rows[~np.isin(page.scene_numbers[rows], cut_short[cut_short >= 0])])


def _with_their_images(page: PageTable, rows: np.ndarray) -> np.ndarray:
    """The first row of each image brings that image, and its boxes, along."""
    turns, numbers = np.full(page.scene_numbers.max() + 2, len(rows)), page.scene_numbers
    np.minimum.at(turns, numbers[rows], np.arange(len(rows)))
    parts = np.flatnonzero(numbers[: page.first_proposal] >= 0)
    order = np.concatenate([turns[numbers[parts]], np.arange(len(rows))])
    return np.concatenate([parts, rows])[np.argsort(order, kind="stable")]


def decision_rows(
    store: Store, outcomes: Outcomes, on_proposals: OnProposals | None = None
) -> list[tuple[Any, ...]]:
    """Return each decision's id, action and label, and the box of a nudged proposal."""
    choices = choices_of(store, outcomes) | proposal_choices(store, on_proposals or {})
    return [(name, *choice) for name, choice in choices.items()]


def render(data: dict[str, Any], facts: dict[str, Any], pictures: Iterable[str] = ()) -> str:
    """The whole page, from `page_data`, the facts of overview.py, and its pictures."""
    return _template("report").render(
        data=htmlsafe_json_dumps(data, separators=(",", ":")),
        style="\n".join(_page_file(f"{name}.css") for name in STYLES),
        modules=_modules(),
        pictures=pictures,
        **facts,
    )


def render_findings(facts: dict[str, Any]) -> str:
    return _template("findings").render(**facts)


def render_for_notebook(facts: dict[str, Any]) -> str:
    """The summary and the suspects, with no script, and styles that touch nothing else."""
    return _template("notebook").render(style=_page_file("summary.css"), views={}, **facts)


def _template(name: str) -> Template:
    return _environment().get_template(f"{name}.html.j2")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("ghost.presentation", "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["count"] = "{:,}".format
    environment.globals["version"] = __version__
    return environment


def _page_file(name: str) -> str:
    return (files("ghost.presentation") / "page" / name).read_text("utf-8")


@cache
def _modules() -> dict[str, str]:
    """Each script as an address that holds it, which is how one file can have modules."""
    names = sorted(file.name for file in (files("ghost.presentation") / "page").iterdir())
    texts = {
        n: _page_file(n).replace(' from "./', ' from "page/') for n in names if n.endswith(".js")
    }
    return {
        f"page/{name}": f"data:text/javascript;base64,{base64.b64encode(text.encode()).decode()}"
        for name, text in texts.items()
    }


def storage_key(page: PageTable) -> str:
    """All pages opened from disk may share one storage, so each audit needs a key of its own.

    The folder is part of it because the same data can be audited twice, for different ends.
    """
    digest = hashlib.sha256(
        f"{page.notes['audit_id']}\0".encode() + bytes(page.store.folder.resolve())
    )
    return f"ghost-loss:{digest.hexdigest()[:32]}"
