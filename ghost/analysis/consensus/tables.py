"""The consensus of each image, as users get it."""

import numpy as np
import pyarrow as pa

from ghost.analysis.consensus.outcome import Consensus, rows_to_ask
from ghost.analysis.verdicts import VERDICTS, Verdicts
from ghost.dataset.answers import Answers


def consensus_table(
    consensus: Consensus, answers: Answers, verdicts: Verdicts, labels: np.ndarray, names: pa.Array
) -> pa.Table:
    """It follows the verdicts, which may know of decisions and copies too."""
    rows = np.arange(len(labels))
    is_moved = verdicts.p_suggested > 1 - verdicts.p_wrong
    best = np.where(is_moved, verdicts.suggested, labels)
    chance = np.where(is_moved, verdicts.p_suggested, 1 - verdicts.p_wrong)
    # In a class that is too small for the judges, the answers still speak.
    best = np.where(verdicts.judged, best, consensus.labels)
    chance = np.where(verdicts.judged, chance, consensus.chances.max(axis=1))
    asked, place = rows_to_ask(chance, consensus.gain), np.zeros_like(rows)
    place[asked] = 1 + rows[: len(asked)]
    return pa.table(
        {
            "label": names.take(labels),
            "consensus": names.take(best),
            "chance": chance,
            "verdict": pa.array(VERDICTS).take(verdicts.verdict),
            "answers": answers.totals,
            "agreeing": answers.votes_for(best),
            "ask_again": pa.array(place, mask=place == 0),
        }
    )
