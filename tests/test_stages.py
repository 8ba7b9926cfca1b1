import json
import shutil

import numpy as np
import pyarrow as pa
import pytest
import timm
import transformers
from audits import ROOT, audited, prepared, write_source
from safetensors.torch import save_file
from tiny_sources import image_table, write_files, write_shard
from typer.testing import CliRunner

from ghost import GhostError, class_probabilities
from ghost.cli import app
from ghost.data.decode import decode
from ghost.files import layout
from ghost.files.arrow import read_arrow
from ghost.files.runs import is_finished, read_run
from ghost.fix.apply import apply
from ghost.models.pretrained import load_backbone
from ghost.review.report import write_report
from ghost.stages.aggregate import aggregate
from ghost.stages.choose import PHOTO_BACKBONE, choose_plan

NAMES = [f"{kind}/{i}.png" for kind in ("ant", "bee", "cat") for i in range(6)]


def test_a_folder_and_a_shuffled_parquet_file_give_the_same_table(tmp_path):
    shuffled = np.random.default_rng(0).permutation(NAMES).tolist()
    table = image_table(shuffled, label=[name[:3] for name in shuffled])
    sources = write_files(tmp_path / "photos", NAMES), write_shard(tmp_path / "p.parquet", table)
    a, b = (audited(s, tmp_path / f"{s.stem} out", backbone="small", epochs=2)[0] for s in sources)
    for name in a.keys() - {"index"}:
        np.testing.assert_array_equal(a[name][a["id"].argsort()], b[name][b["id"].argsort()], name)


@pytest.fixture(scope="module")
def tiny_vit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vit")
    config = transformers.ViTConfig(
        hidden_size=12, num_hidden_layers=1, num_attention_heads=2, intermediate_size=8
    )
    transformers.ViTModel(config, add_pooling_layer=False).save_pretrained(folder)
    return str(folder)


def test_features_are_computed_once_for_each_distinct_image(tmp_path, tiny_vit, capsys):
    photos, out = write_files(tmp_path / "photos", NAMES), tmp_path / "out"

    def counts():
        prepared(photos, out, backbone=tiny_vit)
        return capsys.readouterr().out.split("Features: ")[1].strip()

    assert counts() == "0 cached, 18 to compute"
    before = np.load(out / layout.INPUTS)
    (photos / "ant/0.png").rename(photos / "bee/moved.png")
    assert counts() == "18 cached, 0 to compute"
    assert (np.load(out / layout.INPUTS) == before).all()
    write_files(photos, ["cat/new.png"])
    assert counts() == "18 cached, 1 to compute"


def test_local_backbones_load_the_same_each_time(tmp_path, tiny_vit):
    model = timm.create_model("test_convnext")
    save_file(model.state_dict(), tmp_path / "model.safetensors")
    config = {"architecture": "test_convnext", "pretrained_cfg": model.pretrained_cfg}
    (tmp_path / "config.json").write_text(json.dumps(config))
    images = np.random.default_rng(0).integers(0, 255, (2, 20, 20, 1), np.uint8)
    for folder, width in ((str(tmp_path), model.num_features), (tiny_vit, 12)):
        first, second = (load_backbone(folder, 20).features(images, "cpu") for _ in range(2))
        assert first.shape == (2, width)
        assert (first == second).all()


def test_pickled_or_unknown_backbones_are_refused(tmp_path):
    (tmp_path / "pytorch_model.bin").touch()
    with pytest.raises(GhostError, match="pickled weights are not loaded"):
        load_backbone(str(tmp_path), 32)
    with pytest.raises(GhostError, match=r"cannot load the backbone 'resnet19'.*--backbone small"):
        load_backbone("resnet19", 32)


def test_photographs_get_a_pretrained_backbone_and_sketches_the_small_net(tmp_path):
    sources = write_files(tmp_path / "photos", NAMES), write_source(tmp_path, np.arange(6) % 3)[0]
    plans = [choose_plan(decode(str(s), tmp_path / "out"), "quick", "auto", None) for s in sources]
    assert [plan.backbone for plan in plans] == [PHOTO_BACKBONE, "small"]


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (np.zeros((5, 3)), r"shape \(5, 3\), but the source lists 6"),
        (np.where(np.arange(6)[:, None] == 4, np.nan, np.ones((6, 3))), "train/4 hold NaN"),
        (np.ones((6, 3)), "all training images have the same features"),
        (np.array([{}] * 6), "cannot read the features"),
    ],
)
def test_bad_features_are_refused(tmp_path, features, message):
    source, path = write_source(tmp_path, np.arange(6) % 3, features)
    with pytest.raises(GhostError, match=message):
        prepared(source, tmp_path / "out", path)


def test_features_stay_with_their_images_past_a_skipped_file(tmp_path):
    photos = write_files(tmp_path / "photos", NAMES)
    (photos / NAMES[2]).write_bytes(b"")
    np.save(tmp_path / "f.npy", np.eye(3)[np.arange(18) // 6])
    store = prepared(photos, tmp_path / "out", tmp_path / "f.npy")
    inputs = np.load(tmp_path / "out" / layout.INPUTS)
    assert (inputs.argmax(1) == store.labels[store.digests.argsort()]).all()


def test_the_papers_preset_says_its_cost_first(tmp_path):
    labels = np.arange(60_000) % 10
    np.savez(tmp_path / "s.npz", images=np.zeros((60_000, 4, 4), np.uint8), labels=labels)
    decode(str(tmp_path / "s.npz"), tmp_path / "out")
    said = CliRunner().invoke(app, ["plan", str(tmp_path / "out"), "--preset=paper"]).output
    assert 70 <= int(said.split(" core-days for the sanity matrix")[0].split()[-1]) <= 95


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(ROOT / "tests" / "stored" / "format_1", tmp_path / "audit")


def test_results_of_format_1_open_whole(stored, tmp_path):
    table, notes = read_arrow(stored / layout.AUDIT)
    assert (notes["format_version"], notes["classes"]) == (1, ["ant", "bee", "cat"])
    assert table.filter(pa.compute.equal(table["verdict"], "wrong"))["id"].to_pylist() == [
        "train/0"
    ]
    assert {len(read_run(run)[0].row) for run in stored.glob("runs/*/seed_*")} == {30}
    assert class_probabilities(stored)[0].argmax() == 0
    assert "train/0" in write_report(stored).read_text()
    before = read_arrow(stored / layout.GHOSTS)[0].to_pydict()
    aggregate(stored, 2, 0.1)
    assert read_arrow(stored / layout.GHOSTS)[0].to_pydict() == before


def test_decisions_of_format_1_apply(stored, tmp_path, monkeypatch):
    monkeypatch.chdir(stored)  # the fixture names its source by a relative path
    apply(stored, stored / "decisions.csv", out=tmp_path / "fixed.npz")
    assert np.load(tmp_path / "fixed.npz")["labels"][:3].tolist() == ["ant", "cat", "ant"]


def test_a_newer_format_is_named_and_never_taken_for_damage(tmp_path):
    table = pa.table({"a": [1]}).replace_schema_metadata({"format_version": "99"})
    path = write_shard(tmp_path / "seed_0.arrow", table, "file")
    with pytest.raises(GhostError, match=r"format 99.*upgrade"):
        is_finished(path)
