"""Each format's own client reads what we read, and then trains on exactly the corrected set."""

import json
import shutil
from hashlib import sha256

import numpy as np
import pytest
from round_trips import contents_of, edited_copy, read_copy
from tiny_layouts import (
    BY_SPLIT,
    COUNTS,
    LAYOUTS,
    OTHER_LAYOUTS,
    ROWS,
    as_parquet,
    card,
    images,
    number,
    tarred,
)
from tiny_sources import encoded, pixels, write_files

from ghost.dataset.columns import ReadOptions, split_in
from ghost.dataset.edits import DropImage
from ghost.formats.memory import save_source
from ghost.formats.source import find_source
from ghost.formats.writing import write_source

pytestmark = pytest.mark.slow
SHARDS = {f"data/{s}-0.parquet": as_parquet(rows, label=number) for s, rows in BY_SPLIT.items()}
PATTERNS = {split: f"data/{split}-*" for split in COUNTS}
SETS = {name: layout[0] for name, layout in (LAYOUTS | OTHER_LAYOUTS).items()} | {
    "star stops at a slash": {
        "data/0.parquet": as_parquet(ROWS, label=number),
        "data/old/0.parquet": as_parquet(ROWS[:2], label=number),
    }
    | card({"train": 7}, {"train": "data/*.parquet"}),
    "illustrated": SHARDS | card(COUNTS, PATTERNS) | images("figures/{label}/{stem}.png"),
    "card names the folders": images("{split}/{label}/{stem}.png", "a", "b")
    | {"assets/logo.png": encoded(pixels("logo"))}
    | card(COUNTS, {"train": "a/**", "test": "b/**"}),
}


def row(content, split, label):
    return sha256(content).hexdigest(), split_in(str(split)), [(str(label), None)]


def through_datasets(path, load=None):
    import datasets

    load = load or (lambda name: datasets.load_dataset(name, cache_dir=f"{name}-cache"))
    loaded, rows = load(str(path)), []
    for split, part in loaded.items() if isinstance(loaded, dict) else [("train", loaded)]:
        name_of = getattr(part.features["label"], "int2str", str)
        for item in part.cast_column("image", datasets.Image(decode=False)):
            content = item["image"]["bytes"] or (path / item["image"]["path"]).read_bytes()
            rows.append(row(content, split, name_of(item["label"])))
    return sorted(rows)


def through_torchvision(path):
    from torchvision.datasets import ImageFolder

    rows = []
    for folder in [f for f in path.iterdir() if split_in(f.name)] or [path]:
        found = ImageFolder(folder, loader=lambda file: (path / file).read_bytes())
        split = "train" if folder == path else folder.name
        rows += [row(content, split, found.classes[label]) for content, label in found]
    return sorted(rows)


def through_webdataset(path):
    import webdataset

    rows = []
    for file in path.rglob("*.tar"):
        for sample in webdataset.WebDataset(str(file), shardshuffle=False):
            record = json.loads(sample.get("json", "{}"))
            label = sample["cls"].decode() if "cls" in sample else record["label"]
            assert str(record.get("label", label)) == label and "label" not in sample
            assert record.get("class_name") in (None, {"0": "cat", "1": "dog"}.get(label))
            rows.append(row(sample["png"], split_in(str(file.relative_to(path))) or "train", label))
    return sorted(rows)


def check(client, source, tmp_path, seeds=(3, 4)):
    """Seed 3 keeps the splits, and 4 moves images among them."""
    assert client(source) == read_copy(source)
    models = {seed: edited_copy(source, tmp_path / f"new{seed}", seed)[0] for seed in seeds}
    shutil.rmtree(source)
    for seed, model in models.items():
        assert client(tmp_path / f"new{seed}") == contents_of(model), seed


@pytest.mark.parametrize(
    ("client", "name"),
    [
        *((through_torchvision, name) for name in ("folders", "folders with no splits", "eval")),
        *((through_webdataset, name) for name in ("webdataset", "webdataset json", "timm")),
        *(
            (through_datasets, name)
            for name in (
                *("folders with a card", "unsplit folders with a card", "card names the folders"),
                *("metadata.csv", "one metadata.jsonl", "metadata beside classes"),
                *("folders with one metadata.csv", "folders with metadata.parquet"),
                *("hub", "hub with no splits", "hub with odd names", "parquet parts"),
                *("star stops at a slash", "illustrated"),
            )
        ),
    ],
)
def test_the_client_agrees_before_and_after_random_edits(tmp_path, client, name):
    check(client, write_files(tmp_path / "in", SETS[name]), tmp_path)


