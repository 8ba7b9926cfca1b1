"""The benchmark of tags: planted missing and extra ones, beside cleanlab's multi-label module."""

import csv
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.metrics import average_precision_score

from ghost.analysis.examples import UNDECIDED, Examples
from ghost.analysis.space import map_space
from ghost.analysis.spot_check import asking_order
from ghost.analysis.standardise import Standardised
from ghost.analysis.tags.beliefs import TagEvidence, infer_tag_beliefs
from ghost.analysis.tags.verdicts import CHANGED, KEPT, TagAssessment, reach_tag_verdicts
from ghost.analysis.verdicts import WRONG
from ghost.api.embed import embed
from ghost.bench.detection_plot import plot_average_precision
from ghost.bench.process import cost_of
from ghost.bench.results import write_results
from ghost.bench.scores import OURS
from ghost.bench.suite import require_sets
from ghost.bench.tags_peers import TunedCleanlab, head_votes
from ghost.devices.hardware import describe_hardware
from ghost.log import log

PLANTED_SHARE = 0.08
# "second" leaves out one of several tags, so that no image gives itself away by having none.
KINDS = {"either": "added or removed", "missing": "removed", "second": "one of several removed"}
DRAWS, SPOT_CHECKS, SPOT_CHECK_SIZE = 3, 50, 150
COREL_FEWEST, COREL_SIDE = 50, 126  # images of a tag; pixels, since the originals are 192 x 128
SCALE_ROWS, SCALE_TAGS = 100_000, (10, 100)
Row = dict[str, Any]


def run_tags_benchmark(out: Path, data: Path | None = None, *, quick: bool = False) -> pa.Table:
    """Write tags.arrow, .csv and .png. `data` holds `scenes`, and perhaps `corel5k`."""
    rows: list[Row] = []
    for name, features, truth in tagged_sets(data or Path("data/bench"), quick):
        rows += compare(name, features, truth, 1 if quick else DRAWS)
    for tags in SCALE_TAGS:
        size = 2000 if quick else SCALE_ROWS
        cost = cost_of("ghost.bench.tags_scale", size, tags)
        rows.append({"set": "synthetic", "images": size, "tags": tags, "method": OURS} | cost)
        log.info(str(rows[-1]))
    figure = plot_average_precision(rows, "planted", "images, for each draw")
    return write_results(out / "tags", rows, figure, describe_hardware("cpu"), {"quick": quick})


def tagged_sets(data: Path, quick: bool) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each set's name, features and published tags."""
    require_sets(data, "scenes")
    with (data / "scenes/labels.csv").open(encoding="utf-8") as file:
        lines = list(csv.DictReader(file))[:: 8 if quick else 1]
    paths = [data / "scenes" / line["path"] for line in lines]
    yield "scenes", embed(paths), _matrix([line["labels"].split(",") for line in lines], 1)
    if (labels := data / "corel5k/labels/training_label").exists() and not quick:
        listed = [line.split() for line in labels.read_text().splitlines()]
        paths = [data / f"corel5k/train_jpeg/{name}.jpeg" for name, *_ in listed]
        truth = _matrix([tags for _, *tags in listed], COREL_FEWEST)
        yield "corel5k", embed(paths, feature_size=COREL_SIDE), truth


def _matrix(lists: list[list[str]], fewest: int) -> np.ndarray:
    names = sorted({tag for tags in lists for tag in tags})
    matrix = np.array([[name in tags for name in names] for tags in lists], np.int8)
    return matrix[:, matrix.sum(axis=0) >= fewest]


def plant(truth: np.ndarray, kind: str, seed: int) -> np.ndarray:
    """One tag is added or removed in some of the images. `kind` is a key of KINDS."""
    random, given_tags = np.random.default_rng(seed), truth.copy()
    among = np.flatnonzero(truth.sum(axis=1) >= {"either": 0, "missing": 1, "second": 2}[kind])
    count = min(round(PLANTED_SHARE * len(truth)), len(among))
    for row in random.choice(among, count, replace=False):
        removes = truth[row].any() and (kind != "either" or random.random() < 0.5)
        given_tags[row, random.choice(np.flatnonzero(truth[row] == removes))] = not removes
    return given_tags


