"""One small set of cats and dogs, in each of the layouts that people keep such sets in."""

import io
import json
import tarfile
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import yaml
from tiny_sources import (
    encoded,
    image_table,
    pixels,
)

# Stem, label and whether it is held out.
ROWS = [(f"im{i}", ("cat", "dog")[i % 2], i >= 4) for i in range(7)]


def images(pattern, train="train", test="test"):
    def name(stem, label, held):
        return pattern.format(stem=stem, label=label, split=test if held else train)

    return {name(*row): encoded(pixels(row[0])) for row in ROWS}


def table(header, line, held=(False, True)):
    def cells(stem, label, is_held):
        hot = {"cat": int(label == "cat"), "dog": int(label == "dog")}
        return line.format(stem=stem, label=label, split="test" if is_held else "train", **hot)

    lines = [header] * bool(header) + [cells(*row) for row in ROWS if row[2] in held]
    return "\n".join([*lines, ""]).encode()


def per_split(name, header, line):
    return {name.format(s): table(header, line, [s == "test"]) for s in ("train", "test")}


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def tarred(files, mode="w"):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode=mode) as archive:
        for name, content in files.items():
            (header := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(header, io.BytesIO(content))
    return file.getvalue()


def web_shard(held, part, text):
    rows = [row for row in ROWS if row[2] == held]
    pairs = ({f"{s}.png": encoded(pixels(s)), f"{s}.{part}": text(n).encode()} for s, n, _ in rows)
    return tarred({name: content for pair in pairs for name, content in pair.items()})


PLAIN, FLAT = images("{split}/{label}/{stem}.png"), images("{split}/{stem}.png")
POOLED = images("pictures/{stem}.png")
JSON_LINE = '{{"file_name": "{stem}.png", "label": "{label}"}}'
STUDIO = "annotation_id,annotator,choice,id,image,lead_time,split"
# The files, and the source among them.
LAYOUTS = {
    "prefixed": (images("{split}/{split}/{label}/{stem}.png", "seg_train", "seg_test"), "."),
    "eval": (images("{split}/{label}/{stem}.png", "train", "eval"), "."),
    "years": (images("{split}/images/{label}/{stem}.png", "Train2017", "testSet_v2"), "."),
    "wrapped": (images("set/data/{split}/{label}/{stem}.png"), "."),
    "class first": (images("{label}/{split}/{stem}.png"), "."),
    "tiny imagenet": (
        {n: c for n, c in images("{split}/{label}/images/{stem}.png").items() if "train" in n}
        | {n: c for n, c in images("{split}/images/{stem}.png").items() if "test" in n}
        | {"test/test_annotations.txt": table("", "{stem}.png\t{label}\t0\t0", [True])},
        ".",
    ),
    "bare ids": (POOLED | {"a.csv": table("id,breed,split", "{stem},{label},{split}")}, "a.csv"),
    "kaggle": (
        images("{split}_images/{stem}.png")
        | per_split("{}.csv", "image_id,label", "{stem}.png,{label}"),
        ".",
    ),
    "label studio": (
        POOLED
        | {"a.csv": table(STUDIO, "1,2,{label},3,/data/upload/7/0a1b2c3d-{stem}.png,2.5,{split}")},
        "a.csv",
    ),
    "other machine": (
        PLAIN | {"a.csv": table("path,y,split", "D:\\x\\{label}\\{stem}.png,{label},{split}")},
        "a.csv",
    ),
    "one hot": (
        FLAT | per_split("{}/_classes.csv", "filename, cat, dog", "{stem}.png, {cat}, {dog}"),
        ".",
    ),
    "lists": (POOLED | per_split("{}.txt", "", "pictures/{stem}.png {label}"), "."),
    "metadata.csv": (
        FLAT | per_split("{}/metadata.csv", "file_name,label", "{stem}.png,{label}"),
        ".",
    ),
    "metadata.jsonl": (FLAT | per_split("{}/metadata.jsonl", "", JSON_LINE), "."),
    "metadata beside classes": (
        PLAIN | per_split("{}/metadata.csv", "file_name,label", "{label}/{stem}.png,{label}"),
        ".",
    ),
    "zip": (
        {"a.zip": zipped(images("a/{split}/{label}/{stem}.png") | {"__MACOSX/a/._x.png": b""})},
        ".",
    ),
    "tar": ({"a.tar.gz": tarred(images("./{split}/{label}/{stem}.png"), "w:gz")}, "a.tar.gz"),
    "zipped tables": (
        {"a.zip": zipped(FLAT | per_split("{}/metadata.jsonl", "", JSON_LINE))},
        "a.zip",
    ),
    "webdataset": (
        {f"{s}-000.tar": web_shard(s == "test", "cls", str) for s in ("train", "test")},
        ".",
    ),
    "webdataset json": (
        {
            f"{s}/0.tar": web_shard(s == "test", "json", '{{"label": "{}"}}'.format)
            for s in ("train", "test")
        },
        ".",
    ),
}


def as_parquet(rows, names=None, has_bytes=True, **columns):
    """`columns` give a cell for each row's stem, label and split."""
    cells = {
        name: [cell(stem, label, "test" if held else "train") for stem, label, held in rows]
        for name, cell in columns.items()
    }
    whole = image_table([row[0] for row in rows], names, **cells) if has_bytes else pa.table(cells)
    pq.write_table(whole, file := io.BytesIO(), row_group_size=2)
    return file.getvalue()


def as_npz(**arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def card(counts, patterns=None, names=("cat", "dog")):
    features = [
        {"name": "image", "dtype": "image"},
        {
            "name": "label",
            "dtype": {"class_label": {"names": dict(zip("012", names, strict=False))}},
        },
    ]
    splits = [{"name": name, "num_bytes": 1, "num_examples": n} for name, n in counts.items()]
    settings = {"dataset_info": {"features": features, "splits": splits}}
    if patterns:
        files = [{"split": name, "path": path} for name, path in patterns.items()]
        settings["configs"] = [{"config_name": "default", "data_files": files}]
    return {"README.md": f"---\n{yaml.safe_dump(settings)}---\n# Pets\n".encode()}


def number(stem, label, split):
    return int(label == "dog")


def named(stem, label, split):
    return label


BY_SPLIT = {"train": ROWS[:4], "test": ROWS[4:]}
UNSPLIT, COUNTS = images("{label}/{stem}.png"), {"train": 4, "test": 3}
STACK, NUMBERS = np.stack([pixels(row[0]) for row in ROWS]), np.array([number(*r) for r in ROWS])
SAME_NAMES = {
    f"{n.rpartition('/')[0]}/{i % 4 // 2}.png": c for i, (n, c) in enumerate(PLAIN.items())
}
TIMM_INFO = {
    split: {"name": split, "filenames": [f"{split}-0.tar"], "shard_lengths": [n], "num_samples": n}
    for split, n in COUNTS.items()
}


def timm_shard(rows):
    return tarred(
        {
            f"{row[0]}.{part}": content
            for row in rows
            for part, content in {
                "png": encoded(pixels(row[0])),
                "cls": b"%d" % number(*row),
                "json": json.dumps({"label": number(*row), "class_name": row[1]}).encode(),
            }.items()
        }
    )


# More layouts, whose ids, labels or splits are not those of ROWS. A third entry is ReadOptions.
OTHER_LAYOUTS = {
    "folders": (PLAIN, "."),
    "folders with no splits": (UNSPLIT | {"LICENSE": b"", "cat/im0.txt": b"a note"}, "."),
    "wrapped with no splits": (images("data/{label}/2024/{stem}.png"), "."),
    "names that repeat": (SAME_NAMES, "."),
    "pooled folders": (PLAIN, ".", {"split": "none"}),
    "pooled class first": (images("{label}/{split}/{stem}.png"), ".", {"split": "none"}),
    "sites": (images("site_{stem}/{label}/{stem}.png"), ".", {"class_level": 2}),
    "one of two sets": (
        images("a/{split}/{label}/{stem}.png") | {"b/train/cat/x.png": encoded(pixels("x"))},
        ".",
        {"subset": "a"},
    ),
    "flat test folder": (
        {n: c for n, c in PLAIN.items() if "train" in n}
        | {n: c for n, c in FLAT.items() if "test" in n},
        ".",
    ),
    "no labels": (images("{stem}.png"), "."),
    "one class": (images("cat/{stem}.png"), "."),
    "folders with a card": (PLAIN | card(COUNTS, {s: f"{s}/**" for s in COUNTS}), "."),
    "unsplit folders with a card": (UNSPLIT | card({"train": 7}), "."),
    "folders split by a table": (
        UNSPLIT | {"a.csv": table("path,label,set", "{label}/{stem}.png,{label},{split}")},
        ".",
    ),
    "folders with an inner table": (
        PLAIN | {"meta/labels.csv": table("path,label", "{split}/{label}/{stem}.png,{dog}")},
        ".",
    ),
    "folders split by lists": (UNSPLIT | per_split("{}.txt", "", "{label}/{stem}.png {dog}"), "."),
    "folders with one metadata.csv": (
        UNSPLIT | {"metadata.csv": table("file_name,label", "{label}/{stem}.png,{label}")},
        ".",
    ),
    "folders with metadata.parquet": (
        PLAIN
        | {
            f"{split}/metadata.parquet": as_parquet(
                rows, None, False, file_name=lambda s, label, _: f"{label}/{s}.png", label=named
            )
            for split, rows in BY_SPLIT.items()
        },
        ".",
    ),
    "one metadata.jsonl": (images("{stem}.png") | {"metadata.jsonl": table("", JSON_LINE)}, "."),
    "table with no splits": (
        POOLED | {"a.csv": table("path,label", "pictures/{stem}.png,{label}")},
        ".",
    ),
    "table with blanks": (
        POOLED
        | {
            "a.csv": table("path;label", "pictures/{stem}.png;{label}").replace(
                b"3.png;dog", b"3.png;"
            )
        },
        "a.csv",
    ),
    "pooled table": (
        POOLED | {"a.csv": table("path,label,Usage", "pictures/{stem}.png,{label},{split}")},
        "a.csv",
        {"split": "none"},
    ),
    "json lines": (images("{stem}.png") | {"a.jsonl": table("", JSON_LINE)}, "a.jsonl"),
    "one list": (UNSPLIT | {"all.txt": table("", "{label}/{stem}.png {label}")}, "all.txt"),
    "parquet": ({"a.parquet": as_parquet(ROWS, label=named)}, "a.parquet"),
    "parquet with splits": (
        {"a.parquet": as_parquet(ROWS, label=named, label_id=number, part=lambda *row: row[2])},
        "a.parquet",
    ),
    "parquet of paths": (
        POOLED
        | {
            "a.parquet": as_parquet(
                ROWS, None, False, path=lambda s, *_: f"pictures/{s}.png", y=named
            )
        },
        ".",
    ),
    "parquet parts": (
        {f"part.{n}.parquet": as_parquet(ROWS[n::2], label=named) for n in (0, 1)},
        ".",
    ),
    "hub": (
        {
            f"data/{s}-00000-of-00001.parquet": as_parquet(r, label=number)
            for s, r in BY_SPLIT.items()
        }
        | card(COUNTS, {split: f"data/{split}-*" for split in COUNTS}),
        ".",
    ),
    "hub with no splits": (
        {
            f"data/train-0000{n}-of-00002.parquet": as_parquet(
                ROWS[3 * n : 3 + 4 * n], label=number
            )
            for n in (0, 1)
        }
        | card({"train": 7}),
        ".",
    ),
    "hub with odd names": (
        {
            f"{name}/0.parquet": as_parquet(BY_SPLIT[s], label=number)
            for name, s in zip("ab", COUNTS, strict=True)
        }
        | card(COUNTS, {"train": "a/*.parquet", "test": "b/*.parquet"}),
        ".",
    ),
    "timm": (
        {f"{split}-0.tar": timm_shard(rows) for split, rows in BY_SPLIT.items()}
        | {"_info.json": json.dumps({"splits": TIMM_INFO}).encode()},
        ".",
    ),
    "one tar of samples": ({"pets.tar": timm_shard(ROWS)}, "pets.tar"),
    "zip with no splits": ({"a.zip": zipped(UNSPLIT)}, "a.zip"),
    "npz": ({"a.npz": as_npz(x=STACK / 300, y=NUMBERS, age=np.arange(7))}, "a.npz"),
    "npz with splits": (
        {
            "a.npz": as_npz(
                x_train=STACK[:4], y_train=NUMBERS[:4], x_test=STACK[4:], y_test=NUMBERS[4:]
            )
        },
        "a.npz",
    ),
    "one-hot npz": (
        {
            "a.npz": as_npz(
                x=STACK, y=np.eye(2)[NUMBERS], fold=np.array(["train"] * 4 + ["test"] * 3)
            )
        },
        "a.npz",
    ),
}
