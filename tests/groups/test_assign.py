import itertools
import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import ghost
from ghost.errors import GhostError
from ghost.groups.assign import assign_distinct, most_confident

CARD = [[0.9, 0.1, 0.0], [0.6, 0.3, 0.1]]


def brute_force(probabilities):
    """The log probability of every possible labelling, best first."""
    items, classes = probabilities.shape
    chosen = (
        probabilities[range(items), list(p)] for p in itertools.permutations(range(classes), items)
    )
    return sorted((np.log(p).sum() for p in chosen if p.all()), reverse=True)


@st.composite
def groups(draw):
    classes = draw(st.integers(1, 6))
    values = st.sampled_from([0.0, 0.25, 0.5, 1.0]) | st.floats(1e-9, 1)
    shape = (draw(st.integers(1, classes)), classes)
    return draw(arrays(np.float64, shape, elements=values, fill=st.nothing()))


@given(groups())
@settings(max_examples=300)
def test_agrees_with_brute_force(probabilities):
    ranked = brute_force(probabilities)
    if not ranked:
        with pytest.raises(GhostError, match="no labelling"):
            assign_distinct(probabilities)
        return
    result = assign_distinct(probabilities)
    chosen = probabilities[range(len(probabilities)), result.labels]
    assert len(set(result.labels)) == len(probabilities)
    assert result.confidence == pytest.approx(chosen.prod(), rel=1e-9, abs=0)
    assert result.log_confidence == pytest.approx(ranked[0], abs=1e-9)
    assert result.margin == pytest.approx(ranked[0] - [*ranked, -math.inf][1], abs=1e-9)


def test_a_batch_equals_its_groups_across_chunks(monkeypatch):
    monkeypatch.setattr("ghost.groups.assign._CHUNK_VALUES", 60)
    batch = np.random.default_rng(0).dirichlet(np.ones(5), (11, 4))
    result = assign_distinct(batch)
    ranked = np.array([brute_force(group)[:2] for group in batch])
    assert result.labels.tolist() == [assign_distinct(group).labels.tolist() for group in batch]
    np.testing.assert_allclose(result.log_confidence, ranked[:, 0])
    np.testing.assert_allclose(result.margin, ranked[:, 0] - ranked[:, 1])


def test_the_surer_item_keeps_the_contested_class():
    result = ghost.assign_distinct(CARD)
    assert result.labels.tolist() == [0, 1]
    assert result.confidence == pytest.approx(0.27)
    assert result.margin == pytest.approx(math.log(3))


def test_the_margin_ignores_later_edits_of_input_and_labels():
    probabilities = np.array(CARD)
    result = assign_distinct(probabilities)
    probabilities[:], result.labels[:] = 1, 2
    assert result.margin == pytest.approx(math.log(3))


def test_a_long_group_of_ties_keeps_its_logarithm_and_has_no_margin():
    rng = np.random.default_rng(0)
    rows, columns = rng.uniform(0.01, 0.1, (2, 200))
    result = assign_distinct(np.outer(rows, columns))
    assert result.confidence == 0
    assert result.log_confidence == pytest.approx(np.log(rows).sum() + np.log(columns).sum())
    assert result.margin == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("shape", [(0, 3, 4), (2, 0, 4)])
def test_nothing_to_label(shape):
    result = assign_distinct(np.ones(shape))
    assert result.labels.shape == shape[:2]
    assert result.confidence.tolist() == [1] * shape[0]
    assert result.margin.tolist() == [math.inf] * shape[0]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (np.nan, "group 2 has NaN at item 1, class 0"),
        (-0.5, "group 2 has the negative value -0.5 at item 1, class 0; pass probabilities"),
        (np.inf, "group 2 has the value inf"),
        (0, "group 2 has no labelling"),
    ],
)
def test_errors_name_the_group(value, message):
    batch = np.full((4, 2, 2), 0.5)
    batch[2, 1] = value
    with pytest.raises(GhostError, match=message):
        assign_distinct(batch)


@pytest.mark.parametrize(
    ("probabilities", "message"),
    [
        (np.ones((3, 2)), "3 items but there are only 2 classes"),
        (np.ones(3), r"not of shape \[3\]"),
        ([[[1, 0]], [[1, 0], [0, 1]]], "different sizes"),
    ],
)
def test_wrong_shapes(probabilities, message):
    with pytest.raises(GhostError, match=message):
        assign_distinct(probabilities)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_tensors_in_give_tensors_out(device):
    import torch

    tensor = torch.tensor(CARD, dtype=torch.bfloat16, device=device, requires_grad=True)
    result = assign_distinct(tensor)
    assert torch.equal(result.labels, torch.tensor([0, 1], device=device))
    assert result.margin.device == tensor.device
    assert result.confidence.item() == pytest.approx(0.27, abs=0.01)
    assert most_confident({"dim": tensor / 2, "sharp": tensor}) == "sharp"


def test_numpy_input_does_not_load_torch():
    code = "import ghost, sys; ghost.assign_distinct([[1]]).margin; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-P", "-c", code], text=True) == "False\n"


def test_the_most_confident_setting_is_judged_under_the_constraint():
    sure_but_clashing = [[0.99, 0.01], [0.99, 0.01]]
    assert most_confident({0: sure_but_clashing, 4: [[0.7, 0.3], [0.4, 0.6]]}) == 4
    with pytest.raises(GhostError, match="same shape"):
        most_confident({0: CARD, 4: sure_but_clashing})
    with pytest.raises(GhostError, match="with setting 4, the group has no labelling"):
        most_confident({0: sure_but_clashing, 4: [[1, 0], [1, 0]]})
