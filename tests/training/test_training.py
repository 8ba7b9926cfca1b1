from dataclasses import replace

import numpy as np
import pytest
import torch
from audits import clusters

from ghost import GhostError, ghost_loss
from ghost.kernels.build import best_arithmetic
from ghost.models.network import RECONSTRUCTION_WEIGHT, seeded_network
from ghost.models.stack import stack
from ghost.training.data import Data, Member
from ghost.training.epochs import saved_epochs
from ghost.training.graph import checked
from ghost.training.loop import Trainer
from ghost.training.recipe import FIT_WITHIN, QUICK_HEAD, Recipe
from ghost.training.scoring import score
from ghost.training.step import Step

CPU = torch.device("cpu")
LABELS = np.arange(300) % 4
DATA = Data(clusters(LABELS).astype(np.float16), LABELS, 4, CPU)
ROWS = np.arange(300)


@pytest.fixture
def stacking(monkeypatch):
    """As on a GPU, or without a compiler."""
    monkeypatch.setattr("ghost.training.loop.compiled_layers", lambda _: None)


def distances(seeds, recipe=QUICK_HEAD, data=DATA, **options):
    members = [Member(f"seed_{seed}", seed, ROWS, ROWS) for seed in seeds]
    return {
        member.seed: scores.label_distance
        for trained in Trainer(data, recipe, 300, **options).train(members)
        for member, scores in zip(trained.members, score(trained, data), strict=True)
    }


def test_a_step_is_adamw_on_the_reference_loss_and_the_decoders():
    images = np.random.default_rng(0).integers(0, 255, (16, 28, 28, 1), np.uint8)
    data, recipe = Data(images, LABELS[:16], 4, CPU), Recipe("small", 1, 0.001, 0.5, decoder=True)
    first, second, reference = (seeded_network(s, "small", data.shape, 4, True) for s in (0, 1, 1))
    stacked = stack([first, second]).to(memory_format=torch.channels_last)
    step, rows = Step(stacked, data, recipe, 2), torch.arange(16).view(8, 2)
    step(rows, 0.001)

    inputs, labels = data.inputs(rows[:, 1:]), data.labels[rows[:, 1:]]
    z = reference(inputs)
    error = torch.nn.functional.mse_loss(reference.reconstruct(z, labels), inputs.flatten(1))
    (ghost_loss(z, labels[:, 0], backend="eager") + RECONSTRUCTION_WEIGHT * error).backward()
    trained = [p for name, p in reference.named_parameters() if name != "head.0.bias"]
    for ours, moment, theirs in zip(step.parameters, step.first_moments, trained, strict=True):
        torch.testing.assert_close(moment.chunk(2)[1], 0.1 * theirs.grad, atol=2e-6, rtol=1e-3)
        torch.optim.AdamW([theirs], 0.001, weight_decay=0.5 * (theirs.dim() > 1)).step()
        clear = theirs.grad.abs() > 1e-4  # Adam blows rounding noise up to a whole step
        torch.testing.assert_close(ours.chunk(2)[1][clear], theirs[clear], atol=1e-6, rtol=0)


def test_a_seed_repeats_and_seeds_differ():
    first, again = distances([0, 1]), distances([0, 1])
    assert (first[0] == again[0]).all()
    assert np.abs(first[0] - first[1]).max() > 0.05


@pytest.mark.parametrize("seeds", [[0, 2], [0, 2, 5]])
def test_a_seed_does_not_depend_on_its_companions(seeds, stacking):
    labels = LABELS % 3  # the stack's width then leaves a remainder in vectorised loops
    data = Data(clusters(labels).astype(np.float16), labels, 3, CPU)
    np.testing.assert_array_equal(distances([2], data=data)[2], distances(seeds, data=data)[2])


@pytest.mark.skipif(best_arithmetic() == "float32", reason="needs a CPU with bfloat16")
def test_heads_learn_the_same_in_bfloat16(monkeypatch):
    rounded = distances([0])
    monkeypatch.setattr("ghost.training.loop.best_arithmetic", lambda: "float32")
    exact = distances([0, 1])
    rounding = np.abs(rounded[0] - exact[0]).mean()
    assert 0 < rounding < 0.2 * np.abs(exact[1] - exact[0]).mean()


class Killed(Exception):
    pass


def interrupted(folder):
    def die_after_two_epochs():
        if saved_epochs(folder / "seed_0.checkpoint") == 2:
            raise Killed

    with pytest.raises(Killed):
        distances(
            [0, 1], checkpoints=folder, checkpoint_seconds=0, after_epoch=die_after_two_epochs
        )


