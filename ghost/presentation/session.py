"""A review in progress: its decisions, who holds which image, and the ranking that pages show."""

import os
import time
from dataclasses import replace
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Annotated, Any, NamedTuple

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, Field

from ghost.decisions.history import Change, Entry
from ghost.decisions.reading import read_decisions
from ghost.decisions.shared_file import SharedFile
from ghost.errors import GhostError
from ghost.files.keys import key_of
from ghost.presentation.html import (
    decision_rows,
    lines_of,
    page_data,
    proposed_lines,
    render,
    render_findings,
    row_costs,
    storage_key,
)
from ghost.presentation.overview import overview
from ghost.presentation.pictures import typical_count
from ghost.presentation.table import PageTable
from ghost.results.copies import ImageGroups
from ghost.results.judged import judge_with
from ghost.results.mask_verdicts import with_mask_verdicts
from ghost.results.notes import GHOST_COLUMNS, ROW_COLUMNS
from ghost.results.readers import Outcomes, taken_decisions
from ghost.results.reviewed_proposals import ReviewedProposals
from ghost.results.store import Store
from ghost.results.summary import summarise
from ghost.results.tags import judge_tags

CLAIM_SECONDS = 10  # a page renews its claim each second
LINE_BYTES = 8_000_000


class Message(BaseModel):
    """What a page sends after each decision, and each second."""

    audit: str
    reviewer: str = Field(pattern=r"^\w+$")
    name: str = Field(max_length=100)
    run: str
    version: int = Field(ge=0)
    changes: list[Change]
    # The rows that it is about to show.
    claim: list[Annotated[int, Field(ge=0, lt=2**32)]] | None = Field(max_length=100)


class Claim(NamedTuple):
    name: str
    rows: list[int]
    until: float


class Ranking(NamedTuple):
    key: str
    ranked_from: int  # how many decisions
    data: dict[str, Any]
    facts: dict[str, Any]
    page: PageTable


def _judged(
    store: Store, ghosts: pa.Table, flaws: pa.ChunkedArray, decided: Outcomes
) -> tuple[pa.Table, dict[str, Any], np.ndarray]:
    """The audit table, its summary, and the rows whose labels the judges recognise."""
    if store.has_tags:
        tags = judge_tags(store, ghosts, flaws, decided)
        return tags.table, tags.summary, tags.recognised
    judged = judge_with(store, ghosts, flaws, decided)
    return judged.table, summarise(judged), judged.verdicts.recognised


def _without_judges(audit: pa.Table, review: ReviewedProposals) -> pa.Table:
    """The rows that stay, in a set with no labels to judge."""
    dropped = [row for row, outcome in review.outcomes.items() if outcome is None]
    table = audit.take(np.delete(np.arange(len(audit)), dropped))
    return with_mask_verdicts(table, review) if review.store.has_masks else table


def _served_key(page: PageTable) -> str:
    """A page asks for pictures by row, so one with other proposals is another audit's."""
    proposals = page.proposals.table["id"].to_pylist()
    return storage_key(page) + (f":{key_of(proposals)}" if proposals else "")


def _first_lines(page: PageTable) -> list[dict[str, str]]:
    """What lets a page download its decisions with no server. Past these, a line has its id."""
    rows = np.concatenate([page.lists["spot_proposals"], page.lists["proposals"]])
    return proposed_lines(page, np.unique(rows[row_costs(page)[rows].cumsum() <= LINE_BYTES]))


def _as_kept(name: str, entry: Entry | None) -> tuple[Any, ...]:
    """As `Kept` in keeper.js."""
    if entry is None:
        return name, None, ""
    return name, entry.action, entry.label, entry.stamp, entry.by, *filter(None, [entry.box])


