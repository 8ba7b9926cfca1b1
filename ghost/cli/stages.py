"""The steps from decoded images to the audit table."""

from typing import Annotated, Literal

import typer

from ghost import steps
from ghost.cli import options
from ghost.cli.options import Folder, with_settings
from ghost.errors import GhostError
from ghost.settings import Request

app = typer.Typer()

RoleName = Literal["seed", "strict"]
Shards = Annotated[int, typer.Option(min=1, help="How many jobs share the work.")]


def _require_shard(shard: int, shards: int) -> None:
    if shard >= shards:
        raise GhostError(f"--shard must lie between 0 and {shards - 1}")


@app.command()
@with_settings(*steps.PLAN.options)
def plan(folder: Folder, request: Request) -> None:
    """Step: choose the backbone and the recipe, and say what they will cost."""
    steps.PLAN.run(folder, request)


@app.command()
@with_settings(*steps.PREPARE.options)
def features(
    folder: Folder,
    request: Request,
    shard: Annotated[int, typer.Option(min=0, help="This job's, from 0.")] = 0,
    shards: Shards = 1,
    receipt: options.Receipt = None,
) -> None:
    """Step: put one shard of a frozen backbone's features into the cache."""
    from ghost.files.receipts import write_receipt
    from ghost.results.extended import extended
    from ghost.results.plan import Plan
    from ghost.results.store import Store
    from ghost.steps.features import fill_cache

    _require_shard(shard, shards)
    if (chosen := Plan.read(folder)).weights:
        means = request.device, request.cores, request.cache
        fill_cache(extended(Store.open(folder)), chosen, *means, shard, shards)
    if receipt:
        write_receipt(receipt, folder, [])


@app.command()
@with_settings(*steps.PREPARE.options)
def prepare(folder: Folder, request: Request) -> None:
    """Step: compute the features, or shrink the images, that the judges and networks read."""
    steps.PREPARE.run(folder, request)


@app.command()
@with_settings("seeds", "device")
def train(
    folder: Folder,
    request: Request,
    role: Annotated[RoleName, typer.Option(help="The ensemble, or the judging folds.")] = "seed",
    first: Annotated[int, typer.Option(min=0, help="The first seed or fold of this job.")] = 0,
    last: Annotated[int | None, typer.Option(min=0, help="Its last. [default: all]")] = None,
    if_needed: Annotated[
        bool, typer.Option("--if-needed", help="Skip folds that no judge will read.")
    ] = False,
    receipt: options.Receipt = None,
) -> None:
    """Step: train seeds or folds, resuming unfinished ones and skipping finished ones."""
    from ghost.files.receipts import write_receipt
    from ghost.results.plan import Plan, run_count

    count, chosen = run_count(role, request.seeds), Plan.read(folder)
    numbers = range(first, count if last is None else last + 1)
    if not numbers or numbers[-1] >= count:
        raise GhostError(f"--first and --last must lie in order between 0 and {count - 1}")
    if if_needed and not chosen.needs(role):
        numbers = range(0)
    if chosen.unfinished(folder, role, numbers):
        from ghost.steps.train import train_runs

        train_runs(folder, role, numbers, request.seeds, request.device)
    if receipt:
        write_receipt(receipt, folder, [chosen.run_path(folder, role, n) for n in numbers])


@app.command()
@with_settings(*steps.AGGREGATE.options)
def aggregate(folder: Folder, request: Request) -> None:
    """Step: apply the paper's rule to the seeds' runs, and write sanity.csv."""
    steps.AGGREGATE.run(folder, request)


@app.command()
def neighbours(folder: Folder) -> None:
    """Step: find each image's nearest images."""
    steps.NEIGHBOURS.run(folder, Request())


@app.command()
@with_settings(*steps.NAMES.options)
def names(folder: Folder, request: Request) -> None:
    """Step: with --thorough, ask a vision-language model about the classes' names."""
    steps.NAMES.run(folder, request)


@app.command()
@with_settings(*steps.TWINS.options)
def twins(folder: Folder, request: Request) -> None:
    """Step: find the copies of each picture, and write twins.csv."""
    steps.TWINS.run(folder, request)


@app.command()
@with_settings(*steps.FLAWS.options)
def flaws(folder: Folder, request: Request) -> None:
    """Step: find blurry, dark, blank and otherwise flawed images."""
    steps.FLAWS.run(folder, request)


@app.command()
def judge(
    folder: Folder,
    planted: Annotated[bool, typer.Option("--planted", help="Run the self-check.")] = False,
) -> None:
    """Step: weigh the held-out evidence into each image's chance of each class."""
    if not planted:
        if not steps.NAMES.is_finished(folder):  # only a thorough audit must run that step itself
            steps.NAMES.run(folder, Request())
        steps.EVIDENCE.update(folder, Request())
    (steps.SELF_CHECK if planted else steps.JUDGE).run(folder, Request())


@app.command()
@with_settings(*steps.PROPOSE.options)
def propose(folder: Folder, request: Request) -> None:
    """Step: look for missing and loose boxes, and for wrong masks."""
    steps.PROPOSE.run(folder, request)


@app.command()
@with_settings(*steps.PROPOSE.options)
def dense(
    folder: Folder,
    request: Request,
    shard: Annotated[int | None, typer.Option(min=0, help="Without it, only train.")] = None,
    shards: Shards = 1,
    receipt: options.Receipt = None,
) -> None:
    """Step: train the heads for boxes and masks, and examine one shard of a large set's images."""
    from ghost.files.receipts import write_receipt
    from ghost.steps.propose import dense_run

    _require_shard(shard or 0, shards)
    run = dense_run(folder, request.located().predictions, request.device, request.cores)
    if request.proposals and run.heads and not run.why_not():
        run.learn()
        if shard is not None:
            run.stream(shard, shards)
    if receipt:
        write_receipt(receipt, folder, [])


@app.command()
@with_settings(*steps.CONCLUDE.options)
def conclude(folder: Folder, request: Request) -> None:
    """Step: give each image its verdict, and write audit.arrow and audit.csv."""
    steps.CONCLUDE.run(folder, request)