def test_a_lone_seed_resumes_as_an_unbroken_one(tmp_path):
    interrupted(tmp_path)
    assert (distances([0], checkpoints=tmp_path)[0] == distances([0])[0]).all()


def test_a_resumed_stack_ends_as_an_unbroken_one(tmp_path, stacking):
    interrupted(tmp_path)
    epochs = []
    resumed = distances([0, 1], checkpoints=tmp_path, after_epoch=lambda: epochs.append(1))
    assert len(epochs) == QUICK_HEAD.epochs - 2
    assert (resumed[1] == distances([0, 1])[1]).all()


def test_a_damaged_checkpoint_costs_only_its_own_seed(tmp_path, capsys, stacking):
    interrupted(tmp_path)
    damaged = tmp_path / "seed_1.checkpoint"
    damaged.write_bytes(damaged.read_bytes()[:-9])
    resumed = distances([0, 1], checkpoints=tmp_path)
    assert capsys.readouterr().out == "Resuming seed_0 after epoch 2\n"
    for seed, unbroken in distances([0, 1]).items():
        np.testing.assert_allclose(resumed[seed], unbroken, atol=1e-3)


def test_another_job_may_delete_a_checkpoint_while_progress_reads_it(tmp_path, monkeypatch):
    interrupted(tmp_path)
    path, reopen = tmp_path / "seed_0.checkpoint", torch.UntypedStorage.from_file

    def too_late(*args, **kwargs):
        path.unlink()
        return reopen(*args, **kwargs)

    monkeypatch.setattr(torch.UntypedStorage, "from_file", too_late)
    assert saved_epochs(path) == 2


def test_a_nan_loss_names_the_seed():
    with pytest.raises(GhostError, match="loss of seed_3 became NaN in epoch"):
        distances([3], replace(QUICK_HEAD, learning_rate=1e30))


def test_only_the_nearest_classes_are_kept():
    data = Data(DATA.values.numpy(), np.arange(300) % 50, 50, CPU)
    [trained] = Trainer(data, QUICK_HEAD, 300).train([Member("a", 0, ROWS, ROWS[::7])])
    [scores] = score(trained, data)
    assert scores.nearest_distances.shape == (43, 32)
    nearest = np.minimum(scores.label_distance, scores.ghost_distance)
    np.testing.assert_allclose(scores.distances(np.arange(43), 50).min(1), nearest, atol=1e-3)
    assert (scores.ghost_class != data.labels.numpy()[::7]).all()


def fails(step, rows):
    raise RuntimeError("capture failed")


@pytest.mark.parametrize(
    ("build", "mode"),
    [
        (lambda step, rows: step.__call__, "cuda graph"),
        (lambda step, frozen: lambda rows, rate: step(frozen, rate), "plain"),
        (lambda step, rows: lambda rows, rate: step(rows, 0.0), "plain"),
        (lambda step, rows: lambda rows, rate: step(rows, float("nan")), "plain"),
        (fails, "plain"),
    ],
)
def test_a_fast_step_is_used_only_if_it_matches_the_plain_one(build, mode, capsys):
    step = Step(seeded_network(0, "head", DATA.shape, 4, False), DATA, QUICK_HEAD, 1)
    before = [tensor.clone() for tensor in step.state()]
    assert checked(step, torch.arange(64)[:, None], build)[1] == mode
    assert ("Warning" in capsys.readouterr().err) == (mode == "plain")
    assert all(map(torch.equal, before, step.state()))


def test_a_seed_trains_on_until_it_fits_whichever_others_it_is_stacked_with(stacking):
    labels = np.arange(256) % 16
    values = np.random.default_rng(0).normal(np.eye(16)[labels] * 4).astype(np.float32)
    data, rows = Data(values, labels, 16, torch.device("cpu")), np.arange(256)
    recipe = Recipe("head", epochs=8, learning_rate=0.01, batch_size=32)

    def endings(seeds, cycles):
        trainer = Trainer(data, recipe, 256, cycles=cycles)
        runs = trainer.train([Member(str(seed), seed, rows, rows) for seed in seeds])
        return {
            seeds[i]: (run.notes["epochs"], fit) for run in runs for i, fit in run.finished.items()
        }

    short, long = endings([0, 1], 1), endings([0, 1], 3)
    assert short[1][0] == 8 and short[1][1] > FIT_WITHIN >= long[1][1]
    assert long[1][0] == endings([1], 3)[1][0] > 8
