import numpy as np
import pytest
from audits import clusters
from crowds import answered

pytest.importorskip("cleanlab")

from ghost.bench.annotators import BAD_PEOPLE, simulated_crowd
from ghost.bench.annotators_peers import tuned_crowdlab

TRUTH = np.arange(200) % 4
ANSWERS = answered(TRUTH, [0.9, 0.9, 0.6], 4)


def test_only_the_last_simulated_people_spoil_the_real_answers():
    said, accuracy = simulated_crowd(ANSWERS, TRUTH)
    assert (said[:-BAD_PEOPLE] == ANSWERS).all()
    assert accuracy[-BAD_PEOPLE:].max() < accuracy[0] - 0.05


@pytest.mark.parametrize("is_single", [False, True])
def test_cleanlab_is_used_well_enough_to_find_the_bad_annotator(is_single):
    is_left_out = is_single & (np.arange(200)[:, None] % 3 != np.arange(3))
    found = tuned_crowdlab(np.where(is_left_out, -1, ANSWERS), clusters(TRUTH), TRUTH)
    assert (found.consensus == TRUTH).mean() > 0.95
    assert found.annotators.argmin() == 2
