"""Find the wrong labels, ambiguous images and overlapping classes of an image data set."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ghost.errors import GhostError
from ghost.version import __version__ as __version__

if TYPE_CHECKING:
    from ghost.api.apply import apply
    from ghost.api.audit import audit
    from ghost.api.check_answers import check_answers
    from ghost.api.check_labels import check_labels, error_bounds
    from ghost.api.embed import embed
    from ghost.api.image_checks import find_copies, find_flaws
    from ghost.api.probabilities import class_probabilities
    from ghost.api.report import report
    from ghost.api.sample import sample
    from ghost.api.split import split
    from ghost.general_loss import general_ghost_loss, ghost_bce_loss, ghost_margin_loss
    from ghost.groups.assign import assign_distinct
    from ghost.kernels import ghost_loss, hom_distance
    from ghost.loss import GhostLoss, HitOrMiss

__all__ = [
    "GhostError",
    "GhostLoss",
    "HitOrMiss",
    "apply",
    "assign_distinct",
    "audit",
    "check_answers",
    "check_labels",
    "class_probabilities",
    "embed",
    "error_bounds",
    "find_copies",
    "find_flaws",
    "general_ghost_loss",
    "ghost_bce_loss",
    "ghost_loss",
    "ghost_margin_loss",
    "hom_distance",
    "report",
    "sample",
    "split",
]

# Imported on first use, so that the command starts without loading torch.
_HOMES = {
    "GhostLoss": "ghost.loss",
    "HitOrMiss": "ghost.loss",
    "apply": "ghost.api.apply",
    "check_answers": "ghost.api.check_answers",
    "check_labels": "ghost.api.check_labels",
    "error_bounds": "ghost.api.check_labels",
    "sample": "ghost.api.sample",
    "embed": "ghost.api.embed",
    "find_copies": "ghost.api.image_checks",
    "find_flaws": "ghost.api.image_checks",
    "assign_distinct": "ghost.groups.assign",
    "audit": "ghost.api.audit",
    "report": "ghost.api.report",
    "class_probabilities": "ghost.api.probabilities",
    "general_ghost_loss": "ghost.general_loss",
    "ghost_bce_loss": "ghost.general_loss",
    "ghost_loss": "ghost.kernels",
    "ghost_margin_loss": "ghost.general_loss",
    "hom_distance": "ghost.kernels",
    "split": "ghost.api.split",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ghost' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
