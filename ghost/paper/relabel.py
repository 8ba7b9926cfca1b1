"""The proof of concept's runs: one training image gets a wrong label, and a few others may."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch

from ghost.devices.choice import claim_device
from ghost.devices.cpu import prepare_cpu
from ghost.errors import GhostError
from ghost.files.arrow import from_matrix, write_arrow
from ghost.files.matrix import read_matrix
from ghost.files.runs import is_finished
from ghost.kernels import hom_distance
from ghost.log import log
from ghost.paper.proof_recipe import proof_recipe
from ghost.results import layout
from ghost.results.plan import Plan
from ghost.results.rows import Rows
from ghost.results.store import Store
from ghost.training.data import Data, Member
from ghost.training.epochs import checkpoint_path
from ghost.training.loop import Trained, Trainer
from ghost.training.recipe import HEAD, Recipe

VARIANTS = {"none": "no ghost", "alone": "a ghost for it alone", "all": "ghosts for all"}


@dataclass(frozen=True)
class Relabelling:
    """The store's `rows` that get the wrong `labels`. The first is the chosen image."""

    store: Store
    plan: Plan
    rows: np.ndarray
    labels: np.ndarray

    @classmethod
    def open(cls, folder: Path, image: int, label: str, others: int = 0) -> "Relabelling":
        """Give training image number `image` this label, and `others` random ones a random one."""
        store, plan = Store.open(folder), Plan.read(folder)
        training_rows = np.flatnonzero(store.is_train)
        if plan.recipe.network == HEAD:
            raise GhostError("the proof of concept needs a backbone that is trained from scratch")
        if image >= len(training_rows):
            raise GhostError(
                f"there is no training image {image}: there are {len(training_rows):,}"
            )
        if label not in store.classes or store.classes[store.labels[training_rows[image]]] == label:
            raise GhostError(f"{label!r} must be a class, and not the label that image {image} has")
        if others >= len(training_rows):
            raise GhostError(f"there are only {len(training_rows) - 1:,} other training images")
        random, classes = np.random.default_rng(0), len(store.classes)
        drawn = random.choice(np.delete(training_rows, image), others, replace=False)
        wrong = (store.labels[drawn] + random.integers(1, classes, others)) % classes
        rows, labels = np.r_[training_rows[image], drawn], np.r_[store.classes.index(label), wrong]
        return cls(store, plan, rows, labels)

    @property
    def truths(self) -> np.ndarray:
        return self.store.labels[self.rows]

    @property
    def recipe(self) -> Recipe:
        return proof_recipe(self.plan.recipe)

    def path(self, ghosts: str, decoder: bool, seed: int) -> Path:
        """The paper's preset has the decoder in every run, so one file serves both figures."""
        kind = "decoder" if decoder or self.plan.recipe.decoder else "plain"
        images = f"{self.rows[0]}_as_{self.labels[0]}"
        if others := len(self.rows) - 1:
            images += f"_and_{others}_others"
        name = f"relabelled_{images}_{ghosts}_{kind}_{self.recipe.epochs}_epochs"
        return self.plan.runs(self.store.folder) / f"{name}_{seed}.arrow"


def train_relabelled(
    case: Relabelling, ghosts: str, decoder: bool, seeds: range, device_name: str
) -> None:
    rows, paths = Rows.of(case.store), {seed: case.path(ghosts, decoder, seed) for seed in seeds}
    places = np.argsort(rows.order)[case.rows]
    members = [
        Member(path.stem, seed, np.arange(rows.train), places)
        for seed, path in paths.items()
        if not is_finished(path)
    ]
    labels = rows.labels.copy()
    labels[places] = case.labels
    ghost = labels != rows.labels if ghosts == "alone" else ghosts == "all"
    recipe = replace(case.recipe, decoder=decoder or case.recipe.decoder)
    inputs, runs = read_matrix(case.store.folder / layout.INPUTS), case.plan.runs(case.store.folder)
    settings = case.plan.settings() | asdict(recipe)
    prepare_cpu()
    with claim_device(device_name) as device:
        data = Data(inputs, labels, rows.classes, device, ghost)
        for trained in Trainer(data, recipe, rows.train, runs).train(members):
            for member, table in zip(trained.members, _observe(trained, data), strict=True):
                notes = trained.notes | {"classes": case.store.classes}
                write_arrow(paths[member.seed], table, settings=settings, **notes)
                checkpoint_path(runs, member.name).unlink(missing_ok=True)
                log.info(f"Finished {member.name}")


@torch.no_grad()
def _observe(trained: Trained, data: Data) -> list[pa.Table]:
    """Return each member's table, with a row for each relabelled image and class.

    A row has that class's distance, and with a decoder the image rebuilt from its vector.
    """
    network, count = trained.network, len(trained.members)
    images = torch.tensor(trained.members[0].scored, device=data.device)
    pairs = torch.cartesian_prod(images, torch.arange(data.classes, device=data.device))
    rows, classes = pairs[..., None].repeat(1, 1, count).unbind(1)
    z = network(data.inputs(rows))
    distances = hom_distance(z).unflatten(0, rows.shape).gather(2, classes[..., None])[..., 0]
    tables = [pa.table({"distance": d}) for d in distances.T.contiguous().cpu().numpy()]
    if network.decoder is None:
        return tables
    rebuilt = network.reconstruct(z, classes).unflatten(1, (count, *data.shape))
    pixels = (255 * rebuilt).round().byte().permute(1, 0, 3, 4, 2).flatten(2).cpu().numpy()
    return [
        table.append_column("reconstruction", from_matrix(values))
        for table, values in zip(tables, pixels, strict=True)
    ]
