"""Copies, leaks and flaws in plain words. Each function reads its part of summary.json."""

from typing import Any

from ghost.presentation.findings import listed
from ghost.progress import counted


def check_findings(summary: dict[str, Any]) -> list[str]:
    return [
        *_copies(summary["copies"]),
        *_related(summary["related"]),
        *_leaks(summary["leaks"]),
        *_possible_leaks(summary["leaks"]),
        *_together(summary["together_in_two_splits"]),
        *_flaws(summary["flaws"], summary["images_with_flaws"], summary.get("boxes_with_flaws")),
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


def _related(related: dict[str, int]) -> list[str]:
    sentence = (
        f"Related: {related['images']:,} images form {counted(related['groups'], 'group')} of "
        "different pictures that seem to show one thing, such as the frames of a clip (twins.csv). "
        "--drop-copies leaves them, and `ghost split` keeps each group on one side."
    )
    return [sentence] if related["groups"] else []


def _leaks(leaks: dict[str, dict[str, Any]]) -> list[str]:
    return [
        f"Leak: {_share(counts, 'with_a_copy_in_train', split)} a copy in training.{_gain(counts)}"
        for split, counts in leaks.items()
        if counts["with_a_copy_in_train"]
    ]


def _possible_leaks(leaks: dict[str, dict[str, Any]]) -> list[str]:
    return [
        f"Possible leak: {_share(counts, 'with_a_related_image_in_train', split)} a related image "
        "in training, though no copy. `ghost split` makes splits that share none."
        for split, counts in leaks.items()
        if counts["with_a_related_image_in_train"]
    ]


def _share(counts: dict[str, Any], key: str, split: str) -> str:
    return (
        f"{counts[key]:,} of the {counts['images']:,} {split} images "
        f"({counts[key] / counts['images']:.1%}) {'has' if counts[key] == 1 else 'have'}"
    )


def _gain(counts: dict[str, Any]) -> str:
    honest, inflated = counts["accuracy"], counts["accuracy_with_copies"]
    if honest is None:
        return ""
    return (
        f" A model that remembers its training images would score {inflated:.1%} there, "
        f"and not {honest:.1%} ({100 * (inflated - honest):+.1f} points)."
    )


def _together(values: dict[str, dict[str, int]]) -> list[str]:
    images = sum(sum(counts.values()) for counts in values.values())
    sentence = (
        f"Leak: {counted(len(values), 'value')} of --together-column, with {images:,} images, "
        f"{'stands' if len(values) == 1 else 'stand'} in more than one split: "
        f"{listed(list(values))} (summary.json)."
    )
    return [sentence] if values else []


def _flaws(counts: dict[str, int], images: int, boxes: int | None) -> list[str]:
    parts = [f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count]
    inside = f"{boxes:,} box{'es' * (boxes != 1)} of " if boxes else ""
    sentence = f"Flaws in {inside}{counted(images, 'image')}, beside the rest of this set: "
    return [f"{sentence}{', '.join(parts)}."] if images else []
