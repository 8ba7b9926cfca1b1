"""The data sets of the detection suite, and the errors planted in them.

docs/benchmarks.md says where each comes from and how the folder is laid out.
"""

import gzip
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from PIL import Image

from ghost.bench.planting import moved
from ghost.errors import GhostError
from ghost.log import log

PLANTED_SHARE = 0.05
GRADES, GRADE_SLIPS = 5, 0.1
MNIST_ROWS = 20_000
EDGES = ("xmin", "ymin", "xmax", "ymax")


@dataclass(frozen=True)
class Problem:
    """The audit is given `table` and `features`, and never `truth`.

    `truth` is None where nobody knows it. Such rows are audited, but `known` leaves them unscored.
    """

    name: str
    table: pa.Table  # image, label and split
    truth: np.ndarray
    features: np.ndarray | None = None
    votes: np.ndarray | None = field(default=None, repr=False)  # people's, [rows, classes]

    @property
    def known(self) -> np.ndarray:
        return np.array([label is not None for label in self.truth])

    @property
    def wrong(self) -> np.ndarray:
        return self.known & (self.table["label"].to_numpy() != self.truth)

    def subset(self, name: str, rows: np.ndarray) -> "Problem":
        """Of these rows, with their true labels."""
        table = _table(
            self.table["image"].take(rows), self.truth[rows], self.table["split"].take(rows)
        )
        features = None if self.features is None else self.features[rows]
        return Problem(name, table, self.truth[rows], features)

    def planted(self) -> "Problem":
        """With one label in twenty moved: half to one fixed other class, half to any."""
        names, numbers = np.unique(self.truth, return_inverse=True)
        labels = names[moved(numbers, len(names), PLANTED_SHARE)]
        return replace(self, table=self.table.set_column(1, "label", pa.array(labels)))


def _table(images: object, labels: object, splits: object = None) -> pa.Table:
    table = pa.table({"image": images, "label": labels})
    return table.append_column("split", [["train"] * len(table)] if splits is None else splits)


def _png(picture: Image.Image) -> bytes:
    picture.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _of_files(name: str, files: list[Path], truth: list[str], splits: list[str]) -> Problem:
    table = _table([str(file.resolve()) for file in files], truth, pa.array(splits))
    return Problem(name, table, np.array(truth, object))


def _cifar10n(folder: Path) -> Iterator[Problem]:
    table = pq.read_table(folder / "train20k.parquet")
    truth, features = table["clean"].to_numpy(), np.load(folder / "dinov2_small_98px.npy")
    for column in ("aggregate", "worst", "pairflip"):
        noisy = _table(table["image"], table[column])
        yield (whole := Problem(f"CIFAR-10N {column}", noisy, truth, features))
    members = [np.flatnonzero(truth == name) for name in np.unique(truth)]
    cats_and_dogs = np.sort(np.concatenate([members[3], members[5]]))
    yield whole.subset("two classes", cats_and_dogs).planted()
    tail = [rows[: round(len(rows) * 0.02 ** (k / 9))] for k, rows in enumerate(members)]
    yield whole.subset("long tail", np.sort(np.concatenate(tail))).planted()


def _cifar10h(folder: Path) -> Iterator[Problem]:
    table = pq.read_table(folder / "test5k.parquet")
    votes, labels = np.array(table["votes"].to_pylist()), table["label"]
    yield Problem("CIFAR-10H", _table(table["image"], labels), labels.to_numpy(), votes=votes)


def _people_labelled(name: str, folder: Path) -> Iterator[Problem]:
    table = pq.read_table(folder / "images.parquet")
    yield Problem(name, _table(table["image"], table["label"]), table["truth"].to_numpy())


def _ultrasound(folder: Path) -> Iterator[Problem]:
    files = sorted(folder.glob("*/*.jpg"))
    truth = [file.parent.name for file in files]
    yield _of_files("ultrasound", files, truth, ["train"] * len(files)).planted()


def _grocery(folder: Path) -> Iterator[Problem]:
    rows = pyarrow.csv.read_csv(folder / "labels.csv").to_pydict()
    files = [folder / path for path in rows["path"]]
    clean = _of_files("grocery, clean", files, rows["clean"], rows["split"])
    yield replace(clean, name="grocery", table=clean.table.set_column(1, "label", [rows["noisy"]]))
    yield clean


def require_sets(data: Path, *names: str) -> None:
    if missing := [name for name in names if not (data / name).is_dir()]:
        raise GhostError(f"this benchmark needs {data / missing[0]} (docs/benchmarks.md)")


