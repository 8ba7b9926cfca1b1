"""Consensus and reliability on CIFAR-10N's three answers, beside the majority and cleanlab."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from matplotlib.figure import Figure
from scipy.stats import spearmanr

from ghost.api.check_answers import check_answers
from ghost.bench import suite
from ghost.bench.annotators_peers import Crowdlab, asking_order, crowdlab, tuned_crowdlab
from ghost.bench.results import write_results
from ghost.devices.hardware import describe_hardware
from ghost.log import log
from ghost.presentation.figures.style import ACCENT, INK, MUTED, new_figure

Row = dict[str, Any]

OURS, MAJORITY, CLEANLAB = "ghost-loss", "majority", "cleanlab"
TUNING_ROWS = 5000  # our constants were chosen on the first of the images
ASKED_SHARE = 0.1
SIMULATED_IMAGES, PEOPLE, BAD_PEOPLE = 5000, 50, 10
FAULT_SHARES = (0.2, 0.6)  # of a bad annotator's answers


def _first(answers: np.ndarray, counts: int | np.ndarray) -> np.ndarray:
    """With only so many answers left for each image."""
    kept = np.where(np.arange(answers.shape[1]) < np.reshape(counts, (-1, 1)), answers, -1)
    return kept[:, : np.max(counts)]


def _ours(answers: np.ndarray, features: np.ndarray) -> pa.Table:
    """A column is not one person, so nobody is named."""
    image, column = np.nonzero(answers >= 0)
    return check_answers(answers[image, column], images=image, features=features).images


def _scored(case: str, method: str, right: np.ndarray, chance: Any = None, **more: Any) -> Row:
    row = {"case": case, "method": method, "accuracy": right.mean()}
    row["accuracy_past_tuning_rows"] = right[TUNING_ROWS:].mean()
    if chance is not None:
        row |= {"mean_chance": np.mean(chance), "brier": np.square(chance - right).mean()}
    log.info(f"{case}, {method}: {right.mean():.2%}")
    return row | more


def _consensus(answers: np.ndarray, features: np.ndarray, truth: np.ndarray) -> Iterator[Row]:
    mixed = np.random.default_rng(0).integers(1, 3, len(truth))
    cases: dict[str, Any] = {"one": 1, "one or two": mixed, "two": 2, "three": 3}
    for case, counts in cases.items():
        kept_answers = _first(answers, counts)
        ours, peer = _ours(kept_answers, features), tuned_crowdlab(kept_answers, features, truth)
        yield _scored(case, MAJORITY, ours["label"].to_numpy() == truth)
        yield _scored(case, CLEANLAB, peer.consensus == truth, peer.chance, **peer.settings)
        yield _scored(case, OURS, ours["consensus"].to_numpy() == truth, ours["chance"].to_numpy())
        if case == "two":
            yield from _asked_again(answers, features, truth, ours, peer)


def _asked_again(
    answers: np.ndarray, features: np.ndarray, truth: np.ndarray, ours: pa.Table, peer: Crowdlab
) -> Iterator[Row]:
    """A tenth of the images get their third answer."""
    orders = {
        OURS: np.argsort(ours["ask_again"].fill_null(len(truth)).to_numpy(), kind="stable"),
        f"{OURS}, asked at random": np.random.default_rng(0).permutation(len(truth)),
        CLEANLAB: asking_order(answers[:, :2], peer.probabilities),
    }
    for method, order in orders.items():
        kept_answers = _first(answers, 2 + (np.argsort(order) < ASKED_SHARE * len(truth)))
        if method == CLEANLAB:
            consensus = crowdlab(kept_answers, peer.probabilities, **peer.settings).consensus
        else:
            consensus = _ours(kept_answers, features)["consensus"].to_numpy()
        yield _scored("two, and a tenth asked again", method, consensus == truth)


def simulated_crowd(real: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What each person would say for each of the real answers, and each one's accuracy.

    Good people repeat the real answer. The last ones spoil some of theirs: by guessing, by always
    pressing one key, or by naming the next class.
    """
    random, classes = np.random.default_rng(0), truth.max() + 1
    said = np.repeat(real[None], PEOPLE, axis=0)
    for number, share in enumerate(np.linspace(*FAULT_SHARES, BAD_PEOPLE)):
        faults = random.integers(classes, size=real.shape), number % classes, (real + 1) % classes
        is_spoilt = random.random(real.shape) < share
        said[number - BAD_PEOPLE] = np.where(is_spoilt, faults[number % len(faults)], real)
    return said, (said == truth[:, None]).mean(axis=(1, 2))


