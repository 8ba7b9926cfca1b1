"""Missing and loose boxes and wrong masks in plain words, from summary.json."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ghost.presentation.findings import listed
from ghost.progress import counted
from ghost.results.proposal_decisions import ABOUT_A_BOX, WHOLE_MASK_KINDS
from ghost.results.proposals import BOX_KINDS, MASK_KINDS


class Words(NamedTuple):
    """For one kind of proposal."""

    one: str
    several: str
    fault: str  # after 'seems to' or 'seem to'
    name: str  # in a list of what was checked
    step: str


_DECIDE = "Accept, nudge or reject each, on the page or in issues.csv."
_REDRAW = "Look at each on the page; draw the mask again, or drop the image."
WORDS = {
    "missing_box": Words("object", "objects", "have no box", "missing boxes", _DECIDE),
    "loose_box": Words("box", "boxes", "fit the object badly", "loose boxes", _DECIDE),
    "background_box": Words(
        *("box", "boxes", "hold no object", "boxes on background"),
        "Accept each to remove the box, or reject it, on the page or in issues.csv.",
    ),
    "wrong_region": Words(
        *("region", "regions", "have the wrong class", "wrong regions"),
        "Accept each to repaint it, or reject it, on the page or in issues.csv.",
    ),
    "shifted_mask": Words("mask", "masks", "be shifted", "shifted masks", _REDRAW),
    "other_mask": Words("mask", "masks", "be of another image", "masks of other images", _REDRAW),
    "mask_size": Words(
        *("mask", "masks", "have another size than the image", "masks of another size"),
        "Save each again at its image's size, or drop the image.",
    ),
    "unknown_colours": Words(
        *("mask", "masks", "have colours of no class", "unknown colours"),
        "Add the colours to the table of classes, or save the masks again without loss.",
    ),
    "no_mask": Words(
        "image", "images", "have no mask", "images with no mask", "Draw them, or drop the images."
    ),
}


def not_counted(figures: Mapping[str, Any]) -> str:
    """Return what every count of proposals leaves out, with a hint of its size for boxes."""
    text = "Faults that were never proposed are not counted"
    if (share := figures.get("found_share")) is None:
        return f"{text}."
    return f"{text}; held out, the audit found {share:.0%} of the boxes that are there."


def seen(kind: str, count: int, is_known: bool = False) -> str:
    """Return such words as '3 boxes seem to hold no object'."""
    words = WORDS[kind]
    verb, rest = words.fault.split(" ", 1)
    known = {"have": ("has", "have"), "be": ("is", "are")}.get(verb, (f"{verb}s", verb))
    verbs = known if is_known else (f"seems to {verb}", f"seem to {verb}")
    return f"{count:,} {words.one if count == 1 else words.several} {verbs[count != 1]} {rest}"


def is_settled(part: Mapping[str, Any]) -> bool:
    """Return whether the count of a kind is a fact, or rests on a spot check.

    Answers that found no fault say nothing sure of the proposals that are still listed.
    """
    low, high = part["interval"]
    is_counted = part["spot_checked"] and (round(part["estimated_wrong"]) or not part["listed"])
    return bool(is_counted) or low == high


def count_of(part: Mapping[str, Any]) -> int:
    """Return how many faults to speak of: the estimate if it is known, or else the listed."""
    return round(part["estimated_wrong"]) if is_settled(part) else part["listed"]


def headline_of(kind: str, part: Mapping[str, Any]) -> str:
    """Return how many faults of a kind there are, as surely as is known."""
    low, high = part["interval"]
    if not is_settled(part):
        is_plain = kind in WHOLE_MASK_KINDS or part["listed"] == 1
        where = "" if is_plain else f", in {counted(part['in_images'], 'image')}"
        return seen(kind, part["listed"]) + where
    known = seen(kind, count_of(part), is_known=True)
    return known if low == high else f"about {known} ({low:,} to {high:,}, by a spot check)"


def names_of(kinds: Sequence[str]) -> list[str]:
    """Return the names of these kinds for a list, with one name for all of a family."""
    families = {"missing or loose boxes": BOX_KINDS, "wrong masks": MASK_KINDS}
    families["masks that are wrong as a whole"] = WHOLE_MASK_KINDS
    names, left = list[str](), list(kinds)
    for name, family in families.items():
        if set(family) <= set(left):
            names, left = [*names, name], [kind for kind in left if kind not in family]
    return [*(WORDS[kind].name for kind in left), *names]


def are_masks(summary: Mapping[str, Any]) -> bool:
    """Return whether the audit's rows are images with masks."""
    return summary.get("task") == "masks"


def masks_sentence(summary: Mapping[str, Any]) -> str:
    """Return how many images have a wrong mask."""
    part, images = summary["wrong_masks"], summary["images"]
    (low, high), still = part["interval"], "still " * bool(part["found_wrong"])
    if not high:
        return f"None of {images:,} masks is {still}wrong, as far as can be seen."
    if low == high:
        return (
            f"{low:,} of {images:,} images {still}have a wrong mask or none ({low / images:.1%})."
        )
    between = (
        f"Between {low:,} and {high:,} of {images:,} images {still}have a wrong mask "
        f"({low / images:.1%} to {high / images:.1%})"
    )
    if part["spot_checked"]:
        return (
            f"{between}, most likely {part['estimated_wrong']:,.0f}, by a spot check of "
            f"{counted(part['spot_checked'], 'answer')}."
        )
    return f"{between}; the images alone cannot tell, but a spot check can."


def proposal_findings(summary: Mapping[str, Any]) -> list[str]:
    """Return the sentences on proposals, in the order in which to read them."""
    parts = summary.get("proposals", {})
    sentences = [masks_sentence(summary)] if "wrong_masks" in summary else []
    sentences += [_sentence(kind, part) for kind, part in parts.items() if count_of(part)]
    if parts:
        unasked = any(not is_settled(part) for part in parts.values())
        sentences.append(
            f"Looked for: {', '.join(WORDS[kind].name for kind in parts)}. "
            f"{not_counted(summary['proposal_figures'])} The audit learns from this set's "
            "own annotations, so it may miss what they leave out everywhere."
            + " No chance of a proposal is vouched for before a spot check: ghost sample DIR."
            * unasked
        )
    return [*sentences, *summary.get("proposal_remarks", ())]


def _sentence(kind: str, part: Mapping[str, Any]) -> str:
    text, high = headline_of(kind, part), part["interval"][1]
    if not is_settled(part) and high > part["listed"]:
        text += f"; with the less likely proposals, there may be up to {high:,}"
    classes = [f"{count:,} {name}" for name, count in part["listed_by_class"].items()]
    role = "labelled" if kind in ABOUT_A_BOX else "proposed as"
    by_class = f" Those in issues.csv are {role}: {listed(classes)}." * bool(classes)
    return f"{text[0].upper()}{text[1:]}.{by_class}"