def read_idx(folder: Path, part: str, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The first images and labels of "train" or "t10k"."""

    def read(file: str, offset: int) -> np.ndarray:
        return np.frombuffer(gzip.decompress((folder / file).read_bytes()), np.uint8, offset=offset)

    images = read(f"{part}-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)
    return images[:rows], read(f"{part}-labels-idx1-ubyte.gz", 8)[:rows].astype(int)


def _idx(name: str, folder: Path) -> Iterator[Problem]:
    images, truth = read_idx(folder, "train", MNIST_ROWS)
    files = [_png(Image.fromarray(pixels)) for pixels in images]
    yield Problem(name, _table(files, truth), truth).planted()


def _aerial(folder: Path) -> Iterator[Problem]:
    files = sorted(folder.glob("*/*.jpg"))[::2]
    truth = [file.parent.name for file in files]
    yield _of_files("aerial", files, truth, ["train"] * len(files)).planted()


def _solar(folder: Path) -> Iterator[Problem]:
    """Cells that the expert found sound or surely defective; the test split is another material."""
    listing = next(folder.rglob("labels.csv"))
    cells = [line.split() for line in listing.read_text().splitlines()]
    cells = [cell for cell in cells if float(cell[1]) in (0, 1)]
    files = [listing.parent / cell[0] for cell in cells]
    truth = ["defective" if float(cell[1]) else "sound" for cell in cells]
    splits = ["train" if cell[2] == "poly" else "test" for cell in cells]
    yield _of_files("solar cells, shifted", files, truth, splits).planted()


def _mri(folder: Path) -> Iterator[Problem]:
    training, testing = (sorted(folder.glob(f"{part}/*/*.jpg")) for part in ("Training", "Testing"))
    files, splits = (
        training[::2] + testing,
        ["train"] * len(training[::2]) + ["test"] * len(testing),
    )
    yield _of_files("brain MRI", files, [file.parent.name for file in files], splits).planted()


def _blood_cells(folder: Path) -> Iterator[Problem]:
    """A crop of each box that has an area."""
    crops, truth = [], []
    for file in sorted(folder.glob("Annotations/*.xml")):
        smear = Image.open(folder / "JPEGImages" / f"{file.stem}.jpg")
        for cell in ElementTree.parse(file).iter("object"):
            left, top, right, bottom = (int(cell.findtext(f"bndbox/{e}", "")) for e in EDGES)
            if right > left and bottom > top:
                crops.append(_png(smear.crop((left, top, right, bottom))))
                truth.append(cell.findtext("name"))
    yield Problem("blood cells", _table(crops, truth), np.array(truth, object)).planted()


def synthetic_problems() -> Iterator[Problem]:
    """Sets of features that need no download: clean classes that overlap, and ordered grades."""
    random = np.random.default_rng(1)
    truth = random.integers(2, size=1000)
    features = random.normal(size=(1000, 2)) + np.outer(truth, [1, 0])
    yield _of_features("two Gaussians, clean", features, truth)

    truth = random.integers(6, size=3000)
    features = random.normal(size=(3000, 32)) + 2.2 * np.eye(6, 32)[truth]
    yield _of_features("six Gaussians, clean", features, truth)

    # A grade is a band of one quantity, which the features show with noise. Slips are by one grade.
    severity = random.uniform(0, GRADES, 2500)
    features = random.normal(size=(2500, 16)) + np.outer(severity, np.eye(16)[:4].sum(axis=0))
    truth = severity.astype(int)
    clean = _of_features("five grades, clean", features, truth)
    yield clean
    slips = random.choice([-1, 1], len(truth)) * (random.random(len(truth)) < GRADE_SLIPS)
    slips[(truth + slips < 0) | (truth + slips >= GRADES)] *= -1
    table = clean.table.set_column(1, "label", pa.array(truth + slips))
    yield replace(clean, name="five grades", table=table)


def _of_features(name: str, features: np.ndarray, truth: np.ndarray) -> Problem:
    """Each row gets a picture of noise, which is a copy of no other."""
    noise = np.random.default_rng(0).integers(0, 256, (len(truth), 16, 16), np.uint8)
    files = [_png(Image.fromarray(pixels)) for pixels in noise]
    return Problem(name, _table(files, truth), truth, features)


READERS: dict[str, Callable[[Path], Iterator[Problem]]] = {
    "cifar100n": partial(_people_labelled, "CIFAR-100N"),
    "faces": partial(_people_labelled, "faces"),
    "cifar10n": _cifar10n,
    "ultrasound": _ultrasound,
    "grocery": _grocery,
    "mnist": partial(_idx, "MNIST"),
    "RSSCN7": _aerial,
    "elpv-dataset": _solar,
    "Brain-Tumor-Classification-DataSet": _mri,
    "bccd": _blood_cells,
    "fashion": partial(_idx, "Fashion-MNIST"),
    "cifar10h": _cifar10h,
}


def problems(data: Path) -> Iterator[Problem]:
    for name, read in READERS.items():
        if (data / name).is_dir():
            yield from read(data / name)
        else:
            log.info(f"Left out: {data / name} is not there")
