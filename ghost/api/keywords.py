"""The settings as keywords, spelled out so that an editor can offer them.

`ghost.settings.Settings` has their defaults, limits and meanings. A test keeps the two alike.
"""

import os
from collections.abc import Sequence
from typing import Any, Literal, TypedDict

from ghost.settings import Settings

Location = str | os.PathLike[str]


class SettingKeywords(TypedDict, total=False):
    label_column: str | None
    image_column: str | None
    split_column: str | None
    group_column: str | None
    together_column: str | None
    task: Literal["auto", "classes", "tags", "boxes", "masks"]
    void: str | int | None
    mask_values: Literal["auto", "classes", "instances"]
    annotator_column: str | None
    answer_columns: str | None
    vote_columns: str | None
    image_root: Location | None
    subset: str | None
    class_level: int | None
    image_size: int
    backbone: Location
    feature_size: int | None
    features: Any  # a file, an array or a DataFrame
    probabilities: Any
    proposals: bool
    predictions: Location | None
    thorough: bool
    descriptions: Location | None
    thorough_model: Location
    evidence: Literal["all", "train"]
    decisions: Location | Sequence[Location] | None
    self_check: bool
    preset: Literal["auto", "quick", "long", "paper"]
    seeds: int
    threshold: float
    epochs: int | None
    learning_rate: float | None
    decoder: bool | None
    device: Literal["auto", "cpu", "cuda"]
    seeds_per_job: int | None
    cache: Location | None
    images_per_job: int


def described_settings() -> str:
    """A docstring's section on them all."""
    lines = [
        f"        {name}: {field.description}"
        + f" Default: {field.default!r}." * (field.default is not None)
        for name, field in Settings.model_fields.items()
    ]
    return "\n".join(["", "    Settings:", *lines, ""])
