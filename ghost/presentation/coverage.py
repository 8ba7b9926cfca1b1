"""What an audit has looked for and not found, and what it has not checked."""

from collections.abc import Mapping, Sequence
from typing import Any

from ghost.presentation.proposal_findings import are_masks, names_of
from ghost.progress import counted
from ghost.results.proposals import BOX_KINDS, MASK_KINDS
from ghost.results.summary import rows_in

CHECKS = {
    "labels": "wrong labels",
    "copies": "copies",
    "related": "related images",
    "flaws": "flaws",
    "strangers": "images of no class",
}


def judged_rows(summary: Mapping[str, Any]) -> int:
    """Return how many rows have a verdict."""
    return rows_in(summary) - summary["verdicts"].get("not_judged", 0)


def clean_checks(summary: Mapping[str, Any], checked: Sequence[str], found: set[str]) -> list[str]:
    """Return the names of what was looked for, and is no kind of problem that was `found`."""
    # That no label looks wrong does not show that none is. The verdict speaks of that.
    is_clean = {
        "copies": "copies" in checked and not summary["copies"]["groups"],
        "copies under different labels": "copies" in checked and "conflicts" not in found,
        "leaks": "copies" in checked and summary["leaks"] and not found & {"leaks", "together"},
        "related images across splits": "related" in checked
        and summary["leaks"]
        and "related" not in found,
        "flaws": "flaws" in checked and "flaws" not in found,
        "images of no class": "strangers" in checked
        and judged_rows(summary)
        and "strangers" not in found,
    }
    if is_clean["copies"]:
        del is_clean["copies under different labels"]
    parts = summary.get("proposals", {}).items()
    unfound = [kind for kind, part in parts if kind not in found and not part["found_wrong"]]
    return [*names_of(unfound), *(name for name, is_so in is_clean.items() if is_so)]


def not_checked(summary: Mapping[str, Any], checked: Sequence[str], noun: str) -> list[str]:
    """Return the names of what was not looked for, or only in part."""
    unjudged = rows_in(summary) - judged_rows(summary) if "labels" in checked else 0
    skipped = summary.get("skipped", 0)
    unlearnt = len(summary.get("unlearnt_tags", ()))
    others = {
        f"{counted(unlearnt, 'tag')} (not learnt)": unlearnt,
        f"{counted(unjudged, 'label')} (too little evidence)": unjudged,
        f"{counted(skipped, 'input')} (skipped.csv)": skipped,
        "leaks (no val or test split)": "copies" in checked and not summary["leaks"],
    }
    expected = BOX_KINDS if noun == "boxes" else MASK_KINDS * are_masks(summary)
    absent = names_of([kind for kind in expected if kind not in summary.get("proposals", ())])
    irrelevant = ("labels", "strangers") * are_masks(summary)
    absent += [name for check, name in CHECKS.items() if check not in (*checked, *irrelevant)]
    return absent + [name for name, applies in others.items() if applies]
