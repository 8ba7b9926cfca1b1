"""The benchmark of masks: planted and real faults, beside cleanlab on our held-out chances."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.metrics import average_precision_score

from ghost.analysis.suspects import WORTH_READING_FROM
from ghost.bench import mask_faults
from ghost.bench.detection_plot import plot_average_precision
from ghost.bench.mask_faults import ByRow
from ghost.bench.mask_trials import MaskTrials
from ghost.bench.masks_peer import tuned_cleanlab
from ghost.bench.results import write_results
from ghost.bench.scores import OURS, SURE_ABOVE
from ghost.bench.suite import require_sets
from ghost.dataset.regions import decode_region
from ghost.devices.hardware import describe_hardware
from ghost.log import log

PLANTED_SHARE, MISPLACED_SHARE = 0.15, 0.05
DRAWS = 2  # the first had a part in choosing the weights of a region's score
CAMVID_CLASSES, CAMVID_OBJECTS = range(11), (6, 8, 9, 10)  # signs, cars, walkers and cyclists
Row = dict[str, Any]


@dataclass(frozen=True)
class Case:
    name: str
    faulty: ByRow  # the masks that differ from the published ones
    seed: int | None = None


def run_masks_benchmark(out: Path, data: Path) -> pa.Table:
    """Write masks.arrow, .csv and .png. `data` holds `camvid`, and perhaps `pennfudan`."""
    require_sets(data, "camvid")
    sets: dict[str, tuple[str | None, Callable[[MaskTrials], Iterator[Case]]]] = {
        "camvid": ("11", _camvid_cases),
        "pennfudan": (None, partial(_pennfudan_cases, data / "pennfudan")),
    }
    rows: list[Row] = []
    for name, (void, cases) in sets.items():
        if not (data / name).is_dir():
            continue
        with tempfile.TemporaryDirectory() as folder:
            trials = MaskTrials.of(data / name, Path(folder), void)
            for case in cases(trials):
                about = {"set": name, "images": len(trials.ids), "faults": case.name}
                about |= {"seed": case.seed, "faulty_images": len(case.faulty)}
                for scores in compare(trials, case.faulty):
                    rows.append(about | scores)
                    log.info(str(rows[-1]))
    figure = plot_average_precision(rows, "faults", "images, for each draw")
    return write_results(out / "masks", rows, figure, describe_hardware("cpu"), {})


def _camvid_cases(trials: MaskTrials) -> Iterator[Case]:
    masks, count = trials.published, round(PLANTED_SHARE * len(trials.ids))
    change = partial(mask_faults.changed_region, classes=CAMVID_CLASSES)
    leave_out = partial(mask_faults.left_out, objects=CAMVID_OBJECTS)
    for seed in range(DRAWS):
        yield Case("a region changed", mask_faults.planted(masks, change, count, seed), seed)
    yield Case("an object left out", mask_faults.planted(masks, leave_out, count, 0), 0)
    yield from _usual_cases(trials)


def _pennfudan_cases(folder: Path, trials: MaskTrials) -> Iterator[Case]:
    first_release = mask_faults.without_added_people(folder, trials.ids, trials.published)
    yield Case("people whom its authors added later", first_release)
    yield from _usual_cases(trials)


def _usual_cases(trials: MaskTrials) -> Iterator[Case]:
    pairs = round(MISPLACED_SHARE * len(trials.ids) / 2)
    yield Case("shifted or swapped", mask_faults.misplaced(trials.published, pairs, 0), 0)
    yield Case("none", {})


def compare(trials: MaskTrials, faulty: ByRow) -> Iterator[Row]:
    """Yield our scores and, if any mask is faulty, cleanlab's."""
    trial = trials.run(faulty)
    is_faulty = np.isin(np.arange(len(trials.ids)), [*faulty])
    chances = np.zeros(len(is_faulty))
    surest: dict[int, Row] = {}
    for proposal in sorted(trial.proposals, key=lambda proposal: proposal["chance"]):
        surest[row := trials.ids.index(proposal["image"])] = proposal
        chances[row] = proposal["chance"]
    scores: Row = {"method": OURS}
    for name, least in {"listed": WORTH_READING_FROM, "sure": SURE_ABOVE}.items():
        scores[name] = int((chances >= least).sum())
        scores[f"{name}_rightly"] = int((is_faulty & (chances >= least)).sum())
    scores["expected_among_listed"] = float(chances[chances >= WORTH_READING_FROM].sum())
    if not faulty:
        yield scores
        return
    found = {row: surest[row] for row in faulty if chances[row] >= WORTH_READING_FROM}
    scores |= _quality(trials, faulty, found)
    yield scores | {"ap": average_precision_score(is_faulty, chances)}
    yield {"method": "cleanlab"} | tuned_cleanlab(trial.labels, trial.chances, is_faulty)


def _quality(trials: MaskTrials, faulty: ByRow, found: dict[int, Row]) -> Row:
    """What the surest proposal on each faulty image says, and how well it would repaint."""
    overlaps, right_classes = [], 0
    for row, proposal in found.items():
        if proposal["kind"] == "wrong_region":
            truth = trials.published[row]
            region, wrong = (
                decode_region(proposal["region"], truth.shape[::-1]),
                faulty[row] != truth,
            )
            overlaps.append((region & wrong).sum() / (region | wrong).sum())
            suggested = trials.masks.classes.index(proposal["suggested"])
            right_classes += (truth[region] == suggested).mean() > 0.5
    kinds = [proposal["kind"] for proposal in found.values()]
    owners = [
        (trials.ids.index(image), row)
        for row, proposal in found.items()
        for image in trials.ids
        if (proposal.get("remark") or "").endswith(f" {image}.")
    ]
    return {
        **{kind: kinds.count(kind) for kind in ("wrong_region", "shifted_mask", "other_mask")},
        "median_iou": float(np.median(overlaps)) if overlaps else None,
        "right_class": int(right_classes),
        "owner_named": len(owners),
        "owner_named_rightly": sum(
            np.array_equal(mask_faults.swapped(faulty[row], trials.published[owner]), faulty[row])
            for owner, row in owners
        ),
    }
