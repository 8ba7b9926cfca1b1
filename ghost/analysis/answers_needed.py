"""How large a spot check must be to tell whether a set is within a limit."""

import numpy as np

from ghost.analysis.estimates import Assessment
from ghost.analysis.spot_check import (
    FEWEST,
    Stratum,
    asking_order,
    confidence_interval,
    covers,
    tally,
)

GROWTH = 1.1


def answers_needed(assessment: Assessment, splits: list[int], limit: float) -> tuple[int, int]:
    """The further answers that should tell, and the fewest that could show no more than `limit`.

    The first supposes that they come out as `p_wrong` expects, and the second that none of them
    finds a wrong label.
    """
    return answers_for(
        assessment.strata_of(splits),
        assessment.is_decided,
        assessment.is_wrong,
        assessment.chances.p_wrong,
        limit,
    )


def answers_for(
    strata: list[Stratum],
    is_decided: np.ndarray,
    is_wrong: np.ndarray,
    p_wrong: np.ndarray,
    limit: float,
) -> tuple[int, int]:
    """Return the same two numbers for any strata, of labels or of proposals."""
    waiting = asking_order(strata)
    waiting = waiting[~is_decided[waiting]]

    def fewest(chances: np.ndarray, may_be_over: bool) -> int:
        size = FEWEST
        while size < len(waiting):
            is_asked = is_decided.copy()
            is_asked[waiting[:size]] = True
            wrong = np.where(is_decided, is_wrong, chances * is_asked)
            counts = tally(strata, is_asked, wrong)
            if covers(counts):
                low, high = confidence_interval(counts)[1]
                if high <= limit or (may_be_over and low > limit):
                    return size
            size = int(np.ceil(size * GROWTH / 10)) * 10
        return len(waiting)

    return fewest(p_wrong, True), fewest(np.zeros(len(p_wrong)), False)