@pytest.mark.parametrize("has_splits", [False, True])
def test_a_set_saved_to_disk_loads_from_disk(tmp_path, has_splits):
    import datasets

    features = datasets.Features(
        image=datasets.Image(), label=datasets.ClassLabel(names=["cat", "dog"])
    )

    def part(rows):
        cells = {"image": [encoded(pixels(r[0])) for r in rows], "label": [r[1] for r in rows]}
        return datasets.Dataset.from_dict(cells, features)

    parts = datasets.DatasetDict({split: part(rows) for split, rows in BY_SPLIT.items()})
    (parts if has_splits else part(ROWS)).save_to_disk(tmp_path / "in")
    check(lambda path: through_datasets(path, datasets.load_from_disk), tmp_path / "in", tmp_path)


def test_a_key_may_come_again_in_a_tar(tmp_path):
    samples = [
        {f"{n % 4}.png": encoded(pixels(r[0])), f"{n % 4}.cls": r[1].encode()}
        for n, r in enumerate(ROWS)
    ]
    # A tar is its members one after another, and each of these ends in empty blocks.
    content = b"".join(tarred(sample)[:2048] for sample in samples) + bytes(1024)
    check(through_webdataset, write_files(tmp_path / "in", {"0.tar": content}), tmp_path, range(6))


def test_timm_finds_the_new_shards_and_their_sizes(tmp_path):
    import webdataset

    edited_copy(write_files(tmp_path / "in", SETS["timm"]), new := tmp_path / "new", 4)
    splits = json.loads((new / "_info.json").read_bytes())["splits"]
    lengths = {
        f: n
        for s in splits.values()
        for f, n in zip(s["filenames"], s["shard_lengths"], strict=True)
    }
    assert lengths == {
        file.name: len(
            list(webdataset.WebDataset(str(file), shardshuffle=False, empty_check=False))
        )
        for file in new.glob("*.tar")
    }
    assert all(split["num_samples"] == sum(split["shard_lengths"]) for split in splits.values())
    assert "validation" in splits


@pytest.mark.parametrize("options", [{"subset": "a"}, {"subset": "a", "split": "none"}])
def test_every_configuration_that_shares_a_file_gets_its_count(tmp_path, options):
    import datasets
    import yaml

    files = {f"{c}/{name[5:]}": content for c in "ab" for name, content in SHARDS.items()}
    settings = {"configs": [], "dataset_info": []}
    for name, folder, times in (("a", "a", 1), ("b", "b", 1), ("all", "*", 2)):
        counts = {split: times * rows for split, rows in COUNTS.items()}
        text = card(counts, {s: f"{folder}/{s}-*" for s in COUNTS})["README.md"]
        one = yaml.safe_load(text.split(b"---")[1])
        settings["configs"].append(one["configs"][0] | {"config_name": name})
        settings["dataset_info"].append(one["dataset_info"] | {"config_name": name})
    files["README.md"] = f"---\n{yaml.safe_dump(settings)}---\n".encode()
    source = find_source(str(write_files(tmp_path / "in", files)), ReadOptions(**options))
    write_source(source, source.read(), [DropImage("im5")], tmp_path / "new")
    for name, sizes in {"a": (4, 2), "b": (4, 3), "all": (8, 5)}.items():
        loaded = datasets.load_dataset(str(tmp_path / "new"), name, cache_dir=tmp_path / "cache")
        assert (len(loaded["train"]), len(loaded["test"])) == sizes


@pytest.mark.parametrize(
    ("kind", "labels"),
    [("category", ["Bengal", "Sphynx", "Pug"]), ("binary-category", ["Cat", "Cat", "Dog"])],
)
def test_torchvisions_class_names_are_those_of_the_chosen_target(tmp_path, kind, labels):
    from torchvision.datasets import OxfordIIITPet

    lines = ["Bengal_1 1 1 1", "Sphynx_1 2 1 2", "pug_1 3 2 1"]
    files = {f"images/{line.split()[0]}.jpg": encoded(np.zeros((8, 8), np.uint8)) for line in lines}
    write_files(
        tmp_path / "oxford-iiit-pet",
        files | {"annotations/trainval.txt": "\n".join(lines).encode()},
    )
    saved = save_source(OxfordIIITPet(tmp_path, target_types=kind), tmp_path)
    assert find_source(str(saved)).read().image_labels() == labels
