"""The list of formats, and the choice among them."""

from ghost.dataset.columns import ReadOptions
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.formats.answers.forms import LabelStudioExport
from ghost.formats.base import Format
from ghost.formats.boxes.detection import BOX_FORMATS
from ghost.formats.folder import ClassFolders
from ghost.formats.mask_folders import MaskFolders
from ghost.formats.match import Match, Sureness
from ghost.formats.npz import Npz
from ghost.formats.official import BuiltinSet
from ghost.formats.shards import Shards
from ghost.formats.table import Tables
from ghost.formats.tree import Folder
from ghost.formats.webdataset import WebDataset

FORMATS: tuple[Format, ...] = (
    BuiltinSet(),
    ClassFolders(),
    MaskFolders(),
    Tables(),
    Shards(),
    LabelStudioExport(),
    WebDataset(),
    Npz(),
    *BOX_FORMATS,
)
Candidate = tuple[Format, Match]


def candidates(tree: Folder, options: ReadOptions) -> list[Candidate]:
    """Every format that could read the tree, the surest first."""
    found = [(form, match) for form in FORMATS if (match := form.detect(tree, options))]
    return sorted(found, key=lambda candidate: -candidate[1].sureness)


def winner(found: list[Candidate], options: ReadOptions) -> Candidate:
    """The candidate that explains the source best, if it leaves no annotations unexplained."""
    surest = [(form, match) for form, match in found if match.sureness == found[0][1].sureness]
    best = [
        (form, match)
        for form, match in surest
        if not any(_explains(other, match) and not _explains(match, other) for _, other in surest)
    ] or surest
    (form, match), path = best[0], found[0][1].tree.path
    if len(best) > 1:
        readings = "; or as ".join(f"{_described(*tied)}: {tied[1].remedy}" for tied in best)
        raise GhostError(f"{path} can be read in {len(best)} ways. As {readings}")
    if options.class_level:  # the user has said where the labels are
        return form, match
    for other_form, other in found:
        if other.sureness >= Sureness.LIKELY and (passed_over := _unexplained(match, other)):
            raise GhostError(
                f"{path} would be read as {_described(form, match)}, which passes over "
                f"{quoted(passed_over, 3)}. To read that as {other_form.name}, {other.remedy}; "
                f"to read {form.name} alone, {match.remedy}"
            )
    return form, match


def _unexplained(match: Match, other: Match) -> list[str]:
    known = {*match.files, *match.explains}
    return [file for file in other.files if file not in known]


def _explains(match: Match, other: Match) -> bool:
    return bool(other.files) and not _unexplained(match, other)


def _described(form: Format, match: Match) -> str:
    return f"{form.name} ({quoted(match.files, 2)})" if match.files else form.name