class ReviewSession:
    def __init__(self, folder: Path, file: Path) -> None:
        self.labelled = Store.open(folder)
        self.audited = PageTable.read(self.labelled)
        self.store, self.earlier = self.audited.store, taken_decisions(self.labelled)
        self.file = SharedFile(self.store, file, self.earlier, self.audited.proposals.earlier)
        self.key, self.run = _served_key(self.audited), token_hex(8)
        self._lines = _first_lines(self.audited)
        self._lock, self._ranking_lock = Lock(), Lock()
        self._claims: dict[str, Claim] = {}
        self._ranking = self._ranked(self.audited, 0)

    def html(self) -> str:
        with self._lock:
            self.file.follow()
            ranking, served = self._ranking, self._reply("", None)
            decided = lines_of(self.labelled, self.file.on_proposals().values())
        data = ranking.data | {"key": self.key, "served": served | {"ranking": ranking.key}}
        data |= {"proposedLines": self._lines, "decidedLines": decided}
        return render(data, ranking.facts)

    def ranking(self) -> dict[str, Any]:
        """What an open page needs to follow a new ranking."""
        key, ranked_from, data, facts, _ = self._ranking
        changing = {name: data[name] for name in ("labels", "columns", "lists", "totals")}
        return changing | {
            "ranking": key,
            "rankedFrom": ranked_from,
            "findings": render_findings(facts),
        }

    def exchange(self, message: Message) -> dict[str, Any]:
        """Take a page's changes, which are on disk when this returns, and tell it the others'."""
        if message.audit != self.key:
            raise GhostError(
                "The data set was audited again, so this page is out of date. Download "
                "what is not on disk, reload, and load it"
            )
        with self._lock:
            self.file.change(message.changes, message.name)
            self._claim(message)
            if message.run != self.run:
                return self._reply(message.reviewer, None)
            news = self.file.ledger.changed[message.version :]
            return self._reply(message.reviewer, [*news, *(c.id for c in message.changes)])

    def read(self, name: str, content: bytes, modified: float) -> dict[str, Any]:
        """The decisions in a file that a reviewer loads. Nothing is taken yet."""
        with TemporaryDirectory() as scratch:
            (path := Path(scratch, Path(name).name or "file")).write_bytes(content)
            os.utime(path, (modified, modified))  # its age tells which rows its ids named
            try:
                earlier = self.audited.proposals.earlier.values()
                decided = read_decisions(self.store, [path], earlier=earlier)
            except GhostError as error:
                raise GhostError(str(error).replace(str(path), path.name)) from error
        with self._lock:
            self.file.know(decided.on_proposals)
        return {
            "decisions": decision_rows(self.store, decided.outcomes, decided.on_proposals),
            "lines": lines_of(self.labelled, decided.on_proposals.values()),
            "remarks": decided.remarks,
        }

    def rank_again(self) -> None:
        """The result folder stays as the audit left it."""
        page = self.audited
        if not page.has_labels and not page.proposals.checked:
            raise GhostError("no label was judged, so there is nothing to rank")
        with self._ranking_lock:
            with self._lock:
                self.file.follow()
                outcomes, on_proposals = self.file.outcomes(), self.file.on_proposals()
            audit = page.labelled_table
            decided = [row for row in outcomes if row < len(audit)]
            review = ReviewedProposals.of(self.labelled, outcomes, on_proposals)
            if page.has_labels:
                ghosts = audit.select([*ROW_COLUMNS, *GHOST_COLUMNS.names])
                table, summary, recognised = _judged(
                    self.labelled, ghosts, audit["flaws"], outcomes
                )
            else:
                table, summary, recognised = _without_judges(audit, review), {}, None
            if "related" in page.notes["checked"]:
                summary |= ImageGroups.of(self.labelled, outcomes).summary(recognised)
            summary["unlabelled"] = len(self.store) - len(audit) - (len(outcomes) - len(decided))
            page = page.ranked_again(table, decided, summary | review.summary())
            page = replace(page, proposals=page.proposals.ranked_again(review))
            self._ranking = self._ranked(page, len(outcomes) + len(on_proposals))

    def _ranked(self, page: PageTable, ranked_from: int) -> Ranking:
        typical = page.typical(typical_count(0))
        data = page_data(page, np.arange(len(page)), typical, self.earlier)
        facts = overview(page) | {"file": self.file.path, "ranked_from": ranked_from}
        facts["pictured"] = facts["totals"]
        return Ranking(token_hex(8), ranked_from, data, facts, page)

    def _claim(self, message: Message) -> None:
        """The first to claim a row holds it."""
        now = time.monotonic()
        self._claims = {who: claim for who, claim in self._claims.items() if claim.until > now}
        if message.claim is not None:
            held = self._held_by_others(message.reviewer)
            rows = [row for row in self._with_their_images(message.claim) if row not in held]
            self._claims[message.reviewer] = Claim(message.name, rows, now + CLAIM_SECONDS)

    def _with_their_images(self, rows: list[int]) -> list[int]:
        """The proposals of one image bear on each other, so one person gets them all."""
        page = self._ranking.page
        listed, asked = page.lists["proposals"], np.array(rows, np.intp)
        images = page.scene_numbers[asked[(asked >= page.first_proposal) & (asked < len(page))]]
        return list(
            dict.fromkeys([*rows, *listed[np.isin(page.scene_numbers[listed], images)].tolist()])
        )

    def _held_by_others(self, reviewer: str) -> dict[int, str]:
        claims = (claim for who, claim in self._claims.items() if who != reviewer)
        return {row: claim.name for claim in claims for row in claim.rows}

    def _reply(self, reviewer: str, ids: list[str] | None) -> dict[str, Any]:
        """With the decisions on `ids`, or else with all. server.js describes it."""
        ledger = self.file.ledger
        latest_last = ledger.standing if ids is None else reversed(dict.fromkeys(reversed(ids)))
        entries = ((image, ledger.standing.get(image)) for image in latest_last)
        return {
            "run": self.run,
            "version": len(ledger.changed),
            "isAll": ids is None,
            "decisions": [_as_kept(name, entry) for name, entry in entries],
            "clashes": [(i, *choice) for i, choice in ledger.clashes.get(reviewer, {}).items()],
            "held": [*self._held_by_others(reviewer).items()] if reviewer else [],
            "ranking": self._ranking.key,
        }
