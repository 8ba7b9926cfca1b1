"""report.html: the findings and their images in one file that needs no server."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc
from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from jinja2.utils import htmlsafe_json_dumps

from ghost.decisions.reading import choices_of
from ghost.files.atomic import write_text
from ghost.presentation.overview import overview
from ghost.presentation.packing import packed
from ghost.presentation.pictures import Packer, typical_count, wanted_rows
from ghost.presentation.table import PageTable
from ghost.results import layout
from ghost.results.readers import Outcomes, taken_decisions
from ghost.results.store import Store
from ghost.version import __version__

BUDGET = 24_000_000  # bytes
TABLE_SHARE = 0.35  # of the budget, at most
ROW_BYTES = 60  # beside its id
STYLES = ("base", "summary", "findings", "review")


def write_report(folder: Path, *, budget: int = BUDGET, cores: int = 1) -> Path:
    store = Store.open(folder)
    page = PageTable.read(store)
    typical, wanted = page.typical(typical_count(len(store.classes))), wanted_rows(page)
    examples = np.array([row for rows in typical.values() for row in rows], np.intp)
    rows = _listed_rows(page, np.concatenate([examples, wanted]), TABLE_SHARE * budget)
    places = dict(zip(rows.tolist(), range(len(rows)), strict=True))
    typical = {k: [places[row] for row in part if row in places] for k, part in typical.items()}
    data = page_data(page, rows, typical, taken_decisions(store))
    facts = overview(page) | {"file": None, "ranked_from": 0}
    facts["pictured"] = dict.fromkeys(page.lists, 0)
    packer = Packer(page, budget - len(render(data, facts).encode()), cores)
    packer.pack(examples[np.isin(examples, rows)], wanted[np.isin(wanted, rows)], rows)
    data["pictures"] = {places[row]: picture for row, picture in packer.pictures.items()}
    data["scenes"] = packer.scenes
    shown = list(packer.pictures)
    facts["pictured"] = {name: int(np.isin(part, shown).sum()) for name, part in page.lists.items()}
    write_text(folder / layout.PAGE, render(data, facts))
    return folder / layout.PAGE


def page_data(
    page: PageTable, rows: np.ndarray, typical: dict[int, list[int]], earlier: Outcomes
) -> dict[str, Any]:
    """All that data.js describes, for a page with no pictures and no server."""
    return packed(page, rows) | {
        "key": storage_key(page),
        "seeds": page.notes["seeds"],
        "typical": typical,
        "earlier": decision_rows(page.store, earlier),
        "served": None,
        "pictures": {},
        "scenes": {},
    }


def _listed_rows(page: PageTable, first: np.ndarray, room: float) -> np.ndarray:
    """All of them if they fit. Else `first`, the other copies, and then the most doubtful."""
    costs = pc.binary_length(page.store.index["id"]).to_numpy() + ROW_BYTES
    rows = np.concatenate([first, *(page.lists[name] for name in ("copies", "unlabelled", "all"))])
    rows = rows[np.sort(np.unique(rows, return_index=True)[1])]
    return np.sort(rows[costs[rows].cumsum() <= room])


def decision_rows(store: Store, outcomes: Outcomes) -> list[tuple[str, str, str]]:
    return [(image, *choice) for image, choice in choices_of(store, outcomes).items()]


def render(data: dict[str, Any], facts: dict[str, Any]) -> str:
    """The whole page, from `page_data` and the facts of overview.py."""
    return _template("report").render(
        data=htmlsafe_json_dumps(data, separators=(",", ":")),
        style="\n".join(_page_file(f"{name}.css") for name in STYLES),
        imports=htmlsafe_json_dumps({"imports": _modules()}),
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
