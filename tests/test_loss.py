import pytest
import torch
from kernel_contract import sample
from torch._subclasses import FakeTensorMode

import ghost
from ghost import GhostError

Z, LABELS = sample(4, 3, 8)


@pytest.mark.parametrize("backend", ["auto", "eager"])
@pytest.mark.parametrize("label", [-1, 3, -100])
def test_label_out_of_range(backend, label):
    with pytest.raises(GhostError, match=rf"label {label} \(image 2 .* from 0 to 2"):
        ghost.ghost_loss(Z, torch.tensor([0, 1, label, 2]), backend=backend)


def test_small_integer_labels_with_many_classes():
    z, labels = sample(3, 300, 4)[0], torch.tensor([0, 255, 100])
    assert ghost.ghost_loss(z, labels.to(torch.uint8)) == ghost.ghost_loss(z, labels)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"z": Z[:, :, 0]}, "ghost_bce_loss"),
        ({"z": Z.long()}, "floating-point"),
        ({"z": Z.numpy()}, "ndarray"),
        ({"z": Z[:, :, :0]}, r"\[4, 3, 0\]"),
        ({"z": Z[:, :1]}, "at least 2 classes"),
        ({"labels": LABELS.float()}, "integer tensor"),
        ({"labels": LABELS[:3]}, r"shape \[4\]"),
        ({"labels": torch.eye(3).long()[LABELS]}, "one class index an image"),
        ({"labels": LABELS.tolist()}, "list"),
        ({"labels": LABELS.to("meta")}, "labels are on meta"),
        ({"ghost": LABELS}, "bool tensor"),
        ({"ghost": "no"}, "True, False"),
        ({"ghost": LABELS.bool().to("meta")}, "ghost is on meta"),
        ({"reduction": "max"}, "mean, sum, none"),
        ({"backend": "cuda"}, "auto, eager, cpu, triton"),
    ],
)
def test_bad_arguments(change, message):
    with pytest.raises(GhostError, match=message):
        ghost.ghost_loss(**{"z": Z, "labels": LABELS} | change)


def test_module_passes_its_options_on():
    strict = ghost.GhostLoss(ghost=False, reduction="none")
    assert torch.equal(
        strict(Z, LABELS), ghost.ghost_loss(Z, LABELS, ghost=False, reduction="none")
    )
    assert torch.equal(strict(Z, LABELS, ghost=True), ghost.ghost_loss(Z, LABELS, reduction="none"))
    with pytest.raises(GhostError, match="backend"):
        ghost.GhostLoss(backend="gpu")


def test_head_warns_when_it_has_no_miss_zone(recwarn):
    ghost.HitOrMiss(8, 3, n=4)
    assert not recwarn
    with pytest.warns(UserWarning, match="miss zone"):
        ghost.HitOrMiss(8, 3, n=3)
    with pytest.raises(GhostError, match="num_classes=1"):
        ghost.HitOrMiss(8, 1)


def test_own_loop_learns_and_the_ghost_finds_a_planted_error():
    torch.manual_seed(0)
    truth = torch.arange(200) % 5
    features = torch.randn(5, 12)[truth] + 0.1 * torch.randn(200, 12)
    labels = truth.clone()
    labels[3] = 0
    head, criterion = ghost.HitOrMiss(12, 5), ghost.GhostLoss()
    optimiser = torch.optim.Adam(head.parameters(), lr=0.03)
    for _ in range(150):
        optimiser.zero_grad()
        criterion(head(features), labels, ghost=torch.arange(200) == 3).backward()
        optimiser.step()
    head.eval()
    assert torch.equal(head.predict(features), truth)
    distances = head.distances(features)
    assert distances.shape == (200, 5)
    assert distances[3, 3] < 0.2 < distances[3, 0]


@pytest.mark.filterwarnings("ignore")
def test_a_trace_follows_new_input():
    traced = torch.jit.trace(lambda z: ghost.hom_distance(z), Z)
    assert torch.equal(traced(2 * Z), ghost.hom_distance(2 * Z))


def test_tensors_that_hold_no_data():
    with FakeTensorMode() as mode:
        z, labels = mode.from_tensor(Z), mode.from_tensor(LABELS)
        assert ghost.hom_distance(z).shape == (4, 3)
        assert ghost.ghost_loss(z, labels, validate=False).shape == ()


@pytest.mark.parametrize("kind", ["hit or miss", "logits", "capsules"])
def test_with_two_classes_the_default_loss_pushes_the_other_away(kind):
    loss, outputs = {
        "hit or miss": (ghost.GhostLoss(), torch.full((1, 2, 16), 0.3)),
        "logits": (ghost.ghost_bce_loss, torch.zeros(1, 2)),
        "capsules": (ghost.ghost_margin_loss, torch.full((1, 2), 0.5)),
    }[kind]
    loss(outputs.requires_grad_(), torch.tensor([0])).backward()
    for_label, for_other = outputs.grad[0]
    assert (for_label * for_other < 0).all()
