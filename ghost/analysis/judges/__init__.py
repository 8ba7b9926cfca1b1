"""The judges. To add one, write a `Judge` in a file here and list it."""

from ghost.analysis.judges.base import Judge, JudgeInputs
from ghost.analysis.judges.discriminant import Discriminant
from ghost.analysis.judges.logistic import Logistic
from ghost.analysis.judges.names import Names
from ghost.analysis.judges.neighbours import Neighbours
from ghost.analysis.judges.networks import Networks
from ghost.analysis.judges.probabilities import Probabilities
from ghost.analysis.judges.ridge import Ridge

__all__ = ["JUDGES", "Judge", "JudgeInputs"]

JUDGES: tuple[type[Judge], ...] = (
    Neighbours,
    Ridge,
    Discriminant,
    Logistic,
    Networks,
    Probabilities,
    Names,
)
