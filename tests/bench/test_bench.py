from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from audits import audited, clusters, write_source
from scenes import scene

from ghost.bench import (
    check_peers,
    constants,
    detection,
    detection_suite,
    label_noise,
    spot_checks,
    suite,
    training,
)
from ghost.bench.check_scores import copy_scores
from ghost.bench.detection_suite import people_split
from ghost.bench.faults import FLAWS
from ghost.bench.faulty_set import plant
from ghost.bench.ghosts import second_choices
from ghost.bench.planting import plant_random, plant_swaps
from ghost.bench.scale import run_scale_benchmark
from ghost.bench.scores import Finding, scores
from ghost.files.arrow import read_arrow
from ghost.steps.decode import decode
from ghost.training.direct import DirectStep
from ghost.training.step import Step

pytestmark = pytest.mark.slow


def test_scores_by_hand():
    wrong, chance = np.array([1, 0, 1, 0], bool), np.array([0.95, 0.65, 0.35, 0.05])
    row = scores(wrong, Finding(chance, chance > 0.5, chance))
    expected = {"ap": 5 / 6, "auroc": 0.75, "f1": 0.5, "calibration_error": 0.35}
    assert {key: row[key] for key in expected} == pytest.approx(expected)


def test_people_split_when_one_other_class_has_a_fifth_of_the_votes():
    votes = np.array([[0, 10, 0], [8, 2, 0], [1, 1, 8]])
    assert people_split(votes, np.array(["cat", "ant", "dog"])).tolist() == [False, True, False]


def test_a_second_choice_is_the_most_voted_class_but_the_label():
    votes = np.array([[6, 3, 1], [1, 18, 1], [0, 0, 9], [2, 1, 7]])
    named = {"ghost_class": ["bee", "cat", "ant", "bee"], "rival": ["cat", "ant", "ant", "bee"]}
    rows = second_choices(votes, np.array(["ant", "bee", "cat", "cat"]), pa.table(named))
    assert [(row["images"], row["share"]) for row in rows] == [
        (2, 1 / 2),
        (2, 0),
        (3, 2 / 3),
        (3, 1 / 3),
    ]


def test_each_loss_learns_the_given_labels_and_is_scored_on_the_true_ones(monkeypatch):
    monkeypatch.setattr(label_noise, "LENGTHS", [20])
    truth = np.arange(400) % 4
    swapped = np.array([1, 0, 2, 3])[truth]
    rows = list(label_noise.accuracies("swapped", clusters(truth, 0.3), swapped, truth))
    assert [row["share"] for row in rows] == pytest.approx([0.5] * 3, abs=0.05)


@pytest.mark.parametrize(("planter", "changed"), [(plant_random, 10), (plant_swaps, 4)])
def test_planting_changes_just_its_share(tmp_path, planter, changed):
    store = decode(str(write_source(tmp_path, np.arange(100) % 5)[0]), tmp_path / "out")
    truth = planter(store, 0.1, tmp_path / "planted.npz")
    assert (np.load(tmp_path / "planted.npz")["labels"] != truth).sum() == changed


def test_detection_scores_every_method_and_hides_the_truth(tmp_path, monkeypatch):
    def audit(source, folder, features, **columns):
        assert columns == {"label_column": "noisy"}
        audited(source, folder, features, **columns)
        return read_arrow(folder / "audit.arrow")[0]

    monkeypatch.setattr(detection, "audit", audit)
    monkeypatch.setattr(spot_checks, "DRAWS", 5)
    truth = np.arange(200) % 4
    noisy = np.where(np.arange(200) % 13, truth, (truth + 1) % 4)
    source, features = write_source(tmp_path, truth, clusters(truth, 0.6), noisy=noisy)
    shares = {"random": None, "swaps": None}
    table = detection.run_detection_benchmark(
        str(source), tmp_path / "bench", "labels", ["noisy"], shares, features=features
    )
    rows = {row["method"]: row for row in table.to_pylist()}
    assert len(rows) == 6
    assert {row["errors"] for row in rows.values()} == {16}
    assert min(rows[m]["ap"] for m in ("ghost-loss", "cleanlab", "area under the margin")) > 0.95


