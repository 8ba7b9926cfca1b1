"""report.html: the findings and their images in one file that needs no server."""

import base64
import hashlib
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc
from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.utils import htmlsafe_json_dumps

from ghost.decisions.reading import action_of
from ghost.files.atomic import write_text
from ghost.presentation.overview import overview
from ghost.presentation.pictures import Packer, typical_count, wanted_rows
from ghost.presentation.table import PageTable
from ghost.results import layout
from ghost.results.notes import AuditNotes
from ghost.results.readers import Outcomes, read_audit, read_result, taken_decisions
from ghost.results.store import Store
from ghost.version import __version__

BUDGET = 24_000_000  # bytes
TABLE_SHARE = 0.35  # of the budget, at most
ROW_BYTES = 60  # beside its id
STYLES = ("base", "findings", "review")


def write_report(folder: Path, *, budget: int = BUDGET, cores: int = 1) -> Path:
    store = Store.open(folder)
    table, notes = read_audit(store)
    page = PageTable.of(store, table, read_result(store, layout.TWINS)[0])
    typical, wanted = page.typical(typical_count(len(store.classes))), wanted_rows(page)
    examples = np.array([row for own in typical.values() for row in own], np.intp)
    earlier = taken_decisions(store)
    rows = _listed_rows(page, np.concatenate([examples, wanted]), TABLE_SHARE * budget)
    places = dict(zip(rows.tolist(), range(len(rows)), strict=True))
    data = page.packed(rows) | {
        "typical": {k: [places[row] for row in own if row in places] for k, own in typical.items()},
        "earlier": decision_rows(page.store, earlier),
        "served": None,
        "scenes": {},
    }
    facts = overview(page) | {"carried": dict.fromkeys(page.lists, 0)}
    packer = Packer(page, budget - len(render(page, notes, data, facts).encode()), cores)
    packer.pack(examples[np.isin(examples, rows)], wanted[np.isin(wanted, rows)], rows)
    data["pictures"] = {places[row]: picture for row, picture in packer.pictures.items()}
    data["scenes"] = packer.scenes
    shown = list(packer.pictures)
    facts["carried"] = {
        n: int(np.isin(np.unique(own), shown).sum()) for n, own in page.lists.items()
    }
    write_text(folder / layout.PAGE, render(page, notes, data, facts))
    return folder / layout.PAGE


def _listed_rows(page: PageTable, first: np.ndarray, room: float) -> np.ndarray:
    """All of them if they fit. Else `first`, the other copies, and then the most doubtful."""
    costs = pc.binary_length(page.store.index["id"]).to_numpy() + ROW_BYTES
    rows = np.concatenate([first, *(page.lists[name] for name in ("copies", "unlabelled", "all"))])
    rows = rows[np.sort(np.unique(rows, return_index=True)[1])]
    return np.sort(rows[costs[rows].cumsum() <= room])


def decision_rows(store: Store, outcomes: Outcomes) -> list[tuple[str, str, str]]:
    rows = np.array(list(outcomes), np.intp)
    ids, labels = (store.index[name].take(rows).to_pylist() for name in ("id", "label"))
    triples = zip(ids, outcomes.values(), labels, strict=True)
    return [(image, *action_of(new, label)) for image, new, label in triples]


def render(page: PageTable, notes: AuditNotes, data: dict[str, Any], facts: dict[str, Any]) -> str:
    own = {"key": _storage_key(page.store.folder, notes["audit_id"]), "seeds": notes["seeds"]}
    environment = Environment(
        loader=PackageLoader("ghost.presentation", "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["count"] = "{:,}".format
    return environment.get_template("report.html.j2").render(
        notes=notes,
        served=data["served"],
        has_every_copy=data["hasEveryCopy"],
        version=__version__,
        data=htmlsafe_json_dumps(own | data, separators=(",", ":")),
        style="\n".join(_page_file(f"{name}.css") for name in STYLES),
        imports=htmlsafe_json_dumps({"imports": _modules()}),
        **facts,
    )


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


def _storage_key(folder: Path, audit_id: str) -> str:
    """All pages opened from disk may share one storage, so each audit needs a key of its own.

    The folder is part of it because the same data can be audited twice, for different ends.
    """
    digest = hashlib.sha256(f"{audit_id}\0".encode() + bytes(folder.resolve()))
    return f"ghost-loss:{digest.hexdigest()[:32]}"
