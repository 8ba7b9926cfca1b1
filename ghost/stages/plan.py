"""The settled choices of an audit, which name the folder of its runs."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ghost.errors import GhostError
from ghost.files import layout
from ghost.files.atomic import write_text
from ghost.training.recipe import FOLDS, Recipe


@dataclass(frozen=True)
class Role:
    ghost: bool
    held_out: bool = True
    planted: bool = False


ENSEMBLE = "seed"
ROLES = {
    ENSEMBLE: Role(ghost=True, held_out=False),
    "strict": Role(ghost=False),
    "ghost": Role(ghost=True),
    "planted-strict": Role(ghost=False, planted=True),
    "planted-ghost": Role(ghost=True, planted=True),
}


def run_name(role: str, number: int) -> str:
    return f"seed_{number}" if role == ENSEMBLE else f"{role}_fold_{number}"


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

    def runs(self, folder: Path) -> Path:
        return folder / layout.RUNS / f"{self.recipe.network}-{self.key}"

    def run_path(self, folder: Path, role: str, number: int) -> Path:
        return self.runs(folder) / f"{run_name(role, number)}.arrow"

    def settings(self) -> dict[str, object]:
        return {"preset": self.preset, "backbone": self.backbone, **asdict(self.recipe)}

    def write(self, folder: Path) -> None:
        write_text(folder / layout.PLAN, json.dumps(asdict(self), indent=1))

    @classmethod
    def read(cls, folder: Path) -> "Plan":
        path = folder / layout.PLAN
        try:
            saved = json.loads(path.read_bytes())
        except (OSError, ValueError) as error:
            raise GhostError(f"{path} is missing or damaged; run `ghost plan` first") from error
        return cls(**saved | {"recipe": Recipe(**saved["recipe"])})
