"""Running dense heads over a set, shown with a head that reports what it was trained on."""

import shutil

import numpy as np
import pyarrow as pa
import pytest
import torch
from audits import request_for
from PIL import Image
from tiny_models import tiny_dinov2

from ghost import steps
from ghost.dense.base import DenseHead
from ghost.errors import GhostError
from ghost.results.plan import Plan
from ghost.results.store import Store
from ghost.steps import dense
from ghost.steps.dense import DenseRun

IMAGES, PATCHES, SAMPLE = 41, 8, 28


class Spy(DenseHead):
    name = "spies"

    def patches(self):
        return PATCHES

    def classes_of(self, row):
        return np.array([0])

    def network(self, channels):
        network = torch.nn.Linear(channels, 1)
        network.register_buffer("seen", torch.zeros(IMAGES))
        return network

    def fit(self, network, images, seed):
        network.seen[[image.row for image in images]] = 1

    def examine(self, network, image):
        found = {
            "row": image.row,
            "seen": network.seen.nonzero()[:, 0].tolist(),
            "output": network(image.tokens.float()).sum().item(),
            "grid": image.tokens.shape[:2],
        }
        return {"images": pa.Table.from_pylist([found]), "none": pa.table({"x": np.arange(0)})}

    def conclude(self, observations, why_not):
        raise NotImplementedError


@pytest.fixture(scope="module")
def decoded(tmp_path_factory):
    """The first and the last image are one picture."""
    home = tmp_path_factory.mktemp("dense")
    (source := home / "source").mkdir()
    (source / "classes.txt").write_text("a\nb\n")
    for row in range(IMAGES):
        noise = np.random.default_rng(row % (IMAGES - 1)).integers(0, 256, (32, 64, 3), np.uint8)
        Image.fromarray(noise).save(source / f"{row:02}.png")
        (source / f"{row:02}.txt").write_text(f"{row % 2} 0.5 0.5 0.5 0.5\n")
    request = request_for(source, backbone=tiny_dinov2(home / "model"), feature_size=28)
    for step in (steps.DECODE, steps.PLAN, steps.PREPARE, steps.TWINS):
        step.update(home / "out", request)
    return home


@pytest.fixture
def run_in(decoded, tmp_path, monkeypatch):
    monkeypatch.setattr(dense, "PATCHES_IN_THE_SAMPLE", PATCHES * SAMPLE)
    monkeypatch.setattr(dense, "IMAGES_A_PART", 5)

    def run(name, cores=1, key="key"):
        if not (folder := tmp_path / name).exists():
            shutil.copytree(decoded / "out", folder)
        return DenseRun(Store.open(folder), Plan.read(folder), [Spy()], key, "cpu", cores)

    return run


def test_each_image_is_examined_once_by_a_network_that_saw_neither_it_nor_its_copy(run_in):
    observed = run_in("out").observe()["spies"]
    images = observed["images"].sort_by("row").to_pylist()
    assert [image["row"] for image in images] == list(range(IMAGES))
    assert all(image["row"] not in image["seen"] and image["seen"] for image in images)
    assert {0, IMAGES - 1}.isdisjoint(images[0]["seen"] + images[-1]["seen"])
    assert len({row for image in images for row in image["seen"]}) == SAMPLE
    assert images[0]["grid"] == [2, 4]
    assert observed["none"].to_pydict() == {"x": []}


def test_shards_and_cores_change_nothing_and_finished_parts_are_kept(run_in, monkeypatch):
    alone = run_in("alone").observe()
    run_in("shared", cores=2).learn()
    for shard in (1, 0):
        run_in("shared", cores=2).stream(shard, 2)
    monkeypatch.delattr(DenseRun, "cross_validation")
    assert run_in("shared").observe() == alone


def test_other_annotations_are_learnt_anew_and_the_old_parts_go(run_in):
    (first := run_in("out")).learn()
    (second := run_in("out", key="other")).learn()
    assert [*first.folder.parent.iterdir()] == [second.folder] != [first.folder]


def test_too_few_images_cannot_tell(run_in, monkeypatch):
    assert run_in("out").why_not() is None
    monkeypatch.setattr(dense, "PATCHES_IN_THE_SAMPLE", PATCHES * 16)
    assert "at least 20 annotated images" in run_in("out").why_not()


def test_an_image_that_changed_since_decoding_stops_the_run(decoded, run_in):
    saved = (file := decoded / "source" / "07.png").read_bytes()
    try:
        Image.new("RGB", (64, 32)).save(file)
        with pytest.raises(GhostError, match=r"07\.png changed during the audit"):
            run_in("out").observe()
    finally:
        file.write_bytes(saved)
