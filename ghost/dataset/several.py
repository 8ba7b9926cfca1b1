"""Recognising a stray cell with several labels, in a set of classes."""

import re

from ghost.dataset.columns import ReadOptions

SEVERAL_LABELS = "several labels on one image, in a set of classes (--task tags reads tags)"
_LIST = re.compile(r"""\s*(\[\s*(["'].*["']|\d+)\s*,.*\]|\{\s*"choices".*,.*\})\s*""", re.DOTALL)
_FEWEST_SPACED = 3  # "Orange Juice" may well stand beside "Orange" and "Juice"


def combined_labels(labels: set[str]) -> set[str]:
    """Those that are a list, or that join labels which also stand alone or in other company."""
    found = set(filter(_LIST.fullmatch, labels))
    for pattern, fewest in ((r"\s*[|;,]\s*", 1), (r"\s+", _FEWEST_SPACED)):
        parts = {label: re.split(pattern, label.strip()) for label in labels}
        joined = {
            label for label, words in parts.items() if len(words) > 1 and labels.issuperset(words)
        }
        found |= joined if len(joined) >= fewest else set()
    piped = [label for label in labels if "|" in label]
    pieces = [piece for label in piped for piece in label.split("|")]
    is_mixed = len(piped) < len(labels) and (labels & set(pieces) or len(set(pieces)) < len(pieces))
    return found | set(piped if is_mixed else ())


def combined_label_problems(labels: list[str], options: ReadOptions) -> dict[int, str]:
    """The few rows of a set of classes to leave out for holding several labels."""
    combined = set() if options.task == "classes" else combined_labels(set(labels))
    return {row: SEVERAL_LABELS for row, label in enumerate(labels) if label in combined}