def compare(name: str, features: np.ndarray, truth: np.ndarray, draws: int) -> Iterator[Row]:
    """A row for each kind of error, draw and method."""
    examples = Examples.plain(np.zeros(len(truth), int), 2)
    inputs = Standardised.by(features, np.arange(len(truth)))[:]
    space = map_space(inputs, examples)
    for kind, words in KINDS.items():
        cleanlab = TunedCleanlab(inputs)
        for seed in range(draws):
            given_tags = plant(truth, kind, seed)
            wrong = (given_tags != truth).any(axis=1)
            evidence = TagEvidence.gather(given_tags, examples, space, None)
            ranking, tuned = cleanlab.ranking(given_tags, wrong)
            found = {
                OURS: _ours(evidence, examples, truth),
                "cleanlab": {"ap": average_precision_score(wrong, ranking), "tuned": tuned},
            }
            if kind == "second":
                found |= _with_heads(evidence, space.points[:], wrong)
            for method, scores in found.items():
                row = {"set": name, "images": len(truth), "tags": truth.shape[1], "planted": words}
                row |= {"seed": seed, "errors": int(wrong.sum()), "method": method} | scores
                log.info(str(row))
                yield row


def _ours(evidence: TagEvidence, examples: Examples, truth: np.ndarray) -> Row:
    wrong, undecided = (evidence.matrix != truth).any(axis=1), np.full(len(truth), UNDECIDED)
    beliefs, _ = infer_tag_beliefs(evidence)
    assessment = TagAssessment.of(beliefs, examples, evidence.matrix, undecided)
    verdicts, estimate = reach_tag_verdicts(assessment), assessment.of_splits()
    flagged, intervals = verdicts.verdict == WRONG, []
    for seed in range(SPOT_CHECKS):
        strata, outcomes = assessment.prior.strata(seed), undecided.copy()
        asked = asking_order(strata)[:SPOT_CHECK_SIZE]
        outcomes[asked] = np.where(wrong[asked], CHANGED, KEPT)
        after = replace(assessment, outcomes=outcomes, strata=strata).of_splits()
        intervals.append((after.low + after.found, after.high + after.found))
    lows, highs = np.transpose(intervals)
    return {
        "ap": average_precision_score(wrong, verdicts.p_wrong),
        "flagged": int(flagged.sum()),
        "flagged_rightly": int((flagged & wrong).sum()),
        "corrected_rightly": int((flagged & (verdicts.suggested == truth).all(axis=1)).sum()),
        "low": estimate.low,
        "high": estimate.high,
        "spot_check_holds": float(((lows <= wrong.sum()) & (wrong.sum() <= highs)).mean()),
        "spot_check_width": float((highs - lows).mean()),
    }


def _with_heads(evidence: TagEvidence, points: np.ndarray, wrong: np.ndarray) -> dict[str, Row]:
    """Whether a Hit-or-Miss head finds missing tags, by itself or as one more judge."""
    given_tags, rankings = evidence.matrix, {}
    for name, has_ghost in {"head with a ghost": True, "head without": False}.items():
        votes = head_votes(points, given_tags, evidence.folds, has_ghost)
        rankings[f"{name}, alone"] = (votes * (given_tags == 0)).max(axis=1)
        joined = replace(evidence, votes=evidence.votes | {"head": votes})
        rankings[f"{name}, as one more judge"] = infer_tag_beliefs(joined)[0].suspicion
    votes = head_votes(points, given_tags, None, has_ghost=True)
    rankings["head with a ghost, trained on all"] = (votes * (given_tags == 0)).max(axis=1)
    return {name: {"ap": average_precision_score(wrong, r)} for name, r in rankings.items()}
