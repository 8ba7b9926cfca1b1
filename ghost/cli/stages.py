"""The steps from decoded images to the audit table."""

from typing import Annotated, Literal

import typer

from ghost.cli import options
from ghost.cli.options import Folder
from ghost.errors import GhostError

app = typer.Typer()

RoleName = Literal["seed", "strict", "ghost", "planted-strict", "planted-ghost"]


@app.command()
def plan(
    folder: Folder,
    preset: options.Preset = "quick",
    backbone: options.Backbone = "auto",
    features: options.Features = None,
    epochs: options.Epochs = None,
    learning_rate: options.LearningRate = None,
    decoder: options.Decoder = None,
    seeds: options.Seeds = 20,
    self_check: options.SelfCheck = True,
    cores: Annotated[int, typer.Option(min=1, help="For the estimate.")] = 1,
) -> None:
    """Step: choose the backbone and the recipe, and say what they will cost."""
    from ghost.data.store import Store
    from ghost.stages.choose import choose_plan
    from ghost.stages.estimate import announcement, with_sizes

    store = Store.open(folder)
    chosen = choose_plan(
        store,
        preset,
        backbone,
        features,
        epochs=epochs,
        learning_rate=learning_rate,
        decoder=decoder,
    )
    chosen = with_sizes(store, chosen)
    print(announcement(chosen, seeds, cores, self_check))
    chosen.write(folder)


@app.command()
def prepare(folder: Folder, device: options.Device = "auto") -> None:
    """Step: compute the features, or shrink the images, that the networks read."""
    from ghost.stages.inputs import write_inputs

    write_inputs(folder, device)


@app.command()
def train(
    folder: Folder,
    role: Annotated[RoleName, typer.Option(help="The ensemble, or a set of folds.")] = "seed",
    seeds: options.Seeds = 20,
    first: Annotated[int, typer.Option(min=0, help="The first seed or fold of this job.")] = 0,
    last: Annotated[int | None, typer.Option(min=0, help="Its last. [default: all]")] = None,
    device: options.Device = "auto",
    receipt: options.Receipt = None,
) -> None:
    """Step: train seeds or folds, resuming unfinished ones and skipping finished ones."""
    from ghost.files.receipts import write_receipt
    from ghost.files.runs import is_finished
    from ghost.stages.plan import Plan, run_count

    count, chosen = run_count(role, seeds), Plan.read(folder)
    numbers = range(first, count if last is None else last + 1)
    if not numbers or numbers[-1] >= count:
        raise GhostError(f"--first and --last must lie in order between 0 and {count - 1}")
    paths = [chosen.run_path(folder, role, number) for number in numbers]
    if not all(map(is_finished, paths)):
        from ghost.stages.train import train_runs

        train_runs(folder, role, numbers, seeds, device)
    if receipt:
        write_receipt(receipt, folder, paths)


@app.command()
def aggregate(
    folder: Folder, seeds: options.Seeds = 20, threshold: options.Threshold = 0.1
) -> None:
    """Step: apply the paper's rule to the seeds' runs, and write sanity.csv."""
    from ghost.stages import aggregate as stage

    stage.aggregate(folder, seeds, threshold)


@app.command()
def neighbours(folder: Folder) -> None:
    """Step: find each image's nearest training images."""
    from ghost.stages.neighbours import find_neighbours

    find_neighbours(folder)


@app.command()
def twins(folder: Folder) -> None:
    """Step: find near-identical images, and write twins.csv."""
    from ghost.stages.twins import find_twins

    find_twins(folder)


@app.command()
def judge(
    folder: Folder,
    planted: Annotated[bool, typer.Option("--planted", help="Judge the self-check.")] = False,
) -> None:
    """Step: weigh the held-out evidence into each image's chance of each class."""
    from ghost.stages import judge as stage

    (stage.self_check if planted else stage.judge)(folder)


@app.command()
def conclude(folder: Folder, self_check: options.SelfCheck = True) -> None:
    """Step: give each image its verdict, and write audit.arrow and audit.csv."""
    from ghost.stages import conclude as stage

    stage.conclude(folder, self_check)