def _reliability(real: np.ndarray, features: np.ndarray, truth: np.ndarray) -> Iterator[Row]:
    said, accuracy = simulated_crowd(real, truth)
    rows = np.arange(len(truth))
    drawn = np.argsort(np.random.default_rng(0).random((len(truth), PEOPLE)), axis=1)

    def ranked(quality: np.ndarray) -> Row:
        bad_last = (np.argsort(quality)[:BAD_PEOPLE] >= PEOPLE - BAD_PEOPLE).sum()
        order = spearmanr(quality[-BAD_PEOPLE:], accuracy[-BAD_PEOPLE:]).statistic
        return {"bad_ranked_last": int(bad_last), "rank_correlation_of_bad": order}

    for count in (1, 2, 3):
        case, simulated = f"simulated people, {count} an image", np.full((len(truth), PEOPLE), -1)
        for column, people in enumerate(drawn.T[:count]):
            simulated[rows, people] = said[people, rows, column]
        images, table = check_answers(simulated, features=features)
        table = table.take(np.argsort(table["annotator"].cast(pa.int64())))
        held = (table["low"].to_numpy() <= accuracy) & (accuracy <= table["high"].to_numpy())
        peer = tuned_crowdlab(simulated, features, truth)
        found = {
            MAJORITY: (images["label"].to_numpy(), {}),
            CLEANLAB: (peer.consensus, ranked(peer.annotators) | peer.settings),
            OURS: (
                images["consensus"].to_numpy(),
                ranked(table["reliability"].to_numpy()) | {"intervals_held": held.mean()},
            ),
        }
        for method, (labels, more) in found.items():
            yield {"case": case, "method": method, "accuracy": (labels == truth).mean()} | more


def _plot(rows: list[Row]) -> Figure:
    figure = new_figure(8, 4)
    axes, cases = figure.subplots(), [*dict.fromkeys(row["case"] for row in rows)]
    for method, colour in {MAJORITY: MUTED, CLEANLAB: INK, OURS: ACCENT}.items():
        accuracies = {row["case"]: 100 * row["accuracy"] for row in rows if row["method"] == method}
        axes.plot(
            [*accuracies.values()], [*map(cases.index, accuracies)], "o", color=colour, label=method
        )
    axes.set_yticks(range(len(cases)), cases)
    axes.invert_yaxis()
    axes.set(title="CIFAR-10N, by answers an image", xlabel="Right labels (%)")
    axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def run_annotators_benchmark(data: Path, out: Path) -> pa.Table:
    suite.require_sets(data, "cifar10n")
    out.mkdir(parents=True, exist_ok=True)
    folder = data / "cifar10n"
    clean = pq.read_table(folder / "train20k.parquet", columns=["clean"])["clean"].to_numpy()
    names, truth = np.unique(clean, return_inverse=True)
    columns = pyarrow.csv.read_csv(folder / "three_answers.csv").columns
    answers = np.stack([np.searchsorted(names, column.to_numpy()) for column in columns], axis=1)
    features, last = np.load(folder / "dinov2_small_98px.npy"), slice(-SIMULATED_IMAGES, None)
    rows = [*_consensus(answers, features, truth)]
    rows += _reliability(answers[last], features[last], truth[last])
    return write_results(out / "annotators", rows, _plot(rows), describe_hardware("cpu"), {})
