"""Which jobs an audit has, and which of them must run.

Snakemake goes by the files' times, and the steps by their keys. So every job also reads the clock,
a file that is newer than all, and the inputs of a current step are marked ancient.
"""

import math
import shlex
import time
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ghost import steps
from ghost.errors import GhostError
from ghost.formats.builtin import BUILTIN_NAMES
from ghost.results import layout
from ghost.results.plan import ENSEMBLE, JUDGING, Plan, run_count
from ghost.settings import Request
from ghost.training.recipe import SCRATCH_NETWORKS
from ghost.workflow.resources import guess_images

CLOCK = ".snakemake/ghost-clock"
DENSE_COST = 5  # of an image's patch tokens, against its features
GREY_BUILTINS = ("mnist", "fashion", "fashion-sample")  # their networks train from scratch


def set_clock() -> None:
    Path(CLOCK).parent.mkdir(exist_ok=True)
    Path(CLOCK).write_text(str(time.time_ns()))  # Snakemake compares small files by content


def flag(key: str, value: object) -> str:
    option = key.replace("_", "-")
    if isinstance(value, bool):
        return f"--{'' if value else 'no-'}{option}"
    return f"--{option}={value}"


def spans(count: int, size: int) -> list[range]:
    return [range(first, min(first + size, count)) for first in range(0, count, size)]


@dataclass
class Jobs:
    folder: Path
    request: Request
    _is_current: dict[str, bool] = field(default_factory=dict)

    def flags(self, *keys: str) -> str:
        """These settings as options, quoted for the shell."""
        values = self.request.model_dump(include=set(keys) - {"source", "cores"}, exclude_none=True)
        listed = {key: v if isinstance(v, list) else [v] for key, v in values.items()}
        return shlex.join(flag(key, value) for key, repeats in listed.items() for value in repeats)

    def is_current(self, step: steps.Step) -> bool:
        """As things stood before any job ran, and counting all that it waits for."""
        if step.name not in self._is_current:
            waits_for = [*step.needs, *self.used_by(step)]
            self._is_current[step.name] = (
                all(map(self.is_current, waits_for))
                and step.is_current(self.folder, self.request)
                and (
                    step is not steps.AGGREGATE
                    or self.are_trained(ENSEMBLE, range(self.request.seeds))
                )
            )
        return self._is_current[step.name]

    def used_by(self, step: steps.Step) -> list[steps.Step]:
        return [
            used for used in step.uses if used is not steps.SELF_CHECK or self.request.self_check
        ]

    def are_trained(self, role: str, numbers: range) -> bool:
        if not self.is_current(steps.TWINS if role == JUDGING else steps.PREPARE):
            return False
        try:
            plan = Plan.read(self.folder)
        except GhostError:
            return False
        return not plan.needs(role) or not plan.unfinished(self.folder, role, numbers)

    def training(self, role: str) -> list[str]:
        """The receipts of a role's jobs. Only the plan knows whether networks judge."""
        if role == JUDGING and (self.request.features or self._names_a_frozen_backbone()):
            return []
        return [
            str(self.folder / layout.RECEIPTS / f"{role}_{span[0]}-{span[-1]}.json")
            for span in spans(run_count(role, self.request.seeds), self.request.job_size)
        ]

    def shards(self) -> int:
        """Of features."""
        request = self.request
        is_scratch = request.source in GREY_BUILTINS or request.preset == "paper"
        may_be_frozen = request.backbone == "auto" and not request.features and not is_scratch
        if not (may_be_frozen or self._names_a_frozen_backbone()):
            return 1
        return max(1, math.ceil(guess_images(request.source) / request.images_per_job))

    def feature_shards(self) -> list[str]:
        return self._receipts("features", self.shards())

    @cached_property
    def is_dense(self) -> bool:
        """Whether the source's format can hold boxes or masks."""
        if self.request.source in BUILTIN_NAMES:
            return False
        from ghost.dataset.edits import MoveBox, Repaint  # these load pyarrow
        from ghost.formats.source import find_source

        try:
            found = find_source(self.request.source, steps.read_options(self.request))
        except GhostError:
            return False  # decoding says why
        return not {MoveBox, Repaint}.isdisjoint(found.format.edits)

    def dense_shard_count(self) -> int:
        if not (self.request.proposals and self.is_dense):
            return 1
        work = guess_images(self.request.source) * DENSE_COST
        return max(1, math.ceil(work / self.request.images_per_job))

    def dense_heads(self) -> list[str]:
        return [str(self.folder / layout.RECEIPTS / "dense_heads.json")]

    def dense_shards(self) -> list[str]:
        return self._receipts("dense", self.dense_shard_count())

    def _receipts(self, work: str, shards: int) -> list[str]:
        """One shard needs no job of its own."""
        names = [f"{work}_{shard}_of_{shards}.json" for shard in range(shards)] * (shards > 1)
        return [str(self.folder / layout.RECEIPTS / name) for name in names]

    def _names_a_frozen_backbone(self) -> bool:
        return self.request.backbone not in ("auto", *SCRATCH_NETWORKS)
