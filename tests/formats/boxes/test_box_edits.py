"""Every form of detection set gives back just the edits that were made."""

import random
import shutil

import pytest
from tiny_boxes import FORMS, NAMES, held, without_splits
from tiny_sources import write_files

from ghost.dataset.edits import Add, DropImage, MoveBox, MoveToSplit, Relabel, Remove
from ghost.formats.source import find_source
from ghost.formats.writing import write_source


def random_box(rng):
    return rng.randint(0, 20), rng.randint(0, 15), rng.randint(4, 20), rng.randint(4, 15)


def random_scenes(rng):
    scenes = {
        stem: (
            "val" if stem in "bdf" else "train",
            [(rng.randrange(3), *random_box(rng)) for _ in range(rng.randrange(4))],
        )
        for stem in "abcdefgh"
    }
    return scenes | {"a": ("train", [(k, *random_box(rng)) for k in range(3)])}


def random_edits(rng, data, scenes, moves):
    """The edits, and the scenes as they then are. The image a keeps the set trainable."""
    edits, after = [], {}
    for image in data.images["id"].to_pylist():
        split, boxes = scenes[stem := image[-5]]
        if stem != "a" and rng.random() < 0.2:
            edits.append(DropImage(image))
            continue
        if stem != "a" and moves and rng.random() < 0.5:
            edits.append(MoveToSplit(image, split := rng.choice(["train", "val", "test"])))
        after[stem] = (split, [])
        for number, (k, *box) in enumerate(boxes):
            if (number and rng.random() < 0.3) or (stem != "a" and rng.random() < 0.2):
                edits.append(Remove(f"{image}#{number}"))
                continue
            if rng.random() < 0.3:
                edits.append(Relabel(f"{image}#{number}", NAMES[k := rng.randrange(3)]))
            if rng.random() < 0.3:
                edits.append(MoveBox(f"{image}#{number}", box := random_box(rng)))
            after[stem][1].append((k, *box))
        while rng.random() < 0.3:
            edits.append(Add(image, NAMES[k := rng.randrange(3)], box := random_box(rng)))
            after[stem][1].append((k, *box))
    return edits, after


@pytest.mark.parametrize("has_splits", [True, False])
@pytest.mark.parametrize("form", FORMS)
def test_the_copy_holds_the_set_with_exactly_the_edits(tmp_path, form, has_splits):
    for seed in range(3):
        scenes = random_scenes(rng := random.Random(seed))
        files = form(scenes) if has_splits else without_splits(form, scenes)
        scenes = {s: (split if has_splits else "train", own) for s, (split, own) in scenes.items()}
        source = find_source(str(write_files(tmp_path / f"in{seed}", files)))
        data = source.read()
        assert held(data) == scenes
        edits, expected = random_edits(rng, data, scenes, moves=seed % 3)
        written = write_source(source, data, edits, tmp_path / f"out{seed}")
        shutil.rmtree(source.path)
        copy = find_source(str(written.folder)).read()
        assert held(copy) == expected
        ids = [name for name in data.images["id"].to_pylist() if DropImage(name) not in edits]
        assert {written.new_ids.get(name, name) for name in ids} == {*copy.images["id"].to_pylist()}
