"""Patch tokens and both dense heads on a card."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from tiny_models import tiny_dinov2

import ghost
from ghost.features.checkpoint import Checkpoint
from ghost.features.tokens import PatchTokens
from ghost.files.arrow import read_arrow
from ghost.results import layout

pytestmark = pytest.mark.gpu

DEVICE = "cuda"
COLOURS = {1: (220, 40, 40), 2: (40, 60, 220)}
IMAGES, SIDE, WITH_A_MISSING_OBJECT = 32, 128, ("03.png", "17.png")


@pytest.mark.parametrize("grid", [(6, 9), (40, 40)], ids=["whole", "in tiles"])
def test_patch_tokens_are_the_cpus(tmp_path, grid):
    checkpoint = Checkpoint("tiny", Path(tiny_dinov2(tmp_path)))
    pixels = np.random.default_rng(0).integers(0, 256, (90, 120, 3), np.uint8)
    ours, cpus = (
        PatchTokens(checkpoint, torch.device(device))(pixels, *grid) for device in (DEVICE, "cpu")
    )
    assert ours.device.type == DEVICE
    assert torch.cosine_similarity(ours.cpu(), cpus, dim=2).min() > 0.99


def write_outlined_squares(folder):
    """Write a COCO set of red and blue squares. Two blue ones lack an outline."""
    random, images, annotations = np.random.default_rng(0), [], []
    folder.mkdir()
    for number in range(IMAGES):
        name, pixels = f"{number:02}.png", random.integers(90, 160, (SIDE, SIDE, 3), np.uint8)
        for category, half in zip(COLOURS, random.permutation(2).tolist(), strict=True):
            x, y, side = random.integers((2, 2, 30), (20, 80, 44)).tolist()
            x += half * SIDE // 2
            pixels[y : y + side, x : x + side] = COLOURS[category]
            outline = [x, y, x + side, y, x + side, y + side, x, y + side]
            if category == 1 or name not in WITH_A_MISSING_OBJECT:
                ids = {"id": len(annotations), "image_id": number, "category_id": category}
                annotations.append(ids | {"bbox": [x, y, side, side], "segmentation": [outline]})
        Image.fromarray(pixels).save(folder / name)
        images.append({"id": number, "file_name": name, "width": SIDE, "height": SIDE})
    categories = [{"id": 1, "name": "red"}, {"id": 2, "name": "blue"}]
    content = {"images": images, "annotations": annotations, "categories": categories}
    (folder / "_annotations.coco.json").write_text(json.dumps(content))


def test_the_heads_find_missing_objects_in_threads_that_share_the_card(tmp_path):
    write_outlined_squares(tmp_path / "set")
    settings = {"backbone": tiny_dinov2(tmp_path / "weights"), "seeds": 1, "self_check": False}
    ghost.audit(
        tmp_path / "set", tmp_path / "out", **settings, cores=4, cache="none", device=DEVICE
    )
    proposals, notes = read_arrow(tmp_path / "out" / layout.PROPOSALS)
    assert {"missing_box", "wrong_region"} <= set(notes["checked"])
    likeliest = proposals.sort_by([("chance", "descending")])[:2].to_pylist()
    assert {(row["image"], row["suggested"]) for row in likeliest} == {
        (name, "blue") for name in WITH_A_MISSING_OBJECT
    }
