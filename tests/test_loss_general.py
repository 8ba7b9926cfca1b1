import math

import pytest
import torch
from kernel_contract import sample
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close

import ghost
from ghost import GhostError
from ghost.kernels.loss import reference

LOGITS = sample(12, 5, 1, torch.float64)[0][:, :, 0]
LABELS = torch.arange(12) % 5


def with_gradient(loss, values, *arguments, **options):
    values = values.clone().requires_grad_()
    result = loss(values, *arguments, **options)
    return result.detach(), torch.autograd.grad(result.sum(), values)[0]


@pytest.mark.parametrize("ghosts", [True, False, LABELS > 1])
def test_hit_or_miss_is_a_special_case(ghosts):
    def general(z):
        terms = (reference.label_loss, reference.other_loss)
        p = ghost.hom_distance(z)
        return ghost.general_ghost_loss(p, LABELS, *terms, significant="low", ghost=ghosts)

    z = sample(12, 5, 16)[0]
    assert_close(
        with_gradient(general, z), with_gradient(ghost.ghost_loss, z, LABELS, ghost=ghosts)
    )


@pytest.mark.parametrize("ghosts", [True, False])
def test_bce_is_pytorchs_without_the_highest_other_logit(ghosts):
    weights = torch.tensor([1.0, 0.0, 2.0, 0.5, 30.0]).double()
    targets = F.one_hot(LABELS, 5).double()
    spared = F.one_hot((LOGITS - 1e9 * targets).argmax(1), 5) * ghosts

    def expected(logits):
        weight = weights * (1 - spared)
        return F.binary_cross_entropy_with_logits(logits, targets, weight, reduction="sum") / 12

    options = {"class_weights": weights.tolist(), "ghost": ghosts}
    actual = with_gradient(ghost.ghost_bce_loss, LOGITS, LABELS, **options)
    assert_close(actual, with_gradient(expected, LOGITS))


def test_margin_loss_worked_example():
    lengths, labels = torch.tensor([[0.6, 0.8, 0.3, 0.0]]), torch.tensor([0])
    capsules = lengths[:, :, None] * torch.tensor([0.6, -0.8])
    loss, gradient = with_gradient(ghost.ghost_margin_loss, capsules, labels)
    assert loss.item() == pytest.approx(0.3**2 + 0.5 * 0.2**2)
    assert gradient[0, :, 0].sign().tolist() == [-1, 0, 1, 0]
    strict = ghost.ghost_margin_loss(lengths, labels, ghost=False, margins=(0.2, 1), other_weight=2)
    assert strict.item() == pytest.approx(0.4**2 + 2 * (0.6**2 + 0.1**2))


def test_a_tie_makes_the_lowest_index_the_ghost():
    gradient = with_gradient(ghost.ghost_bce_loss, torch.ones(2, 3), torch.tensor([0, 1]))[1]
    assert gradient.sign().tolist() == [[-1, 0, 1], [0, -1, 1]]


def test_terms_may_be_infinite_where_they_do_not_count():
    terms = (lambda y: -y.log(), lambda y: -(1 - y).log())
    probabilities = torch.tensor([[1.0, 1.0, 0.0, 0.5]])
    loss, gradient = with_gradient(ghost.general_ghost_loss, probabilities, LABELS[:1], *terms)
    assert loss.item() == pytest.approx(math.log(2))
    assert gradient.tolist() == [[-1, 0, 1, 2]]


def test_nan_in_any_class_and_unchecked_bad_labels_give_nan():
    logits = torch.tensor([0.0, 3.0, 1.0]).repeat(5, 1)
    logits[range(3), range(3)] = torch.nan
    labels = torch.tensor([0, 0, 0, 3, 0])
    losses = ghost.ghost_bce_loss(logits, labels, reduction="none", validate=False)
    assert losses.isnan().tolist() == [True] * 4 + [False]


def test_half_precision_gives_an_fp32_loss():
    logits = LOGITS.bfloat16()
    assert_close(ghost.ghost_bce_loss(logits, LABELS), ghost.ghost_bce_loss(logits.float(), LABELS))


def test_compiles_as_one_graph():
    compiled = torch.compile(ghost.ghost_bce_loss, fullgraph=True, backend="aot_eager")
    options = {"class_weights": torch.arange(5.0)}
    expected = with_gradient(ghost.ghost_bce_loss, LOGITS, LABELS, **options)
    assert_close(with_gradient(compiled, LOGITS, LABELS, **options), expected)


@pytest.mark.parametrize(
    "terms",
    [
        (F.cross_entropy,),
        (nn.CrossEntropyLoss(),),
        (nn.CrossEntropyLoss(), F.softplus),
        (F.nll_loss, F.nll_loss),
        (lambda y: -y.log_softmax(1), None),
        (lambda y: -y.log_softmax(1), torch.zeros_like),
    ],
)
def test_softmax_cross_entropy_is_refused(terms):
    with pytest.raises(GhostError, match=r"nothing under softmax cross-entropy.*ghost_bce_loss"):
        with_gradient(ghost.general_ghost_loss, LOGITS, LABELS, *terms)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"predictions": LOGITS[:, :, None]}, r"\[images, classes\]"),
        ({"labels": LABELS + 1}, "label 5"),
        ({"label_loss": torch.sum}, "label_loss must return one loss for each"),
        ({"other_loss": "bce"}, "other_loss must be a function"),
        ({"significant": "max"}, "high or low"),
        ({"class_weights": [1, 2]}, "each of the 5 classes"),
        ({"class_weights": [1, 1, 1, 1, -1]}, "not negative"),
        ({"class_weights": [1, 1, 1, 1, math.inf]}, "finite"),
    ],
)
def test_bad_arguments(change, message):
    terms = {"label_loss": torch.neg, "other_loss": torch.exp}
    with pytest.raises(GhostError, match=message):
        ghost.general_ghost_loss(**{"predictions": LOGITS, "labels": LABELS} | terms | change)


def test_margins_in_the_wrong_order():
    with pytest.raises(GhostError, match=r"\(low, high\)"):
        ghost.ghost_margin_loss(LOGITS, LABELS, margins=(0.9, 0.1))
