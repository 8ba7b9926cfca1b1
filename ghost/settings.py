"""Every setting, once. The flags, the keywords and the workflow's schema all come from here."""

import difflib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ghost.errors import GhostError
from ghost.formats.builtin import BUILTIN_NAMES, hub_repository
from ghost.parallel import usable_cores
from ghost.training.recipe import SCRATCH_NETWORKS

SEEDS_PER_JOB = {"auto": 5, "quick": 5, "long": 5, "paper": 1}
NO_CACHE = NO_DECISIONS = "none"

Location = Annotated[
    str, BeforeValidator(lambda value: os.fspath(value) if hasattr(value, "__fspath__") else value)
]
Files = Annotated[
    list[Location],
    BeforeValidator(
        lambda value: value if isinstance(value, list | tuple) else [value],
        json_schema_input_type=list[str] | str,
    ),
]


class Strict(BaseModel):
    # YAML reads a column or a data set called 2024 as a number.
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )


def _about(default: Any, description: str, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


class Settings(Strict):
    label_column: str | None = _about(None, "The column of labels.")
    image_column: str | None = _about(None, "The column of paths or image bytes.")
    split_column: str | None = _about(
        None, "The column that says train, val or test; 'none' trains on every row."
    )
    group_column: str | None = _about(None, "The column of groups in which all true labels differ.")
    together_column: str | None = _about(
        None, "The column of patients, videos or sites, each of which is held out as one."
    )
    task: Literal["auto", "classes", "tags", "boxes", "masks"] = _about(
        "auto", "What an image is labelled with. By default the source tells."
    )
    void: str | None = _about(
        None, "The classes, values or colours of masks that are no class, such as '11'; or 'none'."
    )
    mask_values: Literal["auto", "classes", "instances"] = _about(
        "auto", "Whether a mask's values are classes or number its objects. By default they tell."
    )
    annotator_column: str | None = _about(
        None, "In a table with a row for each answer, the column of who gave it; or 'none'."
    )
    answer_columns: str | None = _about(
        None, "A column for each annotator's answers, as 'ann,bob' or 'rater_*'."
    )
    vote_columns: str | None = _about(
        None,
        "Counts of votes: a column for each class, as 'cat,dog' or 'votes_*', or one of lists.",
    )
    image_root: Location | None = _about(None, "The folder in which a table's images lie.")
    subset: str | None = _about(None, "One configuration, or one folder, of a source with several.")
    class_level: int | None = _about(
        None, "Which folder of an image's path is its class, from 1; else it is worked out.", ge=1
    )
    image_size: int = _about(128, "The largest side kept for the page, in pixels.", ge=1)
    backbone: Location = _about(
        "auto",
        "small, paper or densenet (from scratch); a timm name, a Hugging Face repository or a "
        "local folder (frozen); or auto.",
        min_length=1,
    )
    feature_size: int | None = _about(
        None, "The side that a frozen backbone sees; else chosen from the images.", ge=16, le=1024
    )
    features: Location | None = _about(
        None, "Your own features: Parquet or .npz with ids, or .npy in the source's order."
    )
    probabilities: Location | None = _about(
        None, "Your own model's held-out class probabilities, in the same forms or as CSV."
    )
    proposals: bool = _about(True, "Look for missing and loose boxes, and for wrong masks.")
    predictions: Location | None = _about(
        None, "Your own detector's held-out boxes: COCO results, or YOLO text with confidences."
    )
    thorough: bool = _about(
        False, "Also ask a vision-language model which class's name fits each doubtful image."
    )
    descriptions: Location | None = _about(
        None, "For --thorough: a CSV file with the columns class and description."
    )
    thorough_model: Location = _about(
        "google/siglip-base-patch16-224", "A SigLIP repository or local folder.", min_length=1
    )
    evidence: Literal["all", "train"] = _about("all", "Whose labels speak for the other images.")
    decisions: Files | None = _about(
        None, "A reviewer's decisions, which are learnt from and not asked again. May be repeated."
    )
    self_check: bool = _about(True, "Plant errors in a separate run, and see how many come back.")
    preset: Literal["auto", "quick", "long", "paper"] = _about(
        "auto",
        "quick; long, which trains four times as long; or paper: its network, 250 epochs. "
        "auto is quick, but long for mnist.",
    )
    seeds: int = _about(20, "The size of the ghost ensemble.", ge=1, le=1000)
    threshold: float = _about(0.1, "The ghost distance under which a seed has a hit.", gt=0, le=2)
    epochs: int | None = _about(None, "Of each run; else the preset's.", ge=1)
    learning_rate: float | None = _about(None, "Its peak; else the preset's.", gt=0)
    decoder: bool | None = _about(None, "Add the paper's reconstruction loss.")
    device: Literal["auto", "cpu", "cuda"] = _about("auto", "Where networks run.")
    seeds_per_job: int | None = _about(None, "5, or 1 with the paper's preset.", ge=1)
    cache: Location | None = _about(
        None, "The folder of the cache, or 'none' to share nothing between audits."
    )
    images_per_job: int = _about(20_000, "Of features, when Snakemake runs the audit.", ge=1)

    @property
    def job_size(self) -> int:
        return self.seeds_per_job or SEEDS_PER_JOB[self.preset]


class Request(Settings):
    """The settings, with what they are applied to and with."""

    source: Location = ""
    cores: int = Field(default_factory=usable_cores, ge=1, description="[default: all]")

    @property
    def has_local_backbone(self) -> bool:
        return self.backbone not in ("auto", *SCRATCH_NETWORKS) and Path(self.backbone).is_dir()

    def located(self) -> "Request":
        """With absolute paths, which mean the same in any working directory."""
        is_path = {
            "source": self.source not in BUILTIN_NAMES and not hub_repository(self.source),
            "image_root": True,
            "backbone": self.has_local_backbone,
            "features": True,
            "probabilities": True,
            "predictions": True,
            "descriptions": True,
            "thorough_model": Path(self.thorough_model).is_dir(),
            "cache": self.cache != NO_CACHE,
        }
        as_typed = {name: getattr(self, name) for name in is_path if is_path[name]}
        paths: dict[str, Any] = {name: _absolute(path) for name, path in as_typed.items() if path}
        if self.decisions:
            paths["decisions"] = [f if f == NO_DECISIONS else _absolute(f) for f in self.decisions]
        return self.model_copy(update=paths)


def _absolute(path: str) -> str:
    return str(Path(os.path.expanduser(path)).absolute())  # noqa: PTH111 (Path's raises on '~x')


Model = TypeVar("Model", bound=Strict)


def validated(model: type[Model], values: Mapping[str, Any]) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
    path = [str(part) for part in fault["loc"]]
    if fault["type"] != "extra_forbidden":
        instead = "" if fault["type"] == "missing" else f", not {fault['input']!r:.60}"
        reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it must")
        raise GhostError(f"invalid setting {'.'.join(path)}: {reason}{instead}")
    known = list(_model_at(model, path[:-1]).model_fields)
    close = difflib.get_close_matches(path[-1].lower(), known, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(known)}"
    where = f" in {'.'.join(path[:-1])}" if path[:-1] else ""
    raise GhostError(f"unknown config key {path[-1]!r}{where}; {hint}")


def _model_at(model: type[Strict], path: list[str]) -> type[Strict]:
    """The model that a field holds, however its type wraps it."""
    kinds: list[Any] = [model.model_fields[path[0]].annotation] if path else [model]
    while not (isinstance(kinds[0], type) and issubclass(kinds[0], Strict)):
        kinds += get_args(kinds.pop(0))
    return kinds[0]
