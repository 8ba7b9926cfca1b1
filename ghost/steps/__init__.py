"""The steps of an audit, and the one rule for whether a step must run again.

A step's key is made of its method's version, its settings, and the keys of the steps it reads
from. The step is current if its record has those, and its files are whole. The audit function,
the Snakefile and the single commands all go through here.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from ghost.dataset.columns import ReadOptions
from ghost.errors import GhostError
from ghost.files.keys import key_of
from ghost.formats.fingerprint import files_fingerprint, source_fingerprint
from ghost.results import layout
from ghost.results.records import Record, follows_its_inputs, recorded_key, sizes_of
from ghost.settings import Request


@dataclass(frozen=True)
class Step:
    name: str
    # Named and not imported, so that asking what is stale loads neither torch nor matplotlib.
    # It is called with the folder, `settings` and `means`, and may return the key of its content.
    action: str
    writes: tuple[Path, ...]
    needs: tuple["Step", ...] = ()
    settings: tuple[str, ...] = ()
    means: tuple[str, ...] = ()  # settings that change how it runs, but not what comes of it
    watches: Callable[[Path, Request], str] | None = None  # the state of files that no step writes
    uses: tuple["Step", ...] = ()  # read if they are finished, but not waited for
    version: int = 1  # raise it when the same inputs and settings would give another result

    @property
    def options(self) -> tuple[str, ...]:
        return *self.settings, *self.means

    def update(self, folder: Path, request: Request) -> None:
        wanted = self._wanted(folder, request)
        if not self._has(folder, wanted):
            self._run(folder, request, wanted)

    def run(self, folder: Path, request: Request) -> None:
        self._run(folder, request, self._wanted(folder, request))

    def is_current(self, folder: Path, request: Request) -> bool:
        return self._has(folder, self._wanted(folder, request))

    def is_finished(self, folder: Path) -> bool:
        """With whatever settings."""
        record = Record.read(folder, self.name)
        return bool(record and record.is_whole(folder) and follows_its_inputs(folder, self.name))

    def _wanted(self, folder: Path, request: Request) -> Record:
        request = request.located()
        settings = {name: getattr(request, name) for name in self.settings}
        if self.watches:
            settings["files"] = self.watches(folder, request)
        inputs = {step.name: recorded_key(folder, step.name) for step in self.needs}
        for step in self.uses:
            finished = step.is_finished(folder)
            settings[f"with_{step.name}"] = finished and recorded_key(folder, step.name)
        return Record(key_of(self.version, settings, inputs), self.version, settings, inputs, None)

    def _has(self, folder: Path, wanted: Record) -> bool:
        record = Record.read(folder, self.name)
        if record is None or not record.is_whole(folder):
            return False
        return replace(record, key=wanted.key, sizes=None) == wanted

    def _action(self, folder: Path) -> Callable[..., str | None]:
        """The usual one, unless the set's task has its own."""
        if self.needs:
            from ghost.results.migrate import require_step_records  # these load pyarrow
            from ghost.results.store import Store

            if not self.action.startswith("steps.render"):
                require_step_records(folder)
            store = Store.open(folder)
            module = store.task.steps or (len(store.classes) < 2 and "steps.checks_only")
            if module and self.name in (actions := resolve_name(f"ghost.{module}:ACTIONS")):
                return actions[self.name]
        return resolve_name(f"ghost.{self.action}")

    def _run(self, folder: Path, request: Request, wanted: Record) -> None:
        action = self._action(folder)
        # The old key stays for now: if the step refuses its input, the old results still open.
        if old := Record.read(folder, self.name):
            replace(old, sizes=None).write(folder, self.name)
        arguments: dict[str, Any] = {n: getattr(request.located(), n) for n in self.options}
        arguments |= {f"with_{s.name}": bool(wanted.settings[f"with_{s.name}"]) for s in self.uses}
        content_key = action(folder, **arguments)
        sizes = sizes_of(folder, (file.as_posix() for file in self.writes))
        replace(wanted, key=content_key or wanted.key, sizes=sizes).write(folder, self.name)


def read_options(request: Request) -> ReadOptions:
    return ReadOptions(*(getattr(request, name) for name in COLUMNS))


def _source_state(folder: Path, request: Request) -> str:
    try:
        return source_fingerprint(request.source, read_options(request))
    except GhostError:
        return "unreadable"  # the step itself says why


def _model_state(folder: Path, request: Request) -> str:
    user_files = [file for file in (request.features, request.probabilities) if file]
    weights = Path(request.backbone).glob("*") if request.has_local_backbone else ()
    return files_fingerprint([*user_files, *sorted(map(str, weights))])


def _names_state(folder: Path, request: Request) -> str:
    weights = sorted(map(str, Path(request.thorough_model).glob("*")))
    return files_fingerprint([*filter(None, [request.descriptions]), *weights])


