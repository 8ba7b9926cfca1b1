"""Copies, flaws and strangers, planted among real pictures, beside cleanvision and Datalab."""

from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
import pyarrow as pa
import pyarrow.csv
from PIL import Image

from ghost import steps
from ghost.api.audit import audit
from ghost.api.embed import embed
from ghost.api.image_checks import find_copies
from ghost.bench import check_leaks, check_peers, faults, suite
from ghost.bench.check_scores import Row, copy_scores, flaw_scores, stranger_scores
from ghost.bench.checks_plot import plot_checks
from ghost.bench.faulty_set import STRANGER, UNTOUCHED, FaultySet, plant
from ghost.bench.results import write_results
from ghost.bench.scores import OURS
from ghost.bench.strangers import stranger_rows
from ghost.checks.flaws import FLAWS, flaw_matrix
from ghost.devices.hardware import describe_hardware
from ghost.files.arrow import to_array
from ghost.log import log
from ghost.parallel import usable_cores
from ghost.results.copies import group_numbers
from ghost.settings import Request

EACH = 30
GARMENTS = 5000
ANGLES = (0, -12, -6, 12, 6)


def _grocery(data: Path, folder: Path) -> FaultySet:
    """The test split and the last VOC images: the constants were chosen on the others."""
    rows = [
        r
        for r in pyarrow.csv.read_csv(data / "grocery/labels.csv").to_pylist()
        if r["split"] == "test"
    ]
    files, random = [data / "grocery" / row["path"] for row in rows], np.random.default_rng(0)
    usual = Image.open(files[0])
    others = sorted((data / "voc100/images").iterdir())[-EACH:]
    strangers = [Image.open(file).convert("RGB").resize(usual.size) for file in others]
    strangers += [
        make(usual, random) for make in (faults.screenshot, faults.screenshot, faults.noise) * 5
    ]
    return plant(
        folder, files, [row["clean"] for row in rows], EACH, faults.FLAWS, tuple(strangers)
    )


def _photographs(data: Path, folder: Path) -> list[Row]:
    planted, cache, out = _grocery(data, folder), str(folder / "cache"), folder / "audit"
    table = audit(planted.table, out, cache=cache, seeds=1, self_check=False)
    start = process_time()
    for step in (steps.TWINS, steps.FLAWS):
        step.run(out, Request())
    seconds = process_time() - start

    no_class = to_array(table["verdict"]) == "no_class"
    ours = {
        **copy_scores(planted, table["copy_group"].fill_null(-1).to_numpy()),
        **flaw_scores(planted, dict(zip(FLAWS, flaw_matrix(table["flaws"]).T, strict=True))),
        **stranger_scores(planted, to_array(table["strangeness"])),
        "strangers_no_class": no_class[planted.kinds == STRANGER].mean(),
        "untouched_no_class": no_class[planted.kinds == UNTOUCHED].mean(),
        "recall_with_related": copy_scores(planted, group_numbers(table)[1])["recall"],
        "cpu_seconds": seconds,
    }
    features = embed(planted.paths, cache=cache)
    inputs = {"features": features, "standardised": (features - features.mean(0)) / features.std(0)}
    found = {
        OURS: ours,
        "cleanvision": check_peers.cleanvision(planted, with_flaws=True),
        "Datalab": check_peers.datalab(planted, inputs, with_strangers=True),
    }
    return [{"case": "grocery", "method": method, **row} for method, row in found.items()]


def _garments(data: Path, folder: Path) -> list[Row]:
    images, labels = suite.read_idx(data / "fashion", "t10k", GARMENTS)
    files = [folder / f"{row}.png" for row in range(len(images))]
    for file, pixels in zip(files, images, strict=True):
        Image.fromarray(pixels).save(file)
    planted = plant(folder, files, [*map(str, labels)], EACH)
    pixels = (
        np.stack([np.asarray(Image.open(p).resize((28, 28))).ravel() for p in planted.paths]) / 255
    )
    found = {
        OURS: copy_scores(
            planted, find_copies(planted.paths)["copy_group"].fill_null(-1).to_numpy()
        ),
        "cleanvision": check_peers.cleanvision(planted, with_flaws=False),
        "Datalab": check_peers.datalab(planted, {"pixels": pixels}, with_strangers=False),
    }
    return [{"case": "Fashion-MNIST", "method": method, **row} for method, row in found.items()]


def _augmented_digits(data: Path, folder: Path) -> list[Row]:
    """60 each of five digits, 3 of each mislabelled, all saved at five angles."""
    images, digits = suite.read_idx(data / "mnist", "train", 1000)
    items, wrong = [], []
    for digit in range(5):
        for place, pixels in enumerate(images[digits == digit][:60]):
            label = (digit + 1 + place) % 5 if place < 3 else digit
            items += [
                (Image.fromarray(pixels).rotate(a, Image.Resampling.BILINEAR), label)
                for a in ANGLES
            ]
            wrong += [label != digit] * len(ANGLES)
    called = to_array(audit(items, folder, seeds=1, self_check=False)["verdict"]) == "wrong"
    counts = {"errors": sum(wrong), "found": called[wrong].sum(), "false": (called > wrong).sum()}
    return [{"case": "augmented digits", "method": OURS, **counts}]


def run_checks_benchmark(data: Path, out: Path) -> pa.Table:
    suite.require_sets(data, "grocery", "voc100")
    out.mkdir(parents=True, exist_ok=True)
    rows = []
    for name, run in {
        "grocery": _photographs,
        "fashion": _garments,
        "mnist": _augmented_digits,
        **check_leaks.CASES,
    }.items():
        if not (data / name).is_dir():
            log.info(f"Left out: {data / name} is not there")
            continue
        with TemporaryDirectory(dir=out) as scratch:
            rows += run(data, Path(scratch))
    rows += stranger_rows(data)
    hardware, settings = describe_hardware("cpu"), {"cores": usable_cores(), "each": EACH}
    return write_results(out / "checks", rows, plot_checks(rows, hardware), hardware, settings)
