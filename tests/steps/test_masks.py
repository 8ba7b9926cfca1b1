"""A set of masks, from its audit with a tiny backbone to a corrected copy."""

import csv
import json

import numpy as np
import pytest
from painted_scenes import CAR, CLASSES, SIGN, first_car, scene
from PIL import Image
from tiny_models import tiny_dinov2

import ghost
from ghost import GhostError
from ghost.dense.masks import resolution, training

IMAGES = 24
COLOURS = np.array([[90, 160, 255], [70, 70, 70], [230, 30, 30], [250, 230, 20]], np.uint8)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A car of the first image is painted as a sign, and the last image has no mask."""
    home = tmp_path_factory.mktemp("masks")
    for folder in ("images", "masks"):
        (home / "source" / folder).mkdir(parents=True)
    (home / "source/classes.txt").write_text("\n".join(CLASSES))
    for row in range(IMAGES):
        mask = scene(row)
        Image.fromarray(COLOURS[mask]).save(home / f"source/images/{row:02}.png")
        mask = mask if row else np.where(first_car(mask), SIGN, mask)
        if row < IMAGES - 1:
            Image.fromarray(mask.astype(np.uint8)).save(home / f"source/masks/{row:02}.png")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(resolution, "USUAL_PATCHES", 192)
        patch.setattr(training, "FEWEST_STEPS", 60)
        patch.setattr(training, "BATCH", 4)
        backbone = tiny_dinov2(home / "model")
        ghost.audit(home / "source", home / "out", backbone=backbone, feature_size=28, cores=1)
    return home


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_each_image_has_the_verdict_of_its_surest_fault(home):
    verdicts = {row["id"]: row["verdict"] for row in rows_of(home / "out/audit.csv")}
    assert verdicts.pop("images/23.png") == "wrong"
    assert verdicts.pop("images/00.png") in ("wrong", "doubtful")
    assert [*verdicts.values()] == ["ok"] * (IMAGES - 2)


def test_the_summary_counts_the_pixels(home):
    figures = json.loads((home / "out/summary.json").read_text())["proposal_figures"]
    cars = sum((scene(row) == CAR).sum() for row in range(IMAGES - 1)) - first_car(scene(0)).sum()
    assert figures["pixels"]["train"]["car"] == cars


def test_accepting_the_region_gives_the_true_mask(home, tmp_path):
    (issue,) = (row for row in rows_of(home / "out/issues.csv") if row["kind"] == "wrong_region")
    (tmp_path / "decisions.csv").write_text(f"id,action\n{issue['id']},accept\n")
    ghost.apply(home / "out", tmp_path / "decisions.csv", out=tmp_path / "fixed")
    assert np.array_equal(Image.open(tmp_path / "fixed/masks/00.png"), scene(0))


def test_a_setting_for_classes_is_refused(home, tmp_path):
    with pytest.raises(GhostError, match="--thorough is for a set with one class an image"):
        ghost.audit(home / "source", tmp_path / "out", thorough=True)
