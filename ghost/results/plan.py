"""The settled choices of an audit, which name the folder of its runs."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ghost.errors import GhostError
from ghost.files.arrow import read_arrow
from ghost.files.atomic import write_text
from ghost.files.runs import is_finished
from ghost.results import layout
from ghost.results.migrate import upgraded_plan
from ghost.training.recipe import FOLDS, HEAD, Recipe

# The roles of runs: seeds with the ghost loss, and held-out folds without it.
ROLES = ENSEMBLE, JUDGING = "seed", "strict"


def run_count(role: str, seeds: int) -> int:
    return seeds if role == ENSEMBLE else FOLDS


@dataclass(frozen=True)
class Plan:
    preset: str
    backbone: str  # a network trained from scratch, a pretrained one, or "features"
    features: str | None
    inputs_key: str  # identifies the weights or the file behind the features
    recipe: Recipe
    key: str  # a hash of everything that a run's result depends on
    sizes: dict[str, float] = field(default_factory=dict)  # for a cluster's resource requests
    weights: str | None = None  # the folder of a pretrained backbone
    probabilities: str | None = None
    evidence: str = "all"
    trains: bool = True  # false for a set without classes to tell apart
    token_weights: str | None = None  # the folder of the DINOv2 that dense heads read

    @property
    def from_scratch(self) -> bool:
        """Only then do networks judge: on frozen features they add nothing to the other judges."""
        return self.recipe.network != HEAD

    def needs(self, role: str) -> bool:
        return self.trains and (role == ENSEMBLE or self.from_scratch)

    def unfinished(self, folder: Path, role: str, numbers: Iterable[int]) -> list[int]:
        return [n for n in numbers if not is_finished(self.run_path(folder, role, n))]

    def run_name(self, folder: Path, role: str, number: int) -> str:
        if role == ENSEMBLE:
            return f"seed_{number}"
        held_out = read_arrow(folder / layout.COPIES)[1]["held_out_key"]
        name = f"{role}_fold_{number}_of_{self.evidence}"
        return f"{name}_by_{held_out}" if held_out else name

    def runs(self, folder: Path) -> Path:
        return folder / layout.RUNS / f"{self.recipe.network}-{self.key}"

    def run_path(self, folder: Path, role: str, number: int) -> Path:
        return self.runs(folder) / f"{self.run_name(folder, role, number)}.arrow"

    def settings(self) -> dict[str, object]:
        chosen = {"preset": self.preset, "backbone": self.backbone, "evidence": self.evidence}
        return chosen | asdict(self.recipe)

    def write(self, folder: Path) -> None:
        write_text(folder / layout.PLAN, json.dumps(asdict(self), indent=1))

    @classmethod
    def read(cls, folder: Path) -> "Plan":
        path = folder / layout.PLAN
        try:
            saved = json.loads(path.read_bytes())
        except (OSError, ValueError) as error:
            raise GhostError(f"{path} is missing or damaged; run `ghost plan` first") from error
        return cls(**upgraded_plan(saved | {"recipe": Recipe(**saved["recipe"])}))
