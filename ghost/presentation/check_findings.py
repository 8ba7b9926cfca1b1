"""Copies, leaks and flaws in plain words. Each function reads its part of summary.json."""

from typing import Any

from ghost.presentation.findings import listed
from ghost.progress import counted


def check_findings(summary: dict[str, Any]) -> list[str]:
    return [
        *_copies(summary["copies"]),
        *_leaks(summary["leaks"]),
        *_together(summary["together_in_two_splits"]),
        *_flaws(summary["flaws"], summary["images_with_flaws"]),
    ]


def _copies(copies: dict[str, int]) -> list[str]:
    if not copies["groups"]:
        return []
    mixed = copies["groups_with_different_labels"]
    return [
        f"Copies: {copies['images']:,} images show only {counted(copies['groups'], 'picture')}"
        f"{f', {mixed:,} of them under different labels' if mixed else ''} (twins.csv). "
        "No image was judged by its own copies."
    ]


def _leaks(leaks: dict[str, dict[str, Any]]) -> list[str]:
    return [
        f"Leak: {own['with_a_copy_in_train']:,} of the {own['images']:,} {name} images "
        f"({own['with_a_copy_in_train'] / own['images']:.1%}) "
        f"{'has' if own['with_a_copy_in_train'] == 1 else 'have'} a copy in training. A model "
        f"that remembers its training images would score {own['accuracy_with_copies']:.1%} there, "
        f"and not {own['accuracy']:.1%} "
        f"({100 * (own['accuracy_with_copies'] - own['accuracy']):+.1f} points)."
        for name, own in leaks.items()
        if own["with_a_copy_in_train"]
    ]


def _together(values: dict[str, dict[str, int]]) -> list[str]:
    images = sum(sum(own.values()) for own in values.values())
    sentence = (
        f"Leak: {counted(len(values), 'value')} of --together-column, with {images:,} images, "
        f"{'stands' if len(values) == 1 else 'stand'} in more than one split: "
        f"{listed(list(values))} (summary.json)."
    )
    return [sentence] if values else []


def _flaws(counts: dict[str, int], images: int) -> list[str]:
    parts = [f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count]
    sentence = f"Flaws in {counted(images, 'image')}, beside the rest of this set: "
    return [f"{sentence}{', '.join(parts)}."] if images else []