def test_the_suite_skips_unknown_truths_and_keeps_the_baselines_for_a_second_run(
    tmp_path, monkeypatch
):
    def problems():
        for classes in (2, 3):
            truth = np.arange(120) % classes
            problem = suite._of_features(
                f"{classes} classes", clusters(truth, 0.6), truth
            ).planted()
            unknown = np.flatnonzero(problem.wrong)[0]
            yield replace(problem, truth=np.where(np.arange(120) == unknown, None, truth))

    monkeypatch.setattr(detection_suite, "synthetic_problems", problems)
    monkeypatch.setattr(spot_checks, "DRAWS", 3)
    monkeypatch.setattr(constants, "RANKING", {})
    monkeypatch.setattr(constants, "FLAGS", {})
    first = detection_suite.run_detection_suite(tmp_path, tmp_path / "out")
    ours = [row for row in first.to_pylist() if row["method"] == "ghost-loss"]
    assert [(row["errors"], row["ap"], row["f1"]) for row in ours] == [(5, 1, 1)] * 2
    assert not list(tmp_path.glob("out/detection/*/report.html"))
    monkeypatch.delattr("ghost.bench.baselines.regressions")
    assert detection_suite.run_detection_suite(tmp_path, tmp_path / "out") == first


def test_a_constant_is_chosen_without_the_set_that_it_is_scored_on():
    scorers = [lambda best=best: float(best == constants.F1_SLACK) * best for best in (9, 1, 1)]
    chosen = constants._left_out({(constants, "F1_SLACK"): [1, 9]}, scorers, [0, 0, 0])
    assert chosen == [(0, "1"), (0, "9"), (0, "9")]


def test_each_training_rate_counts_the_images_that_were_really_trained_on(tmp_path, monkeypatch):
    """With a clock that ticks once a loop, a rate is the number of images that it claims."""
    seen, loss = [0], training.ghost_loss

    def tick():
        seen.append(0)
        return len(seen)

    def counted_loss(z, labels, **options):
        seen[-1] += len(labels)
        return loss(z, labels, **options)

    def count_steps(kind):
        take = kind.__call__

        def counted_step(self, rows, rate):
            seen[-1] += rows.numel()
            return take(self, rows, rate)

        monkeypatch.setattr(kind, "__call__", counted_step)

    monkeypatch.setattr(training, "perf_counter", tick)
    monkeypatch.setattr(training, "ghost_loss", counted_loss)
    for kind in (Step, DirectStep):
        count_steps(kind)
    rows = training.run_training_benchmark(tmp_path, "cpu", quick=True).to_pylist()
    assert [row["implementation"] for row in rows] == [training.PLAIN, training.OURS] * 2
    trained = np.reshape(seen[1::2], (2, 2, 2))[:, 1].ravel()  # cases, warm-up or timed, loops
    assert [row["image_seeds_per_second"] for row in rows] == trained.tolist()


def test_every_step_runs_alone_and_is_measured(tmp_path):
    rows = {row["step"]: row for row in run_scale_benchmark(tmp_path, quick=True).to_pylist()}
    assert len(rows) == 14
    assert rows["prepare"]["disk_mb"] == pytest.approx(300 * 384 * 2 / 1e6, rel=0.01)
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".arrow", ".csv", ".png"]


def test_copies_are_scored_by_pairs_and_peers_get_their_best_setting(tmp_path):
    files = [tmp_path / f"{seed}.png" for seed in range(30)]
    for seed, file in enumerate(files):
        scene(seed).save(file)
    planted = plant(tmp_path, files, ["a", "b"] * 15, 1, FLAWS)
    untouched = np.flatnonzero(planted.kinds == "untouched")
    alone = np.setdiff1d(untouched, planted.originals[30:])
    groups = planted.originals.copy()
    groups[30], groups[alone[:3]] = -1, 99
    scored = copy_scores(planted, groups)
    assert (scored["recall"], scored["precision"], scored["resized"]) == (7 / 8, 7 / 10, 0)

    theirs = check_peers.cleanvision(planted, with_flaws=True)
    assert (theirs["resized"], theirs["turned"], theirs["dark"]) == (1, 0, 1)
    features = np.random.default_rng(0).normal(size=(38, 16))[planted.originals]
    assert check_peers.datalab(planted, {"given": features}, with_strangers=False)["recall"] == 1
