"""Find the wrong labels, ambiguous images and overlapping classes of an image data set."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ghost.errors import GhostError

if TYPE_CHECKING:
    from ghost.analysis.check import check_labels
    from ghost.features.embed import embed
    from ghost.fix.apply import apply
    from ghost.general_loss import general_ghost_loss, ghost_bce_loss, ghost_margin_loss
    from ghost.groups.assign import assign_distinct
    from ghost.kernels import ghost_loss, hom_distance
    from ghost.launcher import audit
    from ghost.loss import GhostLoss, HitOrMiss
    from ghost.stages.alone import find_copies, find_flaws
    from ghost.stages.probabilities import class_probabilities

__version__ = "0.1.0"
__all__ = [
    "GhostError",
    "GhostLoss",
    "HitOrMiss",
    "apply",
    "assign_distinct",
    "audit",
    "check_labels",
    "class_probabilities",
    "embed",
    "find_copies",
    "find_flaws",
    "general_ghost_loss",
    "ghost_bce_loss",
    "ghost_loss",
    "ghost_margin_loss",
    "hom_distance",
]

# Imported on first use, so that the command starts without loading torch.
_HOMES = {
    "GhostLoss": "ghost.loss",
    "HitOrMiss": "ghost.loss",
    "apply": "ghost.fix.apply",
    "check_labels": "ghost.analysis.check",
    "embed": "ghost.features.embed",
    "find_copies": "ghost.stages.alone",
    "find_flaws": "ghost.stages.alone",
    "assign_distinct": "ghost.groups.assign",
    "audit": "ghost.launcher",
    "class_probabilities": "ghost.stages.probabilities",
    "general_ghost_loss": "ghost.general_loss",
    "ghost_bce_loss": "ghost.general_loss",
    "ghost_loss": "ghost.kernels",
    "ghost_margin_loss": "ghost.general_loss",
    "hom_distance": "ghost.kernels",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ghost' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
