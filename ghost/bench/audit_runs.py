"""Timed runs on the grocery table, each in a process of its own: ours, and the peers'."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from importlib.util import find_spec
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
import torch

from ghost.bench import cleanlab_user
from ghost.bench.process import cost_of
from ghost.bench.scores import OURS, Finding
from ghost.devices.precision import best_dtype
from ghost.files.arrow import read_arrow
from ghost.files.csv_out import write_csv
from ghost.log import log
from ghost.results import layout

DECISIONS = 100
SECONDS_BETWEEN_LOOKS = 0.1


class Run(NamedTuple):
    method: str
    cost: dict[str, float]
    found: Finding | None = None


def our_runs(table: Path, scratch: Path) -> Iterator[Run]:
    """Yield a first audit with an empty cache, and what a user might do next."""
    environment = os.environ | {"GHOST_CACHE_GB": ""}

    def audit(out: str, column: str, *more: str) -> dict[str, float]:
        options = f"--label-column={column}", "--device=cpu", f"--cache={scratch / 'cache'}"
        arguments = "audit", table, *options, f"--out={scratch / out}", *more
        return cost_of("ghost", *arguments, environment=environment)

    def found_in(out: str) -> Finding:
        return Finding.of(read_arrow(scratch / out / layout.AUDIT)[0])

    with ThreadPoolExecutor(1) as thread:
        start, first = perf_counter(), thread.submit(audit, "first", "noisy")
        while not (scratch / "first" / layout.PAGE).exists() and not first.done():
            wait([first], SECONDS_BETWEEN_LOOKS)
        until_page = perf_counter() - start
    cost, found = first.result(), found_in("first")
    yield Run(OURS, cost, found)
    yield Run(f"{OURS}: until the first verdicts", {"seconds": until_page}, found)
    yield Run(f"{OURS}: again, into a new folder", audit("again", "noisy"), found_in("again"))
    yield Run(f"{OURS}: again, with other labels", audit("other", "clean"))
    _decide(table, found, decisions := scratch / "decisions.csv")
    cost = audit("first", "noisy", f"--decisions={decisions}")
    yield Run(f"{OURS}: after {DECISIONS} decisions", cost)


def _decide(table: Path, found: Finding, decisions: Path) -> None:
    """Answer the most suspect rows from the truth."""
    rows = pyarrow.csv.read_csv(table).take(np.argsort(-found.ranking)[:DECISIONS])
    actions = np.where(rows["clean"].to_numpy() == rows["noisy"].to_numpy(), "keep", "relabel")
    write_csv(decisions, pa.table({"id": rows["path"], "action": actions, "label": rows["clean"]}))


def peer_runs(table: Path, scratch: Path) -> Iterator[Run]:
    """Yield the quickest first. A peer that is not installed is left out."""
    result = scratch / "result.npz"

    def user(method: str, module: str, *more: object) -> Run:
        cost = cost_of(f"ghost.bench.{module}", table, "noisy", result, *more)
        return Run(method, cost, Finding(**np.load(result)))

    if find_spec("openvino") and find_spec("nncf"):
        cost_of("ghost.bench.openvino_user", table, model := scratch / "model.xml")  # not timed
        yield user(f"{cleanlab_user.NAME}, OpenVINO int8", "openvino_user", model)
    else:
        log.info("Left out: OpenVINO, which needs `pip install openvino nncf`")
    if best_dtype(torch.device("cpu")) == torch.bfloat16:
        yield user(f"{cleanlab_user.NAME}, bfloat16", "cleanlab_user", "bfloat16")
    yield user(cleanlab_user.NAME, "cleanlab_user", "float32")