def predictions_state(predictions: str | None) -> str:
    files = [Path(predictions), *sorted(Path(predictions).rglob("*"))] if predictions else []
    return files_fingerprint([*map(str, files)])


def _decisions_state(folder: Path, request: Request) -> str:
    record = Record.read(folder, DECODE.name)
    source = Path(record.settings["source"] if record else "")
    home = source if source.is_dir() else source.parent
    verified = home.glob(f"*{layout.VERIFIED}") if source.is_absolute() else ()
    return files_fingerprint([*(request.decisions or ()), *sorted(map(str, verified))])


COLUMNS: tuple[str, ...] = (
    "label_column",
    "image_column",
    "split_column",
    "group_column",
    "together_column",
)
COLUMNS += ("image_root", "subset", "class_level")
COLUMNS += ("annotator_column", "answer_columns", "vote_columns", "task", "void", "mask_values")
THOROUGH = ("thorough", "descriptions", "thorough_model")
DECODE = Step(
    "decode",
    "steps.read_source:read_source",
    (layout.INDEX, layout.IMAGES, layout.PICTURES, layout.MASKS, layout.SKIPPED_CSV),
    settings=("source", *COLUMNS, "image_size"),
    means=("cores",),
    watches=_source_state,
    version=6,
)
PLAN = Step(
    "plan",
    "steps.choose:write_plan",
    (layout.PLAN,),
    (DECODE,),
    (
        *("preset", "backbone", "feature_size", "features", "probabilities", "evidence"),
        *("epochs", "learning_rate", "decoder", *THOROUGH),
    ),
    means=("seeds", "cores", "cache"),
    watches=_model_state,
    version=3,
)
PREPARE = Step(
    "prepare",
    "steps.inputs:write_inputs",
    (layout.INPUTS, layout.PROBABILITIES),
    (PLAN,),
    means=("device", "cores", "cache"),
)
TWINS = Step(
    "twins",
    "steps.twins:find_twins",
    (layout.TWINS, layout.TWINS_CSV, layout.COPIES, layout.SUSPECT_PAIRS),
    (DECODE,),
    means=("device", "cores", "cache"),
    uses=(PREPARE,),
    version=5,
)
FLAWS = Step("flaws", "steps.flaws:write_flaws", (layout.FLAWS,), (DECODE,), means=("cores",))
NEIGHBOURS = Step(
    "neighbours",
    "steps.neighbours:find_neighbours",
    (layout.NEIGHBOURS,),
    (PREPARE, TWINS),
    version=4,
)
NAMES = Step(
    "names",
    "steps.names:ask_names",
    (layout.NAMES,),
    (NEIGHBOURS,),
    THOROUGH,
    means=("device", "cores", "cache"),
    watches=_names_state,
)
# The runs are not among the needs: their folder is named by the plan's key.
EVIDENCE = Step(
    "evidence", "steps.judge:write_evidence", (layout.EVIDENCE,), (NEIGHBOURS, NAMES), version=2
)
JUDGE = Step("judge", "steps.judge:judge", (layout.BELIEFS,), (EVIDENCE,), version=2)
SELF_CHECK = Step("self_check", "steps.judge:self_check", (layout.SELF_CHECK,), (JUDGE,), version=3)
AGGREGATE = Step(
    "aggregate",
    "steps.aggregate:aggregate",
    (layout.GHOSTS, layout.SANITY_CSV),
    (PREPARE,),
    ("seeds", "threshold"),
)
PROPOSE = Step(
    "propose",
    "steps.propose:propose",
    (layout.PROPOSALS,),
    (PLAN, TWINS),
    ("proposals", "predictions"),
    means=("device", "cores"),
    watches=lambda _, request: predictions_state(request.predictions),
)
CONCLUDE = Step(
    "conclude",
    "steps.conclude:conclude",
    layout.VERDICTS,
    (JUDGE, TWINS),
    ("self_check", "decisions"),
    watches=_decisions_state,
    uses=(AGGREGATE, SELF_CHECK, FLAWS, PROPOSE),
    version=4,
)
PAGE = Step(
    "review_page", "steps.render:page", (layout.PAGE,), (CONCLUDE,), means=("cores",), version=3
)
FIGURES = {
    name: Step(f"{name}_figure", f"steps.render:{name}", (Path(f"{name}.png"),), (source,))
    for name, source in {
        "sanity": AGGREGATE,
        "grid": AGGREGATE,
        "suspects": CONCLUDE,
        "twins": TWINS,
    }.items()
}


def is_up_to_date(step: Step, folder: Path, request: Request) -> bool:
    """Whether the step and all that it needs are current."""
    return all(each.is_current(folder, request) for each in _with_needs(step).values())


def _with_needs(step: Step) -> dict[str, Step]:
    """Each once, since asking the first looks at every file of the source; and needs first."""
    needed = {name: each for need in step.needs for name, each in _with_needs(need).items()}
    return needed | {step.name: step}
