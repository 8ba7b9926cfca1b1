"""The rows that belong to none of the classes."""

import numpy as np

from ghost.analysis.beliefs import Beliefs
from ghost.analysis.examples import Examples
from ghost.analysis.strangers import STRANGE_IF_RECOGNISED_FROM, is_stranger, strangeness


def find_no_class(
    beliefs: Beliefs, examples: Examples, is_blank: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's strangeness, and whether it has no class. A blank image never has one."""
    is_blank = np.zeros(len(examples), bool) if is_blank is None else is_blank
    is_usual = examples.is_evidence & ~is_blank
    strange = strangeness(beliefs.isolation, beliefs.misfit, is_usual | ~is_usual.any())
    strange[is_blank] = strange[is_blank].clip(min=0) + STRANGE_IF_RECOGNISED_FROM + 1
    return strange, is_stranger(strange, beliefs.from_image[:, 0] > 0.5) | beliefs.outside
